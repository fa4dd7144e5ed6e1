"""A run: what one model wrote for each clip, and what it was given."""

from dataclasses import dataclass, field, replace
from typing import Any

from asrsnap.records.provenance import LoadedCode, Provenance
from asrsnap.records.transcript import Recognition

_MOST_RECORDED_FILES = 500  # a longer list would drown the review of the model's record

Sent = dict[str, Any]  # audio, start, end, channel, language and context; only those that are set


@dataclass(frozen=True, slots=True)
class Entry:
    """One clip of a run. It has recognitions or an error, never both."""

    sent: Sent
    audio: str | None  # its digest
    recognitions: tuple[Recognition, ...] = ()  # one for each of the model's `runs`
    error: str | None = None
    cached: bool = False


@dataclass(frozen=True)
class ModelFiles:
    """The model's files as a run saw them, so that a checkout which lacks some can still be compared."""

    digests: dict[str, str] = field(default_factory=dict)  # by path from the project's root
    dvc_hashes: dict[str, str] = field(default_factory=dict)  # of the DVC outputs that hold them, by path


@dataclass(frozen=True)
class Run:
    model: str
    provenance: Provenance
    entries: dict[str, Entry]  # by clip id
    revision: str | None = None  # as params.yaml gave it
    source_fingerprint: str | None = None  # see Engine.source_fingerprint
    corpus: str | None = None  # the hash in corpus.dvc
    slices: list[str] = field(default_factory=list)  # of a partial run
    shard: list[int] | None = None  # [index from 1, count]
    elsewhere: bool = False  # made on other machines, whose libraries and files are not this one's
    stopped_early: bool = False  # on purpose, before every clip was done
    files: ModelFiles = field(default_factory=ModelFiles)
    loaded_code: LoadedCode = field(default_factory=LoadedCode)
    # Of a run that was received: this machine's own libraries, device and files at that moment, by name.
    received_with: dict[str, str] | None = None
    why_uncached: str = ""  # see Engine.why_uncached
    nearby_files: dict[str, str] = field(default_factory=dict)  # digests of what a model with unseen inputs may read
    tracked_files: list[str] | None = None  # the names of such files that git tracked; None if that was not recorded

    @property
    def record(self) -> Provenance:
        """The provenance as the snapshots keep it, with a digest of each of the model's files."""
        digests = self.files.digests
        return replace(self.provenance, files=digests if len(digests) <= _MOST_RECORDED_FILES else {})

    @property
    def failures(self) -> dict[str, str]:
        """The reason for each clip that failed."""
        return {clip: entry.error for clip, entry in self.entries.items() if entry.error}
