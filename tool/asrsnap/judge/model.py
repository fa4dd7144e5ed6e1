"""Judging one model: every clip, then the whole set and every slice."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from asrsnap.errors import AsrsnapError
from asrsnap.judge.cautions import cautions, record_command
from asrsnap.judge.changes import passage_lengths
from asrsnap.judge.clip import as_known_failure, excused, judge_clip
from asrsnap.judge.noise_floor import current_floor
from asrsnap.judge.results import WHOLE, Check, ClipResult, Finding, Kind, ModelResult, SetResult
from asrsnap.judge.rules.limits import NOTHING_TO_MEASURE
from asrsnap.judge.rules.registry import Evidence, Scope, findings_of, rules_of
from asrsnap.judge.scatter import let_through
from asrsnap.judge.sides import NewSide, Output, score_side, take_snapshot
from asrsnap.judge.statistics import Passage
from asrsnap.judge.tolerances import Policy, Rules, Tolerance
from asrsnap.records.clip import Clip, slices_of
from asrsnap.records.counts import Share, total
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.provenance import Provenance
from asrsnap.records.snapshot import FLOOR, RECORD, ClipNoise, NoiseFloor, SnapshotSet
from asrsnap.records.transcript import Recognition, Transcript
from asrsnap.scoring.metrics import total_shares
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.scoring.stored import outdated_scores
from asrsnap.wording import plural


def judge_model(name: str, old: SnapshotSet, new: NewSide, style: NormalizerOptions, policy: Policy) -> ModelResult:
    outdated = outdated_scores(old.snapshots, style)
    old = replace(old, snapshots=old.snapshots | outdated)
    if policy.whole.is_no_worse:
        old = _without_unasked_times(old, new)
    floor = current_floor(old)
    noise = floor.clips if floor else {}
    clips = {
        clip.id: _judge_listed_clip(clip, old=old, new=new, style=style, policy=policy, noise=noise.get(clip.id))
        for clip in new.clips
    }
    sets = _judge_sets(clips, new, policy, floor)
    excused_by_the_run = let_through(sets, style=style, policy=policy)
    if excused_by_the_run:
        clips |= excused_by_the_run
        sets = {name: replace(one, members=[clips[clip.id] for clip in one.members]) for name, one in sets.items()}
    if new.clips:
        sets[WHOLE] = _with_damaged_files(sets[WHOLE], name, old)

    listed = clips.keys() | {clip.id for clip in new.left_out}
    for gone in sorted((old.snapshots.keys() | old.unreadable.keys()) - listed):
        clips[gone] = _removed_clip(gone, old, style)

    causes = old.provenance.setup_changes(new.provenance) if old.provenance and new.provenance else []
    result = ModelResult(name=name, clips=clips, sets=sets, causes=causes)
    return replace(result, cautions=cautions(result, old=old, new=new, rules=policy.whole, outdated=len(outdated)))


def judge_transcripts(
    name: str,
    clips: Sequence[Clip],
    *,
    old: Mapping[str, Transcript],
    new: Mapping[str, Transcript],
    style: NormalizerOptions,
    rules: Rules,
) -> ModelResult:
    """The verdict of a project that had accepted the old transcripts. Both sides have one for each clip, by its id."""
    snapshots = {clip.id: take_snapshot(clip, old[clip.id], None, style) for clip in clips}
    outputs = {clip.id: Output((Recognition(new[clip.id]),)) for clip in clips}
    stored = SnapshotSet(snapshots, provenance=Provenance(engine="file", source=name))
    return judge_model(name, stored, NewSide(clips, outputs), style, Policy(Tolerance(), name, rules))


def _without_unasked_times(old: SnapshotSet, new: NewSide) -> SnapshotSet:
    """A port that is not asked for word times, or to listen live, is no worse for giving none."""
    options = new.provenance.options if new.provenance else {}
    transcripts = [output.transcripts[0] for output in new.outputs.values()]
    unasked: dict[str, Any] = {}
    if not options.get("timestamps") and not any(one.words for one in transcripts):
        unasked["words"] = None
    if not options.get("live") and not any(one.live for one in transcripts):
        unasked["live"] = None
    snapshots = {
        clip: replace(one, transcript=replace(one.transcript, **unasked)) for clip, one in old.snapshots.items()
    }
    return replace(old, snapshots=snapshots)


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
        unreadable = Finding("the snapshot cannot be read", detail=damage, rule=Check.UNREADABLE)
        others = [finding for finding in result.findings if finding.rule != Check.NEW]
        return replace(result, kind=Kind.UNREADABLE, findings=(unreadable, *others))
    return result


def _removed_clip(clip_id: str, old: SnapshotSet, style: NormalizerOptions) -> ClipResult:
    findings = (Finding("the clip was removed", rule=Check.REMOVED),)
    snapshot = old.snapshots.get(clip_id)
    if not snapshot:
        return ClipResult(Clip(clip_id), Kind.REMOVED, findings)
    clip = Clip(clip_id, text=snapshot.reference, language=snapshot.language)
    side = score_side(clip, snapshot.transcript, normalizer_for(style, clip.language))
    return ClipResult(clip, Kind.REMOVED, findings, old=side)


def _with_damaged_files(whole: SetResult, model: str, old: SnapshotSet) -> SetResult:
    if old and not old.provenance:
        title = f"snapshots/{model}/{RECORD} is missing, conflicted or damaged"
        finding = Finding(title, rule=Check.RECORD, clips=tuple(clip.id for clip in whole.members if clip.new))
        whole = replace(whole, findings=(*whole.findings, finding))
    if old.floor_damage and not whole.problem:
        # The floor may be tighter than the defaults, so judging without it could pass what should fail.
        fix = f"Restore it, delete it, or measure it again: {record_command(model)}"
        whole = replace(whole, problem=f"snapshots/{model}/{FLOOR} cannot be read: {old.floor_damage}. {fix}")
    return whole


def _judge_sets(
    results: dict[str, ClipResult], new: NewSide, policy: Policy, floor: NoiseFloor | None
) -> dict[str, SetResult]:
    """By name, the whole set first. `results` has one for each of the new side's clips."""
    whole = _measure_set(WHOLE, [results[clip.id] for clip in new.clips])
    evidence = Evidence(measured=whole, rules=policy.whole, binding=policy.whole.model_fields_set, floor=floor)
    # Some of the clips can show drift, but they cannot speak for a limit on all of them.
    sets = {WHOLE: _judged(evidence, with_limits=not new.left_out, checks_symptoms=policy.whole.no_symptoms)}

    cut = slices_of(new.left_out)
    slice_count = _count_testable_slices(new, policy)
    for name, ids in slices_of(new.clips).items():
        if len(ids) == 1 and not policy.names_slice(name):
            continue  # a slice of one clip is that clip
        is_twin = len(ids) == len(whole.members)
        measured = replace(whole, name=name) if is_twin else _measure_set(name, [results[clip] for clip in ids])
        if name in cut:
            sets[name] = replace(measured, problem=_problem_of(measured))
            continue
        rules = policy.for_slice(name)
        evidence = Evidence(
            measured=measured,
            rules=rules,
            binding=policy.binding_for_slice(name),
            floor=floor,
            slice_count=slice_count,
            inside_no_worse=policy.whole.is_no_worse,
        )
        sets[name] = _judged(evidence, checks_symptoms=rules.no_symptoms and not policy.whole.no_symptoms)
    return sets


def _measure_set(name: str, members: list[ClipResult]) -> SetResult:
    paired = [clip for clip in members if clip.is_paired]
    current = [clip.new for clip in members if clip.new and not clip.excuse]
    changed_tokens = sum(clip.change.tokens for clip in paired if clip.change)
    return SetResult(
        name=name,
        members=members,
        old=total(clip.old.counts for clip in paired if clip.old and clip.old.counts),
        new=total(clip.new.counts for clip in paired if clip.new and clip.new.counts),
        now=total(side.counts for side in current if side.counts),
        metrics=total_shares(side.metrics for side in current),
        old_metrics=total_shares(clip.old.metrics for clip in paired if clip.old),
        new_metrics=total_shares(clip.new.metrics for clip in paired if clip.new),
        changed=Share(changed_tokens, sum(clip.old.length for clip in paired if clip.old)),
        passages=_passages(paired),
    )


def _judged(evidence: Evidence, *, checks_symptoms: bool | None, with_limits: bool = True) -> SetResult:
    """`checks_symptoms` says that `no_symptoms` is written for this set, and not merely inherited."""
    measured, rules = evidence.measured, evidence.rules
    problem = _problem_of(measured)
    if problem or not measured.members:
        return replace(measured, problem=problem)
    findings: list[Finding] = []
    for rule in rules_of(Scope.SET):
        if not (rule.same_model_only and rules.is_no_worse) or rule.name in evidence.written:
            findings += rule.findings(evidence, rules)
    if with_limits:
        sides = [clip.new for clip in measured.members if clip.new and clip.is_bound_by_limits]
        findings += findings_of(Scope.LIMIT, sides, rules)
        if checks_symptoms and not sides:
            title = "no clip is checked for symptoms"
            findings.append(Finding(title, NOTHING_TO_MEASURE, allowed="0", rule=Check.NO_SYMPTOMS, limit=True))
    return replace(measured, findings=tuple(findings))


def _problem_of(measured: SetResult) -> str | None:
    problems = [clip.problem for clip in measured.members if clip.problem]
    if len(set(problems)) > 1:
        return f"{plural(len(problems), 'clip')} of it could not be judged."
    return problems[0] if problems else None


def _count_testable_slices(new: NewSide, policy: Policy) -> int:
    """The slices that share the significance level. One too small ever to reach it, or a twin, takes no share."""
    every_clip = [*new.clips, *new.left_out]
    fewest_clips = -math.log2(policy.whole.significance or 1)
    testable = {frozenset(ids) for ids in slices_of(every_clip).values() if fewest_clips <= len(ids) < len(every_clip)}
    return max(1, len(testable))


def _passages(paired: list[ClipResult]) -> Counter[Passage]:
    passages: Counter[Passage] = Counter()
    unchanged_lengths: Counter[int] = Counter()
    for clip in paired:
        if clip.change:
            passages.update(clip.change.passages)
        elif clip.old and clip.old.counts:
            unchanged_lengths[clip.old.counts.tokens] += 1
    for length, clips in unchanged_lengths.items():
        for tokens in passage_lengths(length):
            passages[Passage(errors=0, tokens=tokens)] += clips
    return passages
