"""Making the noise floor's lines, and keeping them in step with the snapshots."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate

import regex

from asrsnap.judge.changes import scattered_tokens
from asrsnap.judge.new_side import Output
from asrsnap.judge.noise_floor import belongs_to, changed_share, current_floor, log_probs_of, mean_distance, nudge_shift
from asrsnap.judge.pair import Pair
from asrsnap.records.clip import Clip
from asrsnap.records.noise_floor import ClipNoise, Flip, NoiseFloor, Nudged, digest
from asrsnap.records.snapshot import Snapshot, SnapshotSet
from asrsnap.records.transcript import Recognition, Telemetry
from asrsnap.scoring.align import edits
from asrsnap.scoring.normalizer import Normalizer

_PLACES = 4  # of a stored shift
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
_PIECE = regex.compile(rf"[\w--{_UNSPACED}]+|.", regex.V1 | regex.DOTALL)  # a word, or any one other character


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
        effect = Nudged(changed=scattered_tokens(pair.tokens), shift=None if shift is None else round(shift, _PLACES))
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
    old, new = _PIECE.findall(accepted), _PIECE.findall(nudged)
    starts = [0, *accumulate(map(len, old))]
    return tuple(
        Flip(
            at=starts[edit.old.start],
            accepted="".join(old[edit.old.start : edit.old.stop]),
            nudged="".join(new[edit.new.start : edit.new.stop]),
        )
        for edit in edits(old, new)
    )
