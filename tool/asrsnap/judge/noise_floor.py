"""Reading the noise floor: whether it applies, and what it says of one clip or of a set."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from asrsnap.records.noise_floor import ClipNoise, NoiseFloor, digest
from asrsnap.records.snapshot import Snapshot, SnapshotSet
from asrsnap.records.transcript import Telemetry, Transcript

_UNSEEN_CHANGES = 3  # tokens; a sample that shows none may still hide this many


def current_floor(stored: SnapshotSet) -> NoiseFloor | None:
    """The floor, unless other weights have been accepted since it was measured."""
    if stored.floor and stored.provenance and stored.floor.provenance.same_weights(stored.provenance):
        return stored.floor
    return None


def belongs_to(snapshot: Snapshot, noise: ClipNoise) -> bool:
    """Whether a clip's flips and log-probabilities are those of the snapshot as it now stands."""
    return noise.snapshot == digest(snapshot.transcript.text, snapshot.audio)


def nudged_transcripts(snapshot: Snapshot, noise: ClipNoise | None) -> tuple[Transcript, ...]:
    """What the accepted model wrote under each nudge that changed anything."""
    if not noise or not belongs_to(snapshot, noise):
        return ()
    changing = [nudged for nudged in noise.nudged.values() if nudged.flips or nudged.flags]
    return tuple(nudged.transcript(snapshot.transcript) for nudged in changing)


def log_prob_shift(snapshot: Snapshot, noise: ClipNoise, telemetry: Telemetry) -> float | None:
    """How far the new model is from the accepted one on the accepted transcript. None if that cannot be told."""
    if not belongs_to(snapshot, noise):
        return None
    return mean_distance(noise.log_probs, log_probs_of(snapshot.transcript, telemetry))


def log_probs_of(transcript: Transcript, telemetry: Telemetry) -> tuple[float, ...] | None:
    return (telemetry.log_probs or {}).get(transcript.text)


def mean_distance(old: Sequence[float] | None, new: Sequence[float] | None) -> float | None:
    """The mean distance between two lists of log-probabilities, if they are of the same tokens."""
    if not old or not new or len(old) != len(new):
        return None
    return fmean(abs(now - then) for then, now in zip(old, new, strict=True))


def changed_share(lines: Sequence[ClipNoise], *, with_unseen: bool = False) -> float:
    """The share of these clips' tokens that the worst nudge changed.

    `with_unseen` allows for a sample too small to have shown the model's noise.
    """
    changed = [sum(line.nudged[name].changed for line in lines if name in line.nudged) for name in _nudges(lines)]
    unseen = _UNSEEN_CHANGES if with_unseen else 0
    return (max(changed, default=0) + unseen) / max(1, sum(line.tokens for line in lines))


def nudge_shift(lines: Sequence[ClipNoise]) -> float:
    """The mean shift in these clips' log-probabilities under the worst nudge."""
    means = []
    for name in _nudges(lines):
        shifts = [line.nudged[name].shift for line in lines if name in line.nudged]
        known = [shift for shift in shifts if shift is not None]
        if known:
            means.append(fmean(known))
    return max(means, default=0.0)


def _nudges(lines: Iterable[ClipNoise]) -> set[str]:
    return {name for line in lines for name in line.nudged}
