"""What a model gets wrong, as `asrsnap errors` and the HTML report tell it."""

from dataclasses import dataclass
from enum import StrEnum

from asrsnap.records.counts import Counts


class Origin(StrEnum):
    """Where the transcripts came from."""

    RUN = "run"
    SNAPSHOTS = "snapshots"


@dataclass(frozen=True)
class Mistake:
    """Words of the reference, and what the model wrote in their place. Both are normalized."""

    reference: str  # empty for an insertion
    transcript: str  # empty for a loss
    count: int
    clips: list[str]


@dataclass(frozen=True)
class MissedKeyword:
    keyword: str
    missed: int
    expected: int
    clips: list[str]


@dataclass(frozen=True)
class Group:
    """The errors of some clips: a slice, or the clips of about one length."""

    name: str
    clips: int
    counts: Counts


@dataclass(frozen=True)
class ModelMistakes:
    origin: Origin | None  # None in a report, which names its own sides
    whole: Group
    confusions: list[Mistake]  # this and the next three have the commonest first
    losses: list[Mistake]
    insertions: list[Mistake]
    keywords: list[MissedKeyword]
    slices: list[Group]  # highest error rate first
    lengths: list[Group]  # shortest first


@dataclass(frozen=True)
class DoubtfulReference:
    """Words of a reference where several models agree on something else."""

    clip: str
    reference: str
    transcript: str
    before: str  # a few words of the reference on either side, to find the place by
    after: str
    models: list[str]


@dataclass(frozen=True)
class Mistakes:
    models: dict[str, ModelMistakes]
    doubtful_references: list[DoubtfulReference]
