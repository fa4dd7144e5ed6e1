"""Workers on a Dask cluster. A model brings its own files, so they need no shared disk."""

import shutil
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import distributed

from asrsnap.engines.base import Digest, Engine, Failure, Outcome, Request
from asrsnap.engines.fingerprint import code_changes, own_code
from asrsnap.errors import AsrsnapError
from asrsnap.files import file_digest
from asrsnap.records.provenance import LoadedCode, Provenance
from asrsnap.run.workers import ParallelPool, Worker, make_worker
from asrsnap.wording import cause, listing

WAIT_FOR_WORKERS_SECONDS = 600  # a batch queue can be slow to start them
MAX_SHIPPED_BYTES = 2 * 2**30
_CONNECT_SECONDS = 20


class Cluster(ParallelPool):
    """The model is what the first worker says. It cannot change, since each worker has its own copy of the files."""

    elsewhere = True
    batches_per_worker = 2  # one to work on, and one waiting

    def __init__(self, engine: Engine, address: str) -> None:
        super().__init__(engine, self._count_workers)
        self._address = address
        self._plugin = ModelPlugin(engine)
        self._is_registered = False
        self._changes: dict[str, list[str]] = {}
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise AsrsnapError(f"No Dask scheduler answers at {address}. {cause(error)}") from None

    def provenance(self, digest: Digest, *, online: bool) -> Provenance:
        return self._first_worker[0]

    def own_code(self) -> str:
        return self._first_worker[1]

    def code_changes(self, code: LoadedCode, digest: Digest) -> list[str]:
        """A worker is asked only once, so as not to wait behind its batches."""
        if repr(code) not in self._changes:
            with self._reaching():
                self._changes[repr(code)] = self._ask("code_changes", code)
        return self._changes[repr(code)]

    def close(self) -> None:
        with self._client:
            if self._is_registered and self._client.status == "running":
                self._client.unregister_worker_plugin(self._plugin.name)

    @cached_property
    def _first_worker(self) -> tuple[Provenance, str]:
        self._count_workers()
        try:
            self._client.register_plugin(self._plugin)
        except Exception as error:
            complaint = f"The cluster could not take the model; is asrsnap installed there? {cause(error)}"
            raise AsrsnapError(complaint) from None
        self._is_registered = True
        with self._reaching():
            provenance, code, _ = self._ask("transcribe", [])
        return provenance, code

    def _transcribe(self, requests: Sequence[Request]) -> list[Outcome]:
        without_paths = [replace(request, path=None) for request in requests]  # the corpus is not there
        with self._reaching():
            try:
                provenance, code, outcomes = self._ask("transcribe", without_paths)
            except distributed.KilledWorker:
                return [Failure("it killed several workers in turn")] * len(requests)
        if (provenance, code) != self._first_worker:
            changes = listing(self._first_worker[0].changes_to(provenance) or ["asrsnap's own code differs"])
            raise AsrsnapError(f"The cluster's workers are not alike, so their results would be a blend:\n{changes}")
        return list(outcomes)

    def _ask(self, method: str, argument: Any) -> Any:
        return self._client.submit(call_plugin, self._plugin.name, method, argument, pure=False).result()

    def _count_workers(self) -> int:
        """How many workers there are, once there is one."""
        with self._reaching():
            self._client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS_SECONDS)
            return max(1, len(self._client.nthreads()))

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except AsrsnapError:
            raise
        except Exception as error:
            complaint = f"The cluster at {self._address} failed; what was done is cached. {cause(error)}"
            raise AsrsnapError(complaint) from None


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
        self._entry = engine.name, engine.model
        self._files = {path.relative_to(engine.root).as_posix(): path.read_bytes() for path in paths}
        self._modes = {name: (engine.root / name).stat().st_mode for name in self._files}  # a script must stay runnable

    def setup(self, worker: Any) -> None:
        self._root = Path(tempfile.mkdtemp(dir=worker.local_directory))
        self._thread = ThreadPoolExecutor(1)  # a Dask worker has several threads, and one model
        self._unpacked = self._thread.submit(self._unpack)

    def teardown(self, worker: Any) -> None:
        if self._unpacked.done() and not self._unpacked.exception():
            self._unpacked.result()[0].close()
        self._thread.shutdown(wait=False, cancel_futures=True)
        shutil.rmtree(self._root, ignore_errors=True)

    def transcribe(self, requests: list[Request]) -> tuple[Provenance, str, list[Outcome]]:
        """Every reply says what made it, so that a worker unlike the others is noticed."""
        worker, provenance = self._unpacked.result()
        return provenance, own_code(), self._thread.submit(worker, requests).result()

    def code_changes(self, code: LoadedCode) -> list[str]:
        self._unpacked.result()
        return code_changes(code, self._root, file_digest)

    def _unpack(self) -> tuple[Worker, Provenance]:
        for name, data in self._files.items():
            path = self._root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            path.chmod(self._modes[name])
        worker = make_worker(*self._entry, self._root)
        return worker, worker.engine.provenance(file_digest, online=True)


def call_plugin(plugin: str, method: str, argument: Any) -> Any:
    """The task that Dask runs on a worker."""
    return getattr(distributed.get_worker().plugins[plugin], method)(argument)
