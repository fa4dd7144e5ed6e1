"""Rules for one clip of a live model."""

from collections.abc import Iterator

from asrsnap.judge.findings import Finding, Rule
from asrsnap.judge.live_measures import ROUNDING, LiveChange
from asrsnap.judge.pair import Pair
from asrsnap.records.tolerance import Rules

# One clip is a single measurement, so times taken by the clock get this many seconds on top of each setting.
CLOCK_ALLOWANCE = 0.25


def live_timings(pair: Pair, rules: Rules) -> Iterator[Finding]:
    """The model has stopped being live, or has become so. Under no-worse, only the first is listed."""
    if pair.old.live and not pair.new.live:
        yield Finding(Rule.LIVE, "live timings are gone")
    elif pair.new.live and not pair.old.live and not rules.is_no_worse:
        yield Finding(Rule.LIVE, "live timings are new")


def stall(pair: Pair, rules: Rules) -> Iterator[Finding]:
    """Nothing new showed for a while, though the snapshot's text went on."""
    if not pair.live or rules.stall is None:
        return
    wait = pair.live.longest_stall()
    allowed = _allowed(rules.stall, pair.live)
    if wait.seconds > allowed + ROUNDING:
        measured = f"{wait.seconds:.1f} s, from {wait.start:.1f} s on"
        yield Finding(Rule.STALL, "the text stalls", measured=measured, allowed=f"{allowed:g} s")


def falls_behind(pair: Pair, rules: Rules) -> Iterator[Finding]:
    """The words come later and later as the clip goes on."""
    if not pair.live or rules.falls_behind is None:
        return
    trend = pair.live.trend()
    allowed = _allowed(rules.falls_behind, pair.live)
    if trend.growth > allowed + ROUNDING:
        yield Finding(
            Rule.FALLS_BEHIND,
            "the text falls further behind as it goes",
            measured=f"{trend.early:+.1f} s in the first third and {trend.late:+.1f} s in the last",
            allowed=f"a growth of {allowed:g} s",
        )


def _allowed(seconds: float, change: LiveChange) -> float:
    return seconds + CLOCK_ALLOWANCE if change.by_clock else seconds
