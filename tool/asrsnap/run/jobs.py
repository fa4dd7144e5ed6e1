"""The units of work in a run, and the workers that do them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from asrsnap.engines.protocol import Outcome, Request
from asrsnap.records.clip import Clip
from asrsnap.records.run import Sent
from asrsnap.records.transcript import Transcript


@dataclass(frozen=True, slots=True)
class Job:
    """One transcription of one clip. A model that is run several times has a job for each seed."""

    key: str  # in the cache
    clip: Clip
    sent: Sent
    seed: int
    expected: Transcript | None = None
    scored: Transcript | None = None
    nudge: str | None = None
    before: tuple["Job", ...] = ()  # the earlier jobs of its session, which are sent ahead of it


class Result(NamedTuple):
    job: Job
    outcome: Outcome


@dataclass(frozen=True)
class Batch:
    """Jobs with their audio decoded. There is a request for each job."""

    jobs: list[Job] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    undecodable: list[Result] = field(default_factory=list)

    @property
    def seed(self) -> int:
        """The seed that all its jobs share."""
        return self.jobs[0].seed if self.jobs else self.undecodable[0].job.seed

    def results(self, outcomes: Sequence[Outcome]) -> list[Result]:
        """The whole batch's results, given an outcome for each request."""
        return [Result(job, outcome) for job, outcome in zip(self.jobs, outcomes, strict=True)] + self.undecodable


class Pool(Protocol):
    """The workers for one model."""

    def batch_size(self, jobs: int) -> int:
        """How many jobs to put in a batch, when there are this many to do."""

    def map(self, batches: Iterable[Batch]) -> Iterator[list[Result]]:
        """Results as they come, in any order. Only a few batches are taken ahead, so that memory stays flat."""

    def close(self) -> None:
        """Stop the workers, busy or not."""
