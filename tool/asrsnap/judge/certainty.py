"""Whether the gate is certain to fail, when only some clips have been transcribed."""

from collections.abc import Collection
from dataclasses import replace

from asrsnap.judge.clip_result import ClipResult
from asrsnap.judge.comparison import SetResult
from asrsnap.judge.findings import Rule
from asrsnap.judge.models import judge_model
from asrsnap.judge.new_side import NewSide, Output
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.snapshot import SnapshotSet
from asrsnap.records.tolerance import Policy
from asrsnap.records.transcript import Recognition, Telemetry

# What these count only grows with more clips. An error rate or a repeated fault could still be evened out.
_NEVER_UNDONE = (Rule.CHANGED_TOKENS, Rule.LOG_PROB_SHIFT, Rule.SCRIPT_FLIPS)


def failing_clips(
    ids: Collection[str], *, old: SnapshotSet, so_far: NewSide, style: NormalizerOptions, policy: Policy
) -> list[ClipResult]:
    """Those of these transcribed clips that fail on their own."""
    some_snapshots = {clip: old.snapshots[clip] for clip in ids if clip in old.snapshots}
    some_clips = [clip for clip in so_far.clips if clip.id in ids]
    result = judge_model("", replace(old, snapshots=some_snapshots), replace(so_far, clips=some_clips), style, policy)
    return [result.clips[clip] for clip in ids if result.clips[clip].findings]


def failing_sets(*, old: SnapshotSet, so_far: NewSide, style: NormalizerOptions, policy: Policy) -> list[SetResult]:
    """The sets that fail even if every clip still to come is just as it was accepted."""
    if any(has_alternatives(clip.id, old) for clip in so_far.clips if clip.id not in so_far.outputs):
        return []
    at_best = {clip: _as_accepted(clip, old) for clip in old.snapshots} | dict(so_far.outputs)
    result = judge_model("", old, replace(so_far, outputs=at_best), style, policy)
    failing = []
    for one in result.sets.values():
        certain = tuple(finding for finding in one.findings if finding.rule in _NEVER_UNDONE)
        if certain:
            failing.append(replace(one, findings=certain))
    return failing


def has_alternatives(clip: str, old: SnapshotSet) -> bool:
    """Such a clip may yet widen its sets' allowance, by giving an accepted text that is longer or has more errors."""
    snapshot = old.snapshots.get(clip)
    return bool(snapshot and snapshot.also)


def _as_accepted(clip: str, old: SnapshotSet) -> Output:
    transcript = old.snapshots[clip].transcript
    line = old.floor.clips.get(clip) if old.floor else None
    log_probs = {transcript.text: line.log_probs} if line and line.log_probs else None
    return Output((Recognition(transcript, Telemetry(log_probs=log_probs)),))
