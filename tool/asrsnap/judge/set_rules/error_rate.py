"""The error rate moved by more than is allowed, and not by chance."""

from collections.abc import Iterator

from asrsnap.judge.comparison import SetResult
from asrsnap.judge.findings import Finding, Rule
from asrsnap.judge.set_rules.evidence import Evidence
from asrsnap.wording import percent, points


def error_rate(evidence: Evidence) -> Iterator[Finding]:
    measured, rules = evidence.measured, evidence.rules
    rise = measured.rise
    if not rise or measured.p_value is None or measured.p_value > evidence.level:
        return
    rose = rise > 0
    most = rules.error_rise if rose else rules.error_fall
    if most is None or abs(rise) <= most:
        return
    allowed = f"{100 * most:g} points"
    if rules.significance is not None:
        allowed += f", or any amount with p over {evidence.level:.2g}"
    yield Finding(
        Rule.ERROR_RISE if rose else Rule.ERROR_FALL,
        "the error rate rose" if rose else "good news: the error rate fell",
        measured=describe_rise(measured),
        allowed=allowed,
        good_news=not rose,
        clips=evidence.changed_ids,
    )


def describe_rise(measured: SetResult) -> str:
    """Such as "4.0% -> 5.2% (+1.2 points; 95% interval +0.6 to +1.9; p = 0.002)"."""
    figures = [f"{points(measured.rise or 0)} points"]
    if measured.interval:
        figures.append(f"95% interval {points(measured.interval.low)} to {points(measured.interval.high)}")
    if measured.p_value is not None:
        figures.append(f"p = {measured.p_value:.2g}")
    return f"{percent(measured.old.rate)} -> {percent(measured.new.rate)} ({'; '.join(figures)})"
