"""The noise floor: what it says of a clip or a set, measuring it, and keeping it in step with the snapshots."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from statistics import fmean

from asrsnap.judge.changes import scattered_tokens
from asrsnap.judge.pair import Pair
from asrsnap.judge.sides import Output
from asrsnap.records.clip import Clip
from asrsnap.records.snapshot import ClipNoise, Flip, NoiseFloor, Nudged, Snapshot, SnapshotSet, digest
from asrsnap.records.transcript import Recognition, Telemetry, Transcript
from asrsnap.scoring.align import edits
from asrsnap.scoring.normalizer import Normalizer
from asrsnap.scoring.tokens import UNSPACED_SCRIPTS, compiled

CEILING = 0.2  # of a set's tokens; a model that a nudge changes more than this is broken, and its floor excuses nothing
NAN_PROBLEM = "its log-probabilities are NaN, as when a 16-bit dtype overflows. Try `dtype: float32`."
_UNSEEN_CHANGES = 3  # tokens; a sample that shows none may still hide this many

_PLACES = 4  # of a stored shift
_PIECE = rf"[\w--{UNSPACED_SCRIPTS}]+|(?s:.)"  # a word, or any one other character


def current_floor(stored: SnapshotSet) -> NoiseFloor | None:
    """The floor, unless another model has been accepted since it was measured.

    Other libraries and devices are the very noise that it stands for, so it outlives those.
    """
    if not stored.floor or not stored.provenance:
        return None
    measured, accepted = stored.floor.provenance, stored.provenance
    has_the_same_setup = (measured.source, measured.options) == (accepted.source, accepted.options)
    return stored.floor if has_the_same_setup and measured.same_weights(accepted) else None


def belongs_to(snapshot: Snapshot, noise: ClipNoise) -> bool:
    """Whether a clip's flips and log-probabilities are those of the snapshot as it now stands."""
    return noise.snapshot == digest(snapshot.transcript.text, snapshot.audio)


def nudged_transcripts(snapshot: Snapshot, noise: ClipNoise | None) -> tuple[Transcript, ...]:
    """What the accepted model wrote under each nudge that changed anything. One that left no text excuses nothing."""
    if not noise or not belongs_to(snapshot, noise):
        return ()
    changing = [nudged for nudged in noise.nudged.values() if nudged.flips or nudged.flags]
    transcripts = (nudged.transcript(snapshot.transcript) for nudged in changing)
    return tuple(transcript for transcript in transcripts if any(map(str.isalnum, transcript.text)))


def log_prob_shift(snapshot: Snapshot, noise: ClipNoise, telemetry: Telemetry) -> float | None:
    """How far the new model is from the accepted one on the accepted transcript. None if that cannot be told."""
    if not belongs_to(snapshot, noise):
        return None
    return mean_distance(noise.log_probs, log_probs_of(snapshot.transcript, telemetry))


def has_nan(telemetry: Telemetry, noise: ClipNoise | None = None) -> bool:
    """NaN is over no threshold, so it would pass for no change."""
    lists = [*(telemetry.log_probs or {}).values(), (noise and noise.log_probs) or ()]
    return any(math.isnan(sum(log_probs)) for log_probs in lists)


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


@dataclass(frozen=True, kw_only=True)
class FloorSummary:
    clips: int
    unsteady_clips: int
    changed_tokens: float  # a share, under the worst nudge
    log_prob_shift: float | None  # None if the engine has no log-probabilities


def summarize(floor: NoiseFloor) -> FloorSummary:
    lines = list(floor.clips.values())
    return FloorSummary(
        clips=len(lines),
        unsteady_clips=sum(any(nudged.changed for nudged in line.nudged.values()) for line in lines),
        changed_tokens=changed_share(lines),
        log_prob_shift=nudge_shift(lines) if any(line.log_probs for line in lines) else None,
    )


def measure_clip(
    clip: Clip, snapshot: Snapshot, *, plain: Recognition, nudged: Mapping[str, Recognition], normalizer: Normalizer
) -> ClipNoise:
    """A clip's line, from what the accepted model gave for its audio as it is and under each nudge."""
    accepted = snapshot.transcript
    log_probs = log_probs_of(accepted, plain.telemetry)
    # If the model has drifted from the snapshot, its flips would excuse that drift.
    has_drifted = normalizer.tokens(plain.transcript.text) != normalizer.tokens(accepted.text)
    effects = {}
    for name, recognition in nudged.items():
        pair = Pair(clip=clip, old=plain.transcript, new=recognition.transcript, normalizer=normalizer)
        shift = mean_distance(log_probs, log_probs_of(accepted, recognition.telemetry))
        effect = Nudged(
            changed=scattered_tokens(pair.tokens.edits), shift=None if shift is None else round(shift, _PLACES)
        )
        if not has_drifted:
            flips = _flips(accepted.text, recognition.transcript.text) if pair.tokens.changed else ()
            effect = replace(effect, flips=flips, flags=recognition.transcript.flags)
        effects[name] = effect
    return ClipNoise(
        snapshot=digest(accepted.text, snapshot.audio),
        tokens=len(normalizer.tokens(plain.transcript.text)),
        nudged=effects,
        log_probs=log_probs,
    )


def with_floor_in_step(stored: SnapshotSet, *, accepted: Collection[str], outputs: Mapping[str, Output]) -> SnapshotSet:
    """The set once these clips are accepted: their lines take the run's log-probabilities, and lose stale flips."""
    floor = current_floor(stored)
    if not floor:
        return stored
    lines = {clip: line for clip, line in floor.clips.items() if clip in stored.snapshots or clip in stored.unreadable}
    for clip in lines.keys() & accepted:
        lines[clip] = _in_step(lines[clip], stored.snapshots[clip], outputs[clip].recognitions[0].telemetry)
    return replace(stored, floor=replace(floor, clips=lines))


def _in_step(line: ClipNoise, snapshot: Snapshot, telemetry: Telemetry) -> ClipNoise:
    log_probs = log_probs_of(snapshot.transcript, telemetry)
    if belongs_to(snapshot, line):
        return replace(line, log_probs=log_probs or line.log_probs)
    # How much the clip moves is still a fair guess, but which words do is no longer known.
    nudged = {name: Nudged(changed=effect.changed, shift=effect.shift) for name, effect in line.nudged.items()}
    return replace(line, snapshot=digest(snapshot.transcript.text, snapshot.audio), nudged=nudged, log_probs=log_probs)


def _flips(accepted: str, nudged: str) -> tuple[Flip, ...]:
    old, new = compiled(_PIECE).findall(accepted), compiled(_PIECE).findall(nudged)
    starts = [0, *accumulate(map(len, old))]
    return tuple(
        Flip(
            at=starts[edit.old.start],
            accepted="".join(old[edit.old.start : edit.old.stop]),
            nudged="".join(new[edit.new.start : edit.new.stop]),
        )
        for edit in edits(old, new)
    )
