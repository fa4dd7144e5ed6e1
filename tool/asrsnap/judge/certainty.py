"""Whether the gate is certain to fail, when only some clips have been transcribed."""

from collections.abc import Collection
from dataclasses import replace

from asrsnap.judge.model import judge_model
from asrsnap.judge.results import ClipResult, SetResult
from asrsnap.judge.sides import NewSide, Output
from asrsnap.judge.tolerances import Policy
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.snapshot import SnapshotSet
from asrsnap.records.transcript import Recognition, Telemetry


def failing_clips(
    ids: Collection[str], *, old: SnapshotSet, so_far: NewSide, style: NormalizerOptions, policy: Policy
) -> list[ClipResult]:
    """Those of these transcribed clips that fail whatever the rest of the run is like."""
    some_snapshots = {clip: old.snapshots[clip] for clip in ids if clip in old.snapshots}
    some_clips = [clip for clip in so_far.clips if clip.id in ids]
    result = judge_model("", replace(old, snapshots=some_snapshots), replace(so_far, clips=some_clips), style, policy)
    return [result.clips[clip] for clip in ids if not all(one.excusable for one in result.clips[clip].findings)]


def failing_sets(*, old: SnapshotSet, so_far: NewSide, style: NormalizerOptions, policy: Policy) -> list[SetResult]:
    """The sets that fail even if every clip still to come is just as it was accepted."""
    if any(has_alternatives(clip.id, old) for clip in so_far.clips if clip.id not in so_far.outputs):
        return []
    at_best = {clip: _as_accepted(clip, old) for clip in old.snapshots} | dict(so_far.outputs)
    result = judge_model("", old, replace(so_far, outputs=at_best), style, policy)
    failing = []
    for one in result.sets.values():
        certain = tuple(finding for finding in one.findings if not finding.excusable and not finding.limit)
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
