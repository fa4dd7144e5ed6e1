"""Measuring and judging the whole set and each of its slices."""

import math
from collections import Counter
from dataclasses import replace

from asrsnap.judge.changes import passage_lengths
from asrsnap.judge.clip_result import NO_SHARE, ClipResult
from asrsnap.judge.comparison import WHOLE, SetResult
from asrsnap.judge.limits import set_limit_findings
from asrsnap.judge.new_side import NewSide
from asrsnap.judge.set_rules import set_findings
from asrsnap.judge.set_rules.evidence import Evidence
from asrsnap.judge.statistics import Passage, chance_of_rise, interval
from asrsnap.records.clip import slices_of
from asrsnap.records.counts import Share, total
from asrsnap.records.noise_floor import NoiseFloor
from asrsnap.records.tolerance import Policy
from asrsnap.wording import plural


def judge_sets(
    results: dict[str, ClipResult], new: NewSide, policy: Policy, floor: NoiseFloor | None
) -> dict[str, SetResult]:
    """By name, the whole set first. `results` has one for each of the new side's clips."""
    whole = measure_set(WHOLE, [results[clip.id] for clip in new.clips])
    evidence = Evidence(measured=whole, rules=policy.whole, floor=floor)
    # Some of the clips can show drift, but they cannot speak for a limit on all of them.
    sets = {WHOLE: _judged(evidence, with_limits=not new.left_out, checks_symptoms=policy.whole.no_symptoms)}

    cut = slices_of(new.left_out)
    slice_count = _count_testable_slices(new, policy)
    for name, ids in slices_of(new.clips).items():
        if len(ids) == 1 and not policy.names_slice(name):
            continue  # a slice of one clip is that clip
        is_twin = len(ids) == len(whole.members)
        measured = replace(whole, name=name) if is_twin else measure_set(name, [results[clip] for clip in ids])
        if name in cut:
            sets[name] = replace(measured, problem=_problem_of(measured))
            continue
        rules = policy.for_slice(name)
        evidence = Evidence(
            measured=measured,
            rules=rules,
            floor=floor,
            slice_count=slice_count,
            inside_no_worse=policy.whole.is_no_worse,
        )
        sets[name] = _judged(evidence, checks_symptoms=rules.no_symptoms and not policy.whole.no_symptoms)
    return sets


def measure_set(name: str, members: list[ClipResult]) -> SetResult:
    paired = [clip for clip in members if clip.is_paired]
    current = [clip.new for clip in members if clip.new and not clip.excuse]
    changed_tokens = sum(clip.change.tokens for clip in paired if clip.change)
    passages = _passages(paired)
    return SetResult(
        name=name,
        members=members,
        old=total(clip.old.counts for clip in paired if clip.old and clip.old.counts),
        new=total(clip.new.counts for clip in paired if clip.new and clip.new.counts),
        now=total(side.counts for side in current if side.counts),
        keywords=sum((side.keywords for side in current if side.keywords.of), NO_SHARE),
        language=sum((side.language for side in current if side.language.of), NO_SHARE),
        changed=Share(changed_tokens, sum(clip.old.length for clip in paired if clip.old)),
        interval=interval(passages),
        p_value=_p_value(passages),
    )


def _judged(evidence: Evidence, *, checks_symptoms: bool, with_limits: bool = True) -> SetResult:
    measured = evidence.measured
    problem = _problem_of(measured)
    if problem or not measured.members:
        return replace(measured, problem=problem)
    findings = set_findings(evidence)
    if with_limits:
        findings += set_limit_findings(measured.members, evidence.rules, checks_symptoms=checks_symptoms)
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
    """How many passages there are of each size and each number of errors added."""
    passages: Counter[Passage] = Counter()
    unchanged_lengths: Counter[int] = Counter()
    for clip in paired:
        if clip.change:
            passages.update(clip.change.passages)
        elif clip.old and clip.old.counts:
            unchanged_lengths[clip.old.counts.tokens] += 1
    for length, clips in unchanged_lengths.items():
        for tokens in passage_lengths(length):
            passages[Passage(errors_added=0, tokens=tokens)] += clips
    return passages


def _p_value(passages: Counter[Passage]) -> float | None:
    """The chance of a change this large, in the direction that it took."""
    if not passages:
        return None
    added = [passage.errors_added for passage in passages.elements() if passage.errors_added]
    direction = 1 if sum(added) >= 0 else -1
    return chance_of_rise(direction * errors for errors in added)
