"""A snapshot, a model's set of them, and the noise floor that is stored beside them."""

import hashlib
from dataclasses import dataclass, field
from typing import NamedTuple

from asrsnap.records.counts import Counts
from asrsnap.records.normalizer import EDITION
from asrsnap.records.provenance import Provenance
from asrsnap.records.transcript import Transcript

FLOOR = "noise-floor.jsonl"  # the file, beside a model's snapshots

AUDIO_DIGITS = 12
RECORD = "model.json"  # the file, beside a model's snapshots, that holds their provenance


class Flip(NamedTuple):
    """Some words of an accepted transcript, and what the model wrote for them under a nudge."""

    at: int  # the character of the accepted text at which they start
    accepted: str
    nudged: str


@dataclass(frozen=True, slots=True)
class Nudged:
    """What one nudge did to one clip."""

    changed: int = 0  # tokens
    shift: float | None = None  # the mean distance that the accepted tokens' log-probabilities moved
    flips: tuple[Flip, ...] = ()
    flags: tuple[str, ...] = ()

    def transcript(self, accepted: Transcript) -> Transcript:
        """The transcript that the model wrote under this nudge."""
        pieces, done = [], 0
        for flip in self.flips:
            pieces += [accepted.text[done : flip.at], flip.nudged]
            done = flip.at + len(flip.accepted)
        pieces.append(accepted.text[done:])
        return Transcript("".join(pieces), language=accepted.language, flags=self.flags)


@dataclass(frozen=True, slots=True)
class ClipNoise:
    """One clip's line of the floor."""

    snapshot: str  # the `digest` of the snapshot that the flips and the log-probabilities belong to
    tokens: int  # in the accepted transcript
    nudged: dict[str, Nudged]  # by the nudge's name
    log_probs: tuple[float, ...] | None = None  # of the accepted transcript, by the model's own tokens


@dataclass(frozen=True)
class NoiseFloor:
    provenance: Provenance  # of the model that was measured
    clips: dict[str, ClipNoise] = field(default_factory=dict)  # a sample, by clip id


def digest(text: str, audio: str | None) -> str:
    """A short name for an accepted text together with its snapshot's audio."""
    return hashlib.sha256(f"{audio} {text}".encode(errors="surrogatepass")).hexdigest()[:8]


@dataclass(frozen=True, slots=True)
class Snapshot:
    audio: str | None  # the start of its digest; None if the audio was not at hand
    language: str
    reference: str
    transcript: Transcript  # its text, detected language, flags, speakers and word times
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
