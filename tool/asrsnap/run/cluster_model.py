"""A model on a Dask worker. It brings its own files, so the workers need no shared disk."""

import shutil
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import distributed

from asrsnap.engines.protocol import Engine, Outcome, Request
from asrsnap.engines.registry import make_engine
from asrsnap.files import file_digest
from asrsnap.records.footprint import Footprint
from asrsnap.run.identifying import Setup, footprint_changes, setup_of
from asrsnap.run.worker import Worker

MAX_SHIPPED_BYTES = 2 * 2**30


class Reply(NamedTuple):
    setup: Setup  # with every reply, so that a worker unlike the others is noticed
    outcomes: list[Outcome]


class _Ready(NamedTuple):
    worker: Worker
    setup: Setup


class ModelPlugin(distributed.WorkerPlugin):  # type: ignore[misc]
    """Dask sets it up on every worker, also on those that join later."""

    def __init__(self, engine: Engine) -> None:
        paths = [path for path in engine.project_files() if path.is_relative_to(engine.root) and ".." not in path.parts]
        if sum(path.stat().st_size for path in paths) > MAX_SHIPPED_BYTES:
            raise engine.error(
                "source",
                f"its files are over the {MAX_SHIPPED_BYTES // 2**30} GB that can be sent to workers. "
                "Use a hub id, or an absolute path that every worker has.",
            )
        self.name = f"asrsnap-{uuid.uuid4().hex}"
        self._model_name = engine.name
        self._model = engine.model
        self._files = {path.relative_to(engine.root).as_posix(): path.read_bytes() for path in paths}
        self._modes = {name: (engine.root / name).stat().st_mode for name in self._files}  # a script must stay runnable

    def setup(self, worker: Any) -> None:
        self._root = Path(tempfile.mkdtemp(dir=worker.local_directory))
        self._thread = ThreadPoolExecutor(1)  # a Dask worker has several threads, and one model
        self._ready: _Ready | None = None

    def teardown(self, worker: Any) -> None:
        if self._ready:
            self._ready.worker.close()
        self._thread.shutdown(wait=False, cancel_futures=True)
        shutil.rmtree(self._root, ignore_errors=True)

    def transcribe(self, requests: list[Request]) -> Reply:
        ready = self._thread.submit(self._unpack).result()
        return Reply(ready.setup, self._thread.submit(ready.worker, requests).result())

    def changes_to(self, footprint: Footprint) -> list[str]:
        self._thread.submit(self._unpack).result()
        return footprint_changes(footprint, self._root, file_digest)

    def _unpack(self) -> _Ready:
        if not self._ready:
            for name, data in self._files.items():
                path = self._root / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)
                path.chmod(self._modes[name])
            engine = make_engine(self._model_name, self._model, self._root)
            self._ready = _Ready(Worker(engine), setup_of(engine, file_digest, online=True))
        return self._ready


def call_plugin(plugin: str, method: str, argument: Any) -> Any:
    """The task that Dask runs on a worker."""
    return getattr(distributed.get_worker().plugins[plugin], method)(argument)
