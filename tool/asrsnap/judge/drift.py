"""Judging a transcript that differs from its snapshot: which rules fire, and which of those are waived."""

import math
from collections.abc import Sequence
from dataclasses import replace

from asrsnap.judge.changes import describe_change
from asrsnap.judge.clip_result import ClipResult, Kind, Side, Waiver
from asrsnap.judge.clip_rules import clip_findings
from asrsnap.judge.findings import Finding, Rule
from asrsnap.judge.pair import Pair
from asrsnap.judge.scripts import flipped_chinese_script
from asrsnap.judge.sides import score_side
from asrsnap.records.tolerance import Rules
from asrsnap.records.transcript import Transcript


def judge_drift(
    pair: Pair, *, old: Side, new: Side, also: Sequence[str], runs: Sequence[Transcript], rules: Rules
) -> ClipResult:
    """`also` are the snapshot's other accepted texts, and `runs` the transcripts of each of the model's runs."""
    nearest = _nearest(pair, also)
    if nearest is not pair:
        old = score_side(pair.clip, nearest.old, pair.normalizer)
    if len(runs) > 1 and rules.passing_runs is not None:
        by_run = [clip_findings(_nearest(replace(pair, new=run), also), rules) for run in runs]
        findings = _findings_of_runs(by_run, rules.passing_runs)
    else:
        findings = clip_findings(nearest, rules)

    errors_added = new.counts.errors - old.counts.errors if old.counts and new.counts else 0
    result = ClipResult(
        pair.clip,
        _kind_within_tolerance(nearest),
        old=old,
        new=new,
        change=describe_change(nearest.tokens, errors_added=errors_added),
        script_flip=flipped_chinese_script(nearest.old.text, nearest.new.text),
        live=nearest.live,
    )
    if rules.is_no_worse:
        backwards = replace(nearest, old=nearest.new, new=nearest.old, nudged=())
        repaired = tuple(finding.rule for finding in _faults(clip_findings(backwards, rules)))
        faults = _faults(clip_findings(replace(nearest, nudged=()), rules))
        return replace(result, waived=faults, waiver=Waiver.NO_WORSE if faults else None, repaired=repaired)
    if findings:
        return replace(result, kind=_kind_of_failure(findings, errors_added), findings=tuple(findings), drifted=True)
    if nearest.nudged:
        unsteady = tuple(clip_findings(replace(nearest, nudged=()), rules))
        return replace(result, waived=unsteady, waiver=Waiver.NOISE_FLOOR if unsteady else None)
    return result


def _nearest(pair: Pair, also: Sequence[str]) -> Pair:
    """The pair with another accepted text as its old side, if the new transcript has that text's very words.

    Nothing less than that counts, so that the tolerances do not stack.
    """
    others = [replace(pair, old=_alternative(pair, text), nudged=()) for text in also]
    same_words = [one for one in (pair, *others) if not one.tokens.changed]
    same_text = [one for one in same_words if one.old.text == one.new.text]
    return next(iter(same_text + same_words), pair)


def _alternative(pair: Pair, text: str) -> Transcript:
    """Only an alternative's text is stored. It has the snapshot's flags and timeline, and any word times will do."""
    both_have_times = pair.old.words and pair.new.words
    words = pair.new.words if both_have_times else pair.old.words
    return replace(pair.old, text=text, language=pair.new.language, words=words)


def _findings_of_runs(by_run: list[list[Finding]], passing_share: float) -> list[Finding]:
    passing = by_run.count([])
    needed = math.ceil(passing_share * len(by_run) - 1e-9)
    if passing >= needed:
        return []
    too_few = Finding(
        Rule.PASSING_RUNS,
        "too few runs are within tolerance",
        measured=f"{passing} of {len(by_run)}",
        allowed=f"{needed} or more",
    )
    return [too_few, *dict.fromkeys(finding for findings in by_run for finding in findings)]


def _faults(findings: list[Finding]) -> tuple[Finding, ...]:
    return tuple(finding for finding in findings if not finding.good_news)


def _kind_within_tolerance(pair: Pair) -> Kind:
    if pair.tokens.changed or (pair.live and pair.live.is_noticeable):
        return Kind.TOLERATED
    return Kind.SAME if pair.old.text.strip() == pair.new.text.strip() else Kind.FORMATTING


def _kind_of_failure(findings: list[Finding], errors_added: int) -> Kind:
    if errors_added < 0 or not _faults(findings):
        return Kind.IMPROVED
    return Kind.REGRESSED if errors_added > 0 else Kind.CHANGED
