"""Absolute limits, which no update clears. A limit with nothing to measure fails, or it would never fail."""

from collections.abc import Iterator, Sequence

from asrsnap.judge.results import Finding, Side
from asrsnap.judge.rules.registry import Fraction, limit
from asrsnap.records.counts import NO_SHARE, total
from asrsnap.wording import percent

NOTHING_TO_MEASURE = "nothing to measure"


@limit("the error rate is over its limit")
def max_error_rate(sides: Sequence[Side], most: Fraction) -> Iterator[Finding]:
    scored = [side.counts for side in sides if side.counts]
    counts = total(scored)
    if not scored:
        yield Finding(measured="no reference to measure by" if sides else NOTHING_TO_MEASURE, allowed=percent(most))
    elif counts.errors > most * counts.tokens + 1e-9:
        yield Finding(measured=percent(counts.rate) if counts.tokens else "text on silence", allowed=percent(most))


@limit("keyword recall is under its limit")
def min_keyword_recall(sides: Sequence[Side], least: Fraction) -> Iterator[Finding]:
    yield from _at_least(sides, "keyword_recall", least)


@limit("language accuracy is under its limit")
def min_language_accuracy(sides: Sequence[Side], least: Fraction) -> Iterator[Finding]:
    yield from _at_least(sides, "language_accuracy", least)


def _at_least(sides: Sequence[Side], metric: str, least: float) -> Iterator[Finding]:
    share = sum((side.metrics[metric] for side in sides), NO_SHARE)
    if share.rate is None or share.rate < least:
        measured = percent(share.rate) if share.of else NOTHING_TO_MEASURE
        yield Finding(measured=measured, allowed=f"{percent(least)} or more")
