"""The noise floor: what the accepted model does when its audio is nudged in ways that nobody could hear."""

import hashlib
from dataclasses import dataclass, field
from typing import NamedTuple

from asrsnap.records.provenance import Provenance
from asrsnap.records.transcript import Transcript

FLOOR = "noise-floor.jsonl"  # the file, beside a model's snapshots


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
