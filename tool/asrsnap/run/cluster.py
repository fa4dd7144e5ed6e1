"""A Dask cluster, as the site and the pool of a run."""

from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from dataclasses import replace
from itertools import islice
from typing import Any, Self

import distributed

from asrsnap.engines.protocol import Digest, Engine, Failure, Outcome
from asrsnap.errors import AsrsnapError
from asrsnap.records.footprint import Footprint
from asrsnap.run.cluster_model import ModelPlugin, Reply, call_plugin
from asrsnap.run.identifying import Setup
from asrsnap.run.jobs import Batch, Result
from asrsnap.run.pools import shared_batch_size
from asrsnap.wording import cause, listing

WAIT_FOR_WORKERS_SECONDS = 600  # a batch queue can be slow to start them
_CONNECT_SECONDS = 20
_RECOUNT_SECONDS = 10  # how soon a worker that joins gets work
_BATCHES_PER_WORKER = 2  # one to work on, and one waiting


class Cluster:
    elsewhere = True

    def __init__(self, engine: Engine, address: str) -> None:
        self._engine = engine
        self._address = address
        self._plugin = ModelPlugin(engine)
        self._is_registered = False
        self._setup: Setup | None = None
        self._changes: list[tuple[Footprint, list[str]]] = []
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

    def changes_to(self, footprint: Footprint, digest: Digest) -> list[str]:
        """A worker's answer. It is asked once for each footprint, so as not to wait behind its batches."""
        for known, changes in self._changes:
            if known == footprint:
                return changes
        changes = list(self._value(self._submit("changes_to", footprint)))
        self._changes.append((footprint, changes))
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
