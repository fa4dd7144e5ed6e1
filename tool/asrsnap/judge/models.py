"""Judging one model: every clip, then the whole set and every slice."""

from dataclasses import replace

from asrsnap.errors import AsrsnapError
from asrsnap.judge.cautions import cautions, record_command
from asrsnap.judge.clip_result import ClipResult, Kind
from asrsnap.judge.clips import judge_clip
from asrsnap.judge.comparison import WHOLE, ModelResult, SetResult
from asrsnap.judge.findings import Finding, Rule
from asrsnap.judge.new_side import NewSide
from asrsnap.judge.noise_floor import current_floor
from asrsnap.judge.sets import judge_sets
from asrsnap.judge.sides import score_side
from asrsnap.judge.singled_out import as_known_failure, excused
from asrsnap.records.clip import Clip
from asrsnap.records.noise_floor import FLOOR, ClipNoise
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.snapshot import RECORD, SnapshotSet
from asrsnap.records.tolerance import Policy
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.scoring.stored import outdated_scores
from asrsnap.wording import plural


def judge_model(name: str, old: SnapshotSet, new: NewSide, style: NormalizerOptions, policy: Policy) -> ModelResult:
    outdated = outdated_scores(old.snapshots, style)
    old = replace(old, snapshots=old.snapshots | outdated)
    floor = current_floor(old)
    noise = floor.clips if floor else {}
    clips = {
        clip.id: _judge_listed_clip(clip, old=old, new=new, style=style, policy=policy, noise=noise.get(clip.id))
        for clip in new.clips
    }
    sets = judge_sets(clips, new, policy, floor)
    if new.clips:
        sets[WHOLE] = _with_damaged_files(sets[WHOLE], name, old)

    listed = clips.keys() | {clip.id for clip in new.left_out}
    for gone in sorted((old.snapshots.keys() | old.unreadable.keys()) - listed):
        clips[gone] = _removed_clip(gone, old, style)

    causes = old.provenance.changes_to(new.provenance) if old.provenance and new.provenance else []
    result = ModelResult(name=name, clips=clips, sets=sets, causes=causes)
    remarks = cautions(result, old=old, new=new, rules=policy.whole)
    if outdated:
        scored = f"Another release of asrsnap stored other scores for {plural(len(outdated), 'clip')}."
        remarks.append(f"{scored} That fails nothing, and `asrsnap accept --rescore` refreshes them.")
    return replace(result, cautions=remarks)


def _judge_listed_clip(
    clip: Clip, *, old: SnapshotSet, new: NewSide, style: NormalizerOptions, policy: Policy, noise: ClipNoise | None
) -> ClipResult:
    normalizer, output = normalizer_for(style, clip.language), new.outputs.get(clip.id)
    rules = policy.for_clip(clip.id, clip.slices)
    try:
        snapshot = old.snapshots.get(clip.id)
        result = judge_clip(clip, snapshot=snapshot, output=output, normalizer=normalizer, rules=rules, noise=noise)
    except AsrsnapError as error:
        return ClipResult(clip, Kind.UNJUDGED, problem=str(error))

    excuse, known_failure = policy.excuse(clip.id), policy.known_failure(clip.id)
    if excuse:
        result = excused(result, excuse)
    if known_failure:
        result = as_known_failure(result, known_failure, normalizer)
    if output and (result.kind != Kind.SAME or known_failure):
        result = replace(result, audio=output.audio)
    if clip.id in new.problems:
        return replace(result, problem=new.problems[clip.id])

    damage = old.unreadable.get(clip.id) or old.foreign.get(clip.id)
    if damage:
        unreadable = Finding(Rule.UNREADABLE, f"the snapshot cannot be read: {damage}")
        others = [finding for finding in result.findings if finding.rule != Rule.NEW]
        return replace(result, kind=Kind.UNREADABLE, findings=(unreadable, *others))
    return result


def _removed_clip(clip_id: str, old: SnapshotSet, style: NormalizerOptions) -> ClipResult:
    findings = (Finding(Rule.REMOVED, "the clip was removed"),)
    snapshot = old.snapshots.get(clip_id)
    if not snapshot:
        return ClipResult(Clip(clip_id), Kind.REMOVED, findings)
    clip = Clip(clip_id, text=snapshot.reference, language=snapshot.language)
    side = score_side(clip, snapshot.transcript, normalizer_for(style, clip.language))
    return ClipResult(clip, Kind.REMOVED, findings, old=side)


def _with_damaged_files(whole: SetResult, model: str, old: SnapshotSet) -> SetResult:
    if old and not old.provenance:
        title = f"snapshots/{model}/{RECORD} is missing, conflicted or damaged"
        finding = Finding(Rule.RECORD, title, clips=tuple(clip.id for clip in whole.members if clip.new))
        whole = replace(whole, findings=(*whole.findings, finding))
    if old.floor_damage and not whole.problem:
        # The floor may be tighter than the defaults, so judging without it could pass what should fail.
        fix = f"Restore it, delete it, or measure it again: {record_command(model)}"
        whole = replace(whole, problem=f"snapshots/{model}/{FLOOR} cannot be read: {old.floor_damage}. {fix}")
    return whole
