"""Where a model runs: on this machine, or on a cluster."""

from importlib.util import find_spec
from typing import Protocol

from asrsnap.engines.protocol import Digest, Engine
from asrsnap.errors import AsrsnapError
from asrsnap.records.footprint import Footprint
from asrsnap.run.identifying import Setup, footprint_changes, setup_of
from asrsnap.run.jobs import Pool
from asrsnap.run.task import Method


class Site(Protocol):
    elsewhere: bool

    def setup(self, digest: Digest, *, online: bool) -> Setup:
        """What the workers would transcribe with now."""

    def changes_to(self, footprint: Footprint, digest: Digest) -> list[str]:
        """What of a footprint is otherwise for the workers now."""

    def pool(self) -> Pool:
        """The workers, which are started when first asked for."""

    def close(self) -> None: ...


class ThisMachine:
    elsewhere = False

    def __init__(self, engine: Engine, workers: int) -> None:
        self._engine = engine
        self._workers = workers
        self._pool: Pool | None = None

    def setup(self, digest: Digest, *, online: bool) -> Setup:
        return setup_of(self._engine, digest, online=online)

    def changes_to(self, footprint: Footprint, digest: Digest) -> list[str]:
        return footprint_changes(footprint, self._engine.root, digest)

    def pool(self) -> Pool:
        from asrsnap.run.pools import InProcess, Processes  # they import numpy, which a cached run does without

        if not self._pool:
            self._pool = Processes(self._engine, self._workers) if self._workers > 1 else InProcess(self._engine)
        return self._pool

    def close(self) -> None:
        if self._pool:
            self._pool.close()


def site_for(engine: Engine, method: Method) -> Site:
    if not method.scheduler or not engine.listens:
        return ThisMachine(engine, method.workers)
    if not find_spec("distributed"):
        raise AsrsnapError('A cluster needs Dask. Run `pip install "dask[distributed]"`.')
    from asrsnap.run.cluster import Cluster

    return Cluster(engine, method.scheduler)
