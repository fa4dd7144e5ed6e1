"""A figure or a transcript as it stood at each commit."""

from dataclasses import dataclass
from enum import Enum, auto


class Topic(Enum):
    """What a series follows."""

    ERROR_RATE = auto()
    TRANSCRIPT = auto()  # of one clip, with that clip's error rate
    SPEED = auto()


@dataclass(frozen=True)
class Commit:
    id: str
    date: str
    subject: str


@dataclass(frozen=True)
class Moment:
    commit: Commit
    value: float | None
    detail: str  # the counts behind a rate, a transcript, or a unit


@dataclass(frozen=True)
class Series:
    title: str
    topic: Topic
    measure: str  # the name of its values
    moments: list[Moment]  # oldest first
