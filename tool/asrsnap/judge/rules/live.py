"""Rules for a server's replies and for a live model: for one clip, for a set, and its absolute limits."""

from collections.abc import Callable, Collection, Iterator, Sequence
from operator import attrgetter
from statistics import median, median_low
from typing import NamedTuple

from asrsnap.judge.live import ROUNDING, LiveChange, delays
from asrsnap.judge.pair import Pair
from asrsnap.judge.results import Finding, Side
from asrsnap.judge.rules.registry import Amount, Evidence, clip_rule, limit, set_rule
from asrsnap.judge.statistics import chance_of_lead, chance_of_rise
from asrsnap.records.transcript import Timeline
from asrsnap.wording import percent, plural

# One clip is a single measurement, so times taken by the clock get this many seconds on top of each setting.
CLOCK_ALLOWANCE = 0.25
_ONE_STRETCH = 2.5  # times `falls_behind`, since a few words vary more than a third of a clip does


@clip_rule("the server's reply needs a new repair")
def repairs(pair: Pair) -> Iterator[Finding]:
    """asrsnap has repaired the reply, but the server's other clients may not. Noise never causes this."""
    if pair.old.repairs is None:
        return
    for repair in pair.new.repairs or ():
        if repair not in pair.old.repairs:
            yield Finding(f"the server's reply needs a new repair: {repair}")


@clip_rule("live timings are gone", always=True)
def live(pair: Pair) -> Iterator[Finding]:
    """The model has stopped being live, or has become so."""
    if pair.old.live and not pair.new.live:
        yield Finding()
    elif pair.new.live and not pair.old.live:
        yield Finding("live timings are new", good_news=True)


@clip_rule("the text stalls")
def stall(pair: Pair, longest: Amount = 1.0) -> Iterator[Finding]:
    """Nothing new showed for a while, though the snapshot's text went on."""
    if not pair.live:
        return
    wait = pair.live.longest_stall()
    allowed = _allowed(longest, pair.live)
    if wait.seconds > allowed + ROUNDING:
        measured = f"{wait.seconds:.1f} s, from {wait.start:.1f} s on"
        yield Finding(measured=measured, allowed=f"{allowed:g} s")


@clip_rule("the text falls further behind as it goes")
def falls_behind(pair: Pair, most: Amount = 0.4) -> Iterator[Finding]:
    """The words come later and later as the clip goes on, or a stretch of them comes much later than the rest."""
    if not pair.live:
        return
    trends = [("in the last", pair.live.trend(), most), ("further on", pair.live.worst_stretch(), _ONE_STRETCH * most)]
    for where, trend, seconds in trends:
        allowed = _allowed(seconds, pair.live)
        if trend.growth > allowed + ROUNDING:
            measured = f"{trend.early:+.1f} s in the first third and {trend.late:+.1f} s {where}"
            yield Finding(measured=measured, allowed=f"a growth of {allowed:g} s")
            return


def _allowed(seconds: float, change: LiveChange) -> float:
    return seconds + CLOCK_ALLOWANCE if change.by_clock else seconds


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


@set_rule("words come later", excusable=True)
def delay_rise(evidence: Evidence, allowed: Amount = 0.25) -> Iterator[Finding]:
    """The median word shows later than in the snapshots."""
    changes = _live_changes(evidence)
    by_clock = any(change.by_clock for change in changes.values())
    for measure in _MEASURES:
        of_every_clip = {clip: measure.later_by(change) for clip, change in changes.items()}
        later_by = {clip: seconds for clip, seconds in of_every_clip.items() if seconds}
        if len(later_by) < measure.fewest_clips or median_low(_pooled(later_by)) <= allowed + ROUNDING:
            continue
        if not by_clock or _holds_across_clips(allowed, later_by.values(), evidence):
            yield _later(measure.subject, later_by, allowed)
            return


@set_rule("more words are taken back", excusable=True)
def taken_back_rise(evidence: Evidence, allowed: Amount = 0.1) -> Iterator[Finding]:
    """More words are shown and then withdrawn, and not by chance."""
    changes = _live_changes(evidence)
    before = sum(len(change.old.taken_back) for change in changes.values())
    now = sum(len(change.new.taken_back) for change in changes.values())
    words = sum(len(change.new.words) for change in changes.values())
    if now - before <= allowed * words:
        return
    # A model that revises a lot does so differently after any nudge. Either many clips agree, or the rise is large.
    by_clip = chance_of_rise(change.more_taken_back for change in changes.values())
    if by_clip <= evidence.level or chance_of_lead(made=now, repaired=before) <= evidence.level:
        yield Finding(
            measured=f"{now:,} against {before:,}, in transcripts of {plural(words, 'word')}",
            allowed=f"a rise of {percent(allowed)} of those words",
            clips=tuple(clip for clip, change in changes.items() if change.more_taken_back > 0),
        )


def _live_changes(evidence: Evidence) -> dict[str, LiveChange]:
    """By id, the timelines of the clips that were made live on both sides."""
    return {clip.id: clip.live for clip in evidence.paired if clip.live}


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
        f"{subject} come {round(middle, 2):g} s later{spread}",
        measured=f"{middle:+.2f} s",
        allowed=f"{allowed:g} s",
        clips=tuple(clip for clip, seconds in later_by.items() if max(seconds) > 0),
    )


def _pooled(later_by: dict[str, list[float]]) -> list[float]:
    return [seconds for of_clip in later_by.values() for seconds in of_clip]


@limit("the time to the first word is over its limit")
def max_first_word(sides: Sequence[Side], most: Amount) -> Iterator[Finding]:
    yield from _median_at_most([one.first_word for one in _timelines(sides) if one.first_word is not None], most)


@limit("the delay is over its limit")
def max_delay(sides: Sequence[Side], most: Amount) -> Iterator[Finding]:
    yield from _median_at_most([delay for timeline in _timelines(sides) for delay in delays(timeline)], most)


def _timelines(sides: Sequence[Side]) -> list[Timeline]:
    return [side.transcript.live for side in sides if side.transcript.live]


def _median_at_most(seconds: list[float], most: float) -> Iterator[Finding]:
    if not seconds or median(seconds) > most + ROUNDING:
        measured = f"{median(seconds):.2f} s" if seconds else "no live words to measure"
        yield Finding(measured=measured, allowed=f"{most:g} s")
