"""Absolute limits for a live model. Each binds the median, and fails if there is nothing to measure."""

from collections.abc import Iterator, Sequence
from statistics import median

from asrsnap.judge.clip_result import Side
from asrsnap.judge.findings import Finding, Rule
from asrsnap.judge.live_measures import ROUNDING, delays
from asrsnap.records.live import Timeline
from asrsnap.records.tolerance import Rules


def max_first_word(sides: Sequence[Side], rules: Rules) -> Iterator[Finding]:
    if rules.max_first_word is not None:
        seconds = [timeline.first_word for timeline in _timelines(sides) if timeline.first_word is not None]
        yield from _at_most(
            Rule.MAX_FIRST_WORD, "the time to the first word", seconds=seconds, most=rules.max_first_word
        )


def max_delay(sides: Sequence[Side], rules: Rules) -> Iterator[Finding]:
    if rules.max_delay is not None:
        seconds = [delay for timeline in _timelines(sides) for delay in delays(timeline)]
        yield from _at_most(Rule.MAX_DELAY, "the delay", seconds=seconds, most=rules.max_delay)


def _timelines(sides: Sequence[Side]) -> list[Timeline]:
    return [side.transcript.live for side in sides if side.transcript.live]


def _at_most(rule: Rule, name: str, *, seconds: list[float], most: float) -> Iterator[Finding]:
    if not seconds or median(seconds) > most + ROUNDING:
        measured = f"{median(seconds):.2f} s" if seconds else "no live words to measure"
        yield Finding(rule, f"{name} is over its limit", measured=measured, allowed=f"{most:g} s", limit=True)
