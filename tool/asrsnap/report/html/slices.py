"""The rows of a model's table of slices."""

from collections.abc import Sequence
from typing import NamedTuple

from asrsnap.judge.results import SetResult
from asrsnap.report import phrases
from asrsnap.report.summary import Section, Tone, set_tone

CONTEST = "contest"  # in place of a tone: between two models, nothing passes or fails

_CHANCE = 0.05
_FEW_CLIPS = 5


class SliceRow(NamedTuple):
    result: SetResult
    tone: str
    outcome: str


def slice_rows(section: Section) -> list[SliceRow]:
    """The whole set, and then its slices. Those that fail come first, and then those whose error rate rose most."""
    whole, *slices = phrases.by_interest(section.model)
    rows = [_row(section, one, tried=len(slices)) for one in slices]
    if section.has_two_models:
        rows.sort(key=lambda row: (row.tone != CONTEST, -abs(row.result.rise or 0)))
    else:
        rows.sort(key=lambda row: (row.result.passed, -(row.result.rise or 0), -(row.result.now.rate or 0)))
    return [_row(section, whole, tried=1), *rows]


def _row(section: Section, one: SetResult, *, tried: int) -> SliceRow:
    """A move could have gone either way, and in any of the slices `tried`, so chance has that many more tries."""
    is_chance = one.p_value is None or 2 * tried * one.p_value > _CHANCE
    if section.has_two_models and not one.problem:
        if not one.rise:
            return SliceRow(one, Tone.GOOD, "no references" if one.rise is None else "the same error rate")
        ahead = section.labels.old if one.rise > 0 else section.labels.new
        if is_chance:
            return SliceRow(one, Tone.GOOD, f"{ahead} leads, but it could be chance")
        return SliceRow(one, CONTEST, f"{ahead} is better, and not by chance")
    if not one.passed or not one.rise:
        return SliceRow(one, set_tone(one), phrases.set_outcome(one))
    direction = "worse" if one.rise > 0 else "better"
    tone = Tone.UNPROVEN if one.rise > 0 and not section.model.passed else Tone.GOOD
    return SliceRow(
        one, tone, f"{direction}, but it could be chance" if is_chance else f"{direction}, within tolerance"
    )


def longest_bar(rows: Sequence[SliceRow]) -> float:
    """The error rate that fills a bar. A loop or a tiny slice may go over it, or it would flatten the others."""
    sets = [row.result for row in rows]
    steady = [one for one in sets if len(one.members) >= _FEW_CLIPS] or sets
    rates = [rate for one in steady for rate in (one.old.rate, phrases.new_rate(one)) if rate]
    return min(1.0, max(rates, default=1.0))
