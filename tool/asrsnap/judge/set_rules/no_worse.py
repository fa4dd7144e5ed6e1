"""The rules of `preset: no-worse`, for a port: the words may differ, so long as they are no worse."""

import math
from collections.abc import Iterator

from asrsnap.judge.comparison import SetResult
from asrsnap.judge.findings import Finding, Rule
from asrsnap.judge.set_rules.error_rate import describe_rise
from asrsnap.judge.set_rules.evidence import Evidence
from asrsnap.judge.statistics import chance_of_lead
from asrsnap.wording import plural

_MOST_CLIPS_ADVISED = 100_000
_SERIOUS = {
    Rule.NUMBERS: "wrong numbers",
    Rule.NEGATIONS: "wrong negations",
    Rule.KEYWORDS: "lost keywords",
    Rule.SYMPTOMS: "symptoms",
    Rule.STALL: "stalls",
    Rule.FALLS_BEHIND: "clips that fall behind",
}


def error_rate(evidence: Evidence) -> Iterator[Finding]:
    """The interval of the change in error rate must lie under the margin.

    A slice of a set that is judged this way fails only if it is worse beyond doubt, and is never unproven.
    """
    measured, margin = evidence.measured, evidence.rules.error_rise
    if margin is None or not evidence.changed:
        return
    allowed = f"an interval under +{100 * margin:g} points"
    is_worse = measured.interval is not None and measured.interval.low > margin
    if evidence.inside_no_worse:
        is_worse = is_worse and measured.p_value is not None and measured.p_value <= evidence.level
    is_no_worse = measured.interval is not None and measured.interval.high <= margin
    if is_worse:
        title = "it is worse, beyond the margin"
        yield Finding(Rule.ERROR_RISE, title, describe_rise(measured), allowed, clips=evidence.changed_ids)
    elif evidence.inside_no_worse:
        return
    elif _is_mostly_unreferenced(evidence):
        title = "no-worse is unproven: most of what changed is in clips with no references"
        yield Finding(Rule.UNPROVEN, title, clips=evidence.changed_ids)
    elif not is_no_worse:
        title = f"no-worse is unproven: {_what_would_decide(measured, margin)}"
        yield Finding(Rule.UNPROVEN, title, describe_rise(measured), allowed, clips=evidence.changed_ids)


def serious_errors(evidence: Evidence) -> Iterator[Finding]:
    """Errors of a kind that would fail a clip have become more common, and not by chance."""
    for rule, name in _SERIOUS.items():
        made_in = [clip.id for clip in evidence.paired if any(finding.rule == rule for finding in clip.waived)]
        repaired = sum(rule in clip.repaired for clip in evidence.paired)
        if len(made_in) > repaired and chance_of_lead(made=len(made_in), repaired=repaired) <= evidence.level:
            yield Finding(
                rule,
                f"{name} have become more common",
                measured=f"new in {plural(len(made_in), 'clip')}, and gone from {repaired:,}",
                allowed="what chance explains",
                clips=tuple(made_in),
            )


def _is_mostly_unreferenced(evidence: Evidence) -> bool:
    """The interval knows nothing of a clip with no reference, so it cannot vouch for many changes there."""
    unreferenced = sum(clip.change.tokens for clip in evidence.changed if clip.change and not clip.clip.text)
    return 2 * unreferenced > evidence.measured.changed.right


def _what_would_decide(measured: SetResult, margin: float) -> str:
    """An interval narrows with the square root of the number of clips."""
    if not measured.interval or measured.rise is None:
        return "one clip cannot decide it"
    rise = measured.rise
    reach = measured.interval.high - rise if rise < margin else rise - measured.interval.low
    clips = sum(clip.is_paired and bool(clip.clip.text) for clip in measured.members)
    distance = abs(margin - rise)
    if clips * reach**2 >= _MOST_CLIPS_ADVISED * distance**2:
        return "the change is so near the margin that no practical number of clips would decide it"
    more = max(1, math.ceil(clips * (reach / distance) ** 2) - clips)
    rounded = int(float(f"{more:.2g}"))
    return f"about {plural(rounded, 'more clip')} would decide it"
