"""One transcription to be done, and whoever does it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from asrsnap.engines.protocol import Outcome
from asrsnap.records.clip import Clip
from asrsnap.records.provenance import Provenance
from asrsnap.records.run import Sent
from asrsnap.records.transcript import Transcript

if TYPE_CHECKING:
    from asrsnap.run.batches import Batch


@dataclass(frozen=True, slots=True)
class Job:
    key: str
    clip: Clip
    sent: Sent
    seed: int
    expected: Transcript | None = None


class Pool(Protocol):
    """The workers for one model."""

    def provenance(self) -> Provenance | None:
        """The workers' own, if they are on other machines."""

    def map(self, batches: Iterable["Batch"]) -> Iterator[tuple["Batch", list[Outcome]]]:
        """In the order that they finish. Only a few batches are taken ahead, so memory stays flat."""

    def close(self) -> None: ...
