"""A snapshot: an accepted transcript, and the lines that follow from it."""

from dataclasses import dataclass, field

from asrsnap.records.counts import Counts
from asrsnap.records.noise_floor import NoiseFloor
from asrsnap.records.normalizer import EDITION
from asrsnap.records.provenance import Provenance
from asrsnap.records.transcript import Transcript

AUDIO_DIGITS = 12
RECORD = "model.json"  # the file, beside a model's snapshots, that holds their provenance


@dataclass(frozen=True, slots=True)
class Snapshot:
    audio: str | None  # the start of its digest; None if the audio was not at hand
    language: str
    reference: str
    transcript: Transcript  # its text, detected language, flags and word times
    normalized: str
    counts: Counts | None  # None with no reference
    also: tuple[str, ...] = ()  # other accepted transcripts
    edition: int = EDITION  # of the normalizer that scored it; 0 if the file does not say

    @property
    def score(self) -> tuple[str, tuple[int, int] | None]:
        """What follows from its texts. Not each kind of error: where alignments tie, that is a library's choice."""
        return self.normalized, (self.counts.errors, self.counts.tokens) if self.counts else None


@dataclass(frozen=True)
class SnapshotSet:
    snapshots: dict[str, Snapshot] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)  # by clip id, why
    foreign: dict[str, str] = field(default_factory=dict)  # unreadable, and with no sign of being ours
    files: dict[str, str] = field(default_factory=dict)  # by clip id, the path within the model's folder
    provenance: Provenance | None = None  # None if the record is missing or damaged
    floor: NoiseFloor | None = None
    floor_damage: str | None = None  # why the floor's file cannot be read

    def __bool__(self) -> bool:
        return bool(self.snapshots or self.unreadable or self.provenance)
