"""Workers on a Dask cluster. They are sent samples and the model's files, so they need no shared disk."""

import hashlib
import itertools
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import distributed

from asrsnap.engines.protocol import Engine, Failure, Outcome, Request
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.records.provenance import Provenance
from asrsnap.run.batches import Batch
from asrsnap.run.identifying import provenance_of
from asrsnap.run.worker import Worker
from asrsnap.wording import cause, listing

MAX_SHIPPED_BYTES = 2 * 2**30
WAIT_FOR_WORKERS_SECONDS = 600  # a batch queue can be slow to start them


class _Model(distributed.WorkerPlugin):  # type: ignore[misc]
    """Set up on every worker, also on those that join later."""

    def __init__(self, engine: Engine) -> None:
        paths = [path for path in engine.project_files() if path.is_relative_to(engine.root) and ".." not in path.parts]
        if sum(path.stat().st_size for path in paths) > MAX_SHIPPED_BYTES:
            raise engine.error(
                "source", f"its files are over the {MAX_SHIPPED_BYTES // 2**30} GB that can be sent to workers. "
                "Use a hub id, or an absolute path that every worker has."
            )  # fmt: skip
        self.name = f"asrsnap-{uuid.uuid4().hex}"
        self._entry = (engine.name, engine.model)
        self._files = {path.relative_to(engine.root).as_posix(): path.read_bytes() for path in paths}

    def setup(self, worker: Any) -> None:
        self._root = Path(tempfile.mkdtemp(dir=worker.local_directory))
        self._thread = ThreadPoolExecutor(1)  # a Dask worker has several threads, and one model
        self._ready: tuple[Worker, Provenance] | None = None

    def teardown(self, worker: Any) -> None:
        if self._ready:
            self._ready[0].engine.close()
        self._thread.shutdown(wait=False, cancel_futures=True)
        shutil.rmtree(self._root, ignore_errors=True)

    def transcribe(self, requests: list[Request]) -> tuple[Provenance, list[Outcome]]:
        return self._thread.submit(self._transcribe, requests).result()

    def _transcribe(self, requests: list[Request]) -> tuple[Provenance, list[Outcome]]:
        if not self._ready:
            for name, data in self._files.items():
                (self._root / name).parent.mkdir(parents=True, exist_ok=True)
                (self._root / name).write_bytes(data)
            engine = make_engine(*self._entry, self._root)
            self._ready = Worker(engine), provenance_of(engine, engine.identify(_digest, online=True))
        worker, provenance = self._ready
        return provenance, worker(requests) if requests else []


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _work(plugin: str, requests: list[Request]) -> tuple[Provenance, list[Outcome]]:
    model: _Model = distributed.get_worker().plugins[plugin]
    return model.transcribe(requests)


class Cluster:
    def __init__(self, engine: Engine, address: str) -> None:
        self._address, self._model = address, _Model(engine)
        self._provenance: Provenance | None = None
        try:
            self._client = distributed.Client(address, timeout=20)
        except (OSError, ValueError) as error:
            raise AsrsnapError(f"No Dask scheduler answers at {address}. {cause(error)}") from None

    def provenance(self) -> Provenance:
        self._await_workers()
        try:
            self._client.register_plugin(self._model)
        except Exception as error:
            raise AsrsnapError(
                f"The cluster could not take the model; is asrsnap installed there? {cause(error)}"
            ) from None
        self._provenance = self._result(self._submit([]))[0]
        return self._provenance

    def map(self, batches: Iterable[Batch]) -> Iterator[tuple[Batch, list[Outcome]]]:
        source = iter(batches)
        busy: dict[Any, Batch] = {}
        while True:
            room = 2 * self._await_workers() - len(busy)
            busy |= {self._submit(batch.requests): batch for batch in itertools.islice(source, max(room, 0))}
            if not busy:
                return
            try:
                done = distributed.wait(list(busy), timeout=10, return_when="FIRST_COMPLETED").done
            except TimeoutError:
                continue
            except CancelledError as error:
                raise self._lost(error) from None
            for future in done:
                batch = busy.pop(future)
                if isinstance(future.exception(), distributed.KilledWorker):
                    yield batch, [Failure("it killed several workers in turn")] * len(batch.requests)
                else:
                    yield batch, self._result(future)[1]

    def _submit(self, requests: list[Request]) -> Any:
        return self._client.submit(_work, self._model.name, requests, pure=False)

    def _result(self, future: Any) -> tuple[Provenance, list[Outcome]]:
        try:
            provenance, outcomes = future.result()
        except AsrsnapError:
            raise
        except Exception as error:
            raise self._lost(error) from None
        if changes := (self._provenance or provenance).changes_to(provenance):
            raise AsrsnapError(
                f"The cluster's workers are not alike, so their results would be a blend:\n{listing(changes)}"
            )
        return provenance, outcomes

    def _await_workers(self) -> int:
        try:
            self._client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS_SECONDS)
            return max(1, len(self._client.nthreads()))
        except Exception as error:
            raise self._lost(error) from None

    def _lost(self, error: BaseException) -> AsrsnapError:
        return AsrsnapError(f"The cluster at {self._address} failed; what was done is cached. {cause(error)}")

    def close(self) -> None:
        with self._client:
            if self._provenance and self._client.status == "running":
                self._client.unregister_worker_plugin(self._model.name)
