"""The rows of a model's table of slices."""

from collections.abc import Sequence
from typing import NamedTuple

from asrsnap.judge.results import SetResult
from asrsnap.report import phrases
from asrsnap.report.summary import ReportSection, Tone, set_tone

CONTEST = "contest"  # in place of a tone: between two models, nothing passes or fails

_FEW_CLIPS = 5


class SliceRow(NamedTuple):
    result: SetResult
    tone: str
    outcome: str


def slice_rows(section: ReportSection) -> list[SliceRow]:
    """The whole set, and then its slices: the worst first, or between two models those with a clear lead."""
    whole, *slices = phrases.by_interest(section.model)
    if not section.is_choice:
        return [_verdict_row(one) for one in (whole, *slices)]
    slices.sort(key=lambda one: (not section.leader(one), -abs(one.rise or 0)))
    return [
        SliceRow(one, CONTEST if section.leader(one) else Tone.GOOD, phrases.outcome_in(section, one))
        for one in (whole, *slices)
    ]


def _verdict_row(one: SetResult) -> SliceRow:
    is_worse_but_passes = one.passed and (one.rise or 0) >= phrases.NOTICEABLE_RISE
    return SliceRow(one, Tone.UNPROVEN if is_worse_but_passes else set_tone(one), phrases.set_outcome(one))


def longest_bar(rows: Sequence[SliceRow]) -> float:
    """The error rate that fills a bar. A loop or a tiny slice may go over it, or it would flatten the others."""
    sets = [row.result for row in rows]
    steady = [one for one in sets if len(one.members) >= _FEW_CLIPS] or sets
    rates = [rate for one in steady for rate in (one.old.rate, one.rate) if rate]
    return min(1.0, max(rates, default=1.0))
