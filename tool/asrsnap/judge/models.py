"""Judging one model: every clip, then every slice, then the whole."""

import math
from dataclasses import replace

from asrsnap.errors import AsrsnapError
from asrsnap.judge.clips import judge_clip, score_side
from asrsnap.judge.comparison import WHOLE, ClipResult, Finding, Kind, ModelResult, SetResult
from asrsnap.judge.new_side import NewSide
from asrsnap.judge.set_rules import judge_set, measure_set
from asrsnap.records.clip import Clip, slices_of
from asrsnap.records.snapshot import RECORD, SnapshotSet
from asrsnap.records.style import Style
from asrsnap.records.tolerance import Policy
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.wording import plural


def judge_model(name: str, old: SnapshotSet, new: NewSide, style: Style, policy: Policy) -> ModelResult:
    clips = {clip.id: _judge_clip(clip, old, new, style, policy) for clip in new.clips}
    known = clips.keys() | {clip.id for clip in new.left_out}
    for gone in sorted((old.snapshots.keys() | old.unreadable.keys()) - known):
        snapshot = old.snapshots.get(gone)
        clip = Clip(gone, text=snapshot.reference, language=snapshot.language) if snapshot else Clip(gone)
        side = score_side(clip, snapshot.transcript, normalizer_for(style, clip.language)) if snapshot else None
        clips[gone] = ClipResult(clip, Kind.REMOVED, (Finding("removed", "the clip was removed"),), old=side)
    sets = _judge_sets([clips[clip.id] for clip in new.clips], new, policy)
    if old and not old.provenance and new.clips:
        finding = Finding("record", f"snapshots/{name}/{RECORD} is missing, conflicted or damaged")
        sets[WHOLE] = replace(sets[WHOLE], findings=(*sets[WHOLE].findings, finding))
    causes = old.provenance.changes_to(new.provenance) if old.provenance and new.provenance else []
    return ModelResult(name, clips, sets, causes)


def _judge_clip(clip: Clip, old: SnapshotSet, new: NewSide, style: Style, policy: Policy) -> ClipResult:
    normalizer, rules = normalizer_for(style, clip.language), policy.for_clip(clip.id, clip.slices)
    try:
        result = judge_clip(
            clip, old.snapshots.get(clip.id), new.outputs.get(clip.id), normalizer, rules, policy.excuse(clip.id)
        )
    except AsrsnapError as error:
        return ClipResult(clip, Kind.UNJUDGED, problem=str(error))
    if result.new and result.kind != Kind.SAME:
        result = replace(result, audio=new.outputs[clip.id].audio)
    if clip.id in new.problems:
        return replace(result, problem=new.problems[clip.id])
    if why := old.unreadable.get(clip.id) or old.foreign.get(clip.id):
        findings = (Finding("unreadable", f"the snapshot cannot be read: {why}"), *result.findings[1:])
        return replace(result, kind=Kind.UNREADABLE, findings=findings)
    return result


def _judge_sets(results: list[ClipResult], new: NewSide, policy: Policy) -> dict[str, SetResult]:
    by_id, cut = {result.id: result for result in results}, slices_of(new.left_out)
    members = {WHOLE: results} | {
        name: [by_id[clip] for clip in ids]
        for name, ids in slices_of(new.clips).items()
        if len(ids) > 1 or policy.names_slice(name)  # a slice of one clip is that clip
    }
    # Slices that could never reach significance, and twins of another, do not make the test stricter.
    fewest, manifest = -math.log2(policy.whole.significance or 1), [*new.clips, *new.left_out]
    rivals = max(1, len({frozenset(ids) for ids in slices_of(manifest).values() if fewest <= len(ids) < len(manifest)}))
    sets: dict[str, SetResult] = {}
    for name, some in members.items():
        measured = (
            replace(sets[WHOLE], name=name, findings=())
            if sets and len(some) == len(results)
            else measure_set(name, some)
        )
        if unjudged := [clip.problem for clip in some if clip.problem]:
            partly = f"{plural(len(unjudged), 'clip')} of it could not be judged."
            sets[name] = replace(measured, problem=unjudged[0] if len(set(unjudged)) == 1 else partly)
        elif not some or name in cut or (name == WHOLE and new.left_out):
            sets[name] = measured  # a part of a set cannot speak for it
        elif name == WHOLE:
            sets[name] = judge_set(measured, policy.whole, 1)
        else:
            sets[name] = judge_set(measured, policy.for_slice(name), rivals)
    return sets
