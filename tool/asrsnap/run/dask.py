"""A Dask cluster as the site of a run. A model brings its own files, so the workers need no shared disk."""

import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

import distributed

from asrsnap.engines.base import Digest, Engine, Failure, Outcome, Request
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.files import file_digest
from asrsnap.records.provenance import LoadedCode
from asrsnap.run.fingerprint import Setup, code_changes, setup_of
from asrsnap.run.jobs import Batch, Result
from asrsnap.run.workers import Worker, shared_batch_size
from asrsnap.wording import cause, listing

WAIT_FOR_WORKERS_SECONDS = 600  # a batch queue can be slow to start them
_CONNECT_SECONDS = 20
_RECOUNT_SECONDS = 10  # how soon a worker that joins gets work
_BATCHES_PER_WORKER = 2  # one to work on, and one waiting

MAX_SHIPPED_BYTES = 2 * 2**30


class Cluster:
    elsewhere = True

    def __init__(self, engine: Engine, address: str) -> None:
        self._engine = engine
        self._address = address
        self._plugin = ModelPlugin(engine)
        self._is_registered = False
        self._setup: Setup | None = None
        self._changes: list[tuple[LoadedCode, list[str]]] = []
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise AsrsnapError(f"No Dask scheduler answers at {address}. {cause(error)}") from None

    def setup(self, digest: Digest, *, online: bool) -> Setup:
        """The first worker's. It cannot change, since each worker has its own copy of the files."""
        if not self._setup:
            self._register()
            self._setup = self._value(self._submit("transcribe", [])).setup
        return self._setup

    def changes_to(self, loaded_code: LoadedCode, digest: Digest) -> list[str]:
        """A worker's answer. It is asked once for each loaded_code, so as not to wait behind its batches."""
        for known, changes in self._changes:
            if known == loaded_code:
                return changes
        changes = list(self._value(self._submit("changes_to", loaded_code)))
        self._changes.append((loaded_code, changes))
        return changes

    def pool(self) -> Self:
        return self

    def batch_size(self, jobs: int) -> int:
        return shared_batch_size(self._engine, jobs=jobs, workers=self._count_workers())

    def map(self, batches: Iterable[Batch]) -> Iterator[list[Result]]:
        source = iter(batches)
        busy: dict[Any, Batch] = {}  # by future
        while True:
            room = _BATCHES_PER_WORKER * self._count_workers() - len(busy)
            for batch in islice(source, max(room, 0)):
                requests = [replace(request, path=None) for request in batch.requests]  # the corpus is not there
                busy[self._submit("transcribe", requests)] = batch
            if not busy:
                return
            for future in self._finished(list(busy)):
                batch = busy.pop(future)
                yield batch.results(self._outcomes(future, batch))

    def close(self) -> None:
        with self._client:
            if self._is_registered and self._client.status == "running":
                self._client.unregister_worker_plugin(self._plugin.name)

    def _register(self) -> None:
        self._count_workers()
        try:
            self._client.register_plugin(self._plugin)
        except Exception as error:
            complaint = f"The cluster could not take the model; is asrsnap installed there? {cause(error)}"
            raise AsrsnapError(complaint) from None
        self._is_registered = True

    def _submit(self, method: str, argument: Any) -> Any:
        return self._client.submit(call_plugin, self._plugin.name, method, argument, pure=False)

    def _finished(self, futures: list[Any]) -> list[Any]:
        try:
            return list(distributed.wait(futures, timeout=_RECOUNT_SECONDS, return_when="FIRST_COMPLETED").done)
        except TimeoutError:
            return []
        except CancelledError as error:
            raise self._lost(error) from None

    def _outcomes(self, future: Any, batch: Batch) -> list[Outcome]:
        if isinstance(future.exception(), distributed.KilledWorker):
            return [Failure("it killed several workers in turn")] * len(batch.requests)
        reply: Reply = self._value(future)
        if self._setup and reply.setup != self._setup:
            changes = self._setup.provenance.changes_to(reply.setup.provenance) or ["asrsnap's own code differs"]
            raise AsrsnapError(
                f"The cluster's workers are not alike, so their results would be a blend:\n{listing(changes)}"
            )
        return reply.outcomes

    def _value(self, future: Any) -> Any:
        try:
            return future.result()
        except AsrsnapError:
            raise
        except Exception as error:
            raise self._lost(error) from None

    def _count_workers(self) -> int:
        """How many workers there are, once there is one."""
        try:
            self._client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS_SECONDS)
            return max(1, len(self._client.nthreads()))
        except Exception as error:
            raise self._lost(error) from None

    def _lost(self, error: BaseException) -> AsrsnapError:
        return AsrsnapError(f"The cluster at {self._address} failed; what was done is cached. {cause(error)}")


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

    def changes_to(self, loaded_code: LoadedCode) -> list[str]:
        self._thread.submit(self._unpack).result()
        return code_changes(loaded_code, self._root, file_digest)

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
