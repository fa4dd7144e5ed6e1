"""What fails a slice or the whole set: drift that no single clip shows."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from asrsnap.judge.clips import limit_findings
from asrsnap.judge.comparison import NO_SHARE, WHOLE, ClipResult, Finding, Kind, SetResult
from asrsnap.judge.statistics import chance_of_rise, interval
from asrsnap.records.counts import Share, total
from asrsnap.records.tolerance import Rules
from asrsnap.wording import percent, points

# Noise comes in bursts, so a small set swings more. Below these sizes, the allowance for changed tokens widens
# with the square root. A slice needs more, being one of many and the likelier home of a model's weak spot.
STEADY_TOKENS = {"whole": 1500, "slice": 3000}
_FEWEST_CHANGED_TOKENS = 10
_FEWEST_FLIPS = 3


def paired(clip: ClipResult) -> bool:
    """Whether the clip is the same question on both sides, and so counts towards a set's drift."""
    return bool(clip.old and clip.new) and clip.kind != Kind.AUDIO and not clip.excuse


def _units(members: list[ClipResult]) -> Counter[tuple[int, int]]:
    """How many clips or passages there are of each (errors added, reference tokens)."""
    units: Counter[tuple[int, int]] = Counter()
    for clip in members:
        if clip.old and clip.old.counts:
            for unit in clip.change.passages if clip.change else [(0, clip.old.counts.tokens)]:
                units[unit] += 1
    return units


def measure_set(name: str, members: list[ClipResult]) -> SetResult:
    both = [clip for clip in members if paired(clip)]
    current = [clip.new for clip in members if clip.new and not clip.excuse]
    units = _units(both)
    added = [errors for errors, _ in units.elements() if errors]
    direction = 1 if sum(added) >= 0 else -1
    return SetResult(
        name,
        members,
        old=total(clip.old.counts for clip in both if clip.old and clip.old.counts),
        new=total(clip.new.counts for clip in both if clip.new and clip.new.counts),
        now=total(side.counts for side in current if side.counts),
        keywords=sum((side.keywords for side in current), NO_SHARE),
        language=sum((side.language for side in current), NO_SHARE),
        changed=Share(sum(c.change.tokens for c in both if c.change), sum(c.old.length for c in both if c.old)),
        interval=interval(units),
        p_value=chance_of_rise(direction * errors for errors in added) if units else None,
    )


def judge_set(measured: SetResult, rules: Rules, rivals: int) -> SetResult:
    """`rivals` is the number of slices that share the significance level."""
    findings = [*_error_rate(measured, rules, rivals), *_churn(measured, rules), *_script_flips(measured, rules)]
    referenced = any(clip.new and clip.new.counts for clip in measured.members)
    findings += limit_findings(measured.now if referenced else None, measured.keywords, measured.language, rules)
    return replace(measured, findings=tuple(findings))


def _error_rate(result: SetResult, rules: Rules, rivals: int) -> Iterator[Finding]:
    rise, level = result.rise, rules.significance / rivals
    if not rise or result.p_value is None or result.p_value > level:
        return
    rule, allowed = ("error_rise", rules.error_rise) if rise > 0 else ("error_fall", rules.error_fall)
    if allowed is not None and abs(rise) > allowed:
        span = f"; 95% interval {points(result.interval[0])} to {points(result.interval[1])}" if result.interval else ""
        rates = f"{percent(result.old.rate)} -> {percent(result.new.rate)}"
        yield Finding(
            rule,
            "the error rate rose" if rise > 0 else "good news: the error rate fell",
            f"{rates} ({points(rise)} points{span}; p = {result.p_value:.2g})",
            f"{100 * allowed:g} points, or any amount with p over {level:.2g}",
        )


def _churn(result: SetResult, rules: Rules) -> Iterator[Finding]:
    changed, tokens = result.changed.right, max(result.changed.of, 1)
    if rules.changed_tokens is None or (rules.changed_tokens and changed < _FEWEST_CHANGED_TOKENS):
        return
    steady = STEADY_TOKENS["whole" if result.name == WHOLE else "slice"]
    allowed = rules.changed_tokens * math.sqrt(max(1, steady / tokens))
    if changed > allowed * tokens:
        measured = f"{percent(changed / tokens)} ({changed:,} of {tokens:,})"
        yield Finding("changed_tokens", "too many tokens changed", measured, percent(allowed))


def _script_flips(result: SetResult, rules: Rules) -> Iterator[Finding]:
    flips = [clip.script_flip for clip in result.members if clip.script_flip is not None and paired(clip)]
    if rules.script_flips is not None and sum(flips) >= _FEWEST_FLIPS and sum(flips) > rules.script_flips * len(flips):
        title = "many clips switched between simplified and traditional Chinese"
        yield Finding("script_flips", title, f"{sum(flips)} of {len(flips)} clips", percent(rules.script_flips))
