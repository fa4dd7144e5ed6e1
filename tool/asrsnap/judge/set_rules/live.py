"""Rules for a set of a live model's clips: its words come later, or more of them are taken back."""

from collections.abc import Callable, Collection, Iterator
from operator import attrgetter
from statistics import median, median_low
from typing import NamedTuple

from asrsnap.judge.findings import Finding, Rule
from asrsnap.judge.live_measures import ROUNDING, LiveChange
from asrsnap.judge.set_rules.evidence import Evidence
from asrsnap.judge.statistics import chance_of_lead, chance_of_rise
from asrsnap.wording import percent, plural


class _Measure(NamedTuple):
    subject: str  # of the finding's title
    later_by: Callable[[LiveChange], list[float]]
    fewest_clips: int = 1


# The first that has grown gives the finding. Guesses are there for a model that settles most words only at the end.
_MEASURES = [
    _Measure("words", attrgetter("later_by")),
    _Measure("first guesses", attrgetter("guesses_later_by")),
    _Measure("first words", attrgetter("first_word_later_by"), fewest_clips=3),  # one may be revised by chance
]


def delay(evidence: Evidence) -> Iterator[Finding]:
    """The median word shows later than in the snapshots."""
    allowed = evidence.rules.delay_rise
    if allowed is None or not evidence.live:
        return
    by_clock = any(change.by_clock for change in evidence.live.values())
    for measure in _MEASURES:
        of_every_clip = {clip: measure.later_by(change) for clip, change in evidence.live.items()}
        later_by = {clip: seconds for clip, seconds in of_every_clip.items() if seconds}
        if len(later_by) < measure.fewest_clips or median_low(_pooled(later_by)) <= allowed + ROUNDING:
            continue
        if not by_clock or _holds_across_clips(allowed, later_by.values(), evidence):
            yield _later(measure.subject, later_by, allowed)
            return


def taken_back(evidence: Evidence) -> Iterator[Finding]:
    """More words are shown and then withdrawn, and not by chance."""
    allowed = evidence.rules.taken_back_rise
    if allowed is None or not evidence.live:
        return
    changes = evidence.live
    before = sum(len(change.old.taken_back) for change in changes.values())
    now = sum(len(change.new.taken_back) for change in changes.values())
    words = sum(len(change.new.words) for change in changes.values())
    if now - before <= allowed * words:
        return
    # A model that revises a lot does so differently after any nudge. Either many clips agree, or the rise is large.
    by_clip = chance_of_rise(change.more_taken_back for change in changes.values())
    if by_clip <= evidence.level or chance_of_lead(made=now, repaired=before) <= evidence.level:
        yield Finding(
            Rule.TAKEN_BACK_RISE,
            "more words are taken back",
            measured=f"{now:,} against {before:,}, in transcripts of {plural(words, 'word')}",
            allowed=f"a rise of {percent(allowed)} of those words",
            clips=tuple(clip for clip, change in changes.items() if change.more_taken_back > 0),
        )


def _holds_across_clips(allowed: float, later_by: Collection[list[float]], evidence: Evidence) -> bool:
    """Whether every clip is clearly later, or more of them than chance explains. One hiccup delays only a few."""
    medians = [median(seconds) for seconds in later_by]
    later = sum(seconds > allowed / 2 for seconds in medians)
    earlier = sum(seconds < -allowed / 2 for seconds in medians)
    return later == len(medians) or chance_of_lead(made=later, repaired=earlier) <= evidence.level


def _later(subject: str, later_by: dict[str, list[float]], allowed: float) -> Finding:
    """The finding, with the range that holds all but the earliest and the latest tenth."""
    ordered = sorted(_pooled(later_by))
    middle = median_low(ordered)
    tenth = len(ordered) // 10
    low, high = f"{ordered[tenth]:z.1f}", f"{ordered[-1 - tenth]:z.1f}"
    spread = "" if low == high else f" ({low} to {high} s)"
    return Finding(
        Rule.DELAY_RISE,
        f"{subject} come {round(middle, 2):g} s later{spread}",
        measured=f"{middle:+.2f} s",
        allowed=f"{allowed:g} s",
        clips=tuple(clip for clip, seconds in later_by.items() if max(seconds) > 0),
    )


def _pooled(later_by: dict[str, list[float]]) -> list[float]:
    return [seconds for of_clip in later_by.values() for seconds in of_clip]
