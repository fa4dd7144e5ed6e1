"""A run: what one model wrote for each clip, and what it was given."""

from dataclasses import dataclass, field
from typing import Any

from asrsnap.records.provenance import Provenance
from asrsnap.records.transcript import Recognition

Sent = dict[str, Any]  # audio, start, end, channel, language and context; only those that are set


@dataclass(frozen=True, slots=True)
class Entry:
    sent: Sent
    audio: str | None  # its digest
    recognitions: tuple[Recognition, ...] = ()  # one for each of the model's `runs`
    error: str | None = None
    cached: bool = False


@dataclass(frozen=True)
class Run:
    model: str
    provenance: Provenance
    entries: dict[str, Entry]
    revision: str | None = None  # as params.yaml gave it
    stamp: str | None = None
    corpus: str | None = None  # the hash in corpus.dvc
    slices: list[str] = field(default_factory=list)  # of a partial run
    shard: list[int] | None = None  # [index from 1, count]
    elsewhere: bool = False  # made on other machines, whose libraries and files are not this one's

    @property
    def failures(self) -> dict[str, str]:
        return {clip: entry.error for clip, entry in self.entries.items() if entry.error}
