"""Measures of a live transcript's timeline, alone and against the snapshot's. docs/live.md explains each."""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import NamedTuple

from asrsnap.records.live import Timeline
from asrsnap.scoring.align import matches
from asrsnap.scoring.normalizer import Normalizer

ROUNDING = 0.0051  # snapshots hold hundredths of a second
_NOTICEABLE_SECONDS = 0.1
_FEWEST_FOR_A_TREND = 6  # words


class Wait(NamedTuple):
    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start


class Trend(NamedTuple):
    """How much later than in the snapshot the words come, in the first third of a clip and in the last."""

    early: float
    late: float

    @property
    def growth(self) -> float:
        """A clip that starts ahead of its snapshot and ends level has not fallen behind."""
        return self.late - max(0.0, self.early)


class _Arrival(NamedTuple):
    old: float
    new: float


@dataclass(frozen=True)
class LiveChange:
    """An old and a new timeline of one clip. Times are compared on the words that both transcripts have."""

    old: Timeline
    new: Timeline
    normalizer: Normalizer

    @property
    def by_clock(self) -> bool:
        return self.old.by_clock or self.new.by_clock

    @cached_property
    def later_by(self) -> list[float]:
        """For each word, how many seconds later it showed for good."""
        return [self.new.words[now].shown - self.old.words[then].shown for then, now in self.places.items()]

    @cached_property
    def guesses_later_by(self) -> list[float]:
        """For each word, how many seconds later the first guess at it showed."""
        return [arrival.new - arrival.old for arrival in self._arrivals]

    @property
    def first_word_later_by(self) -> list[float]:
        """How many seconds later the first word first showed; empty unless both sides have one."""
        if self.old.first_word is None or self.new.first_word is None:
            return []
        return [self.new.first_word - self.old.first_word]

    @property
    def more_taken_back(self) -> int:
        return len(self.new.taken_back) - len(self.old.taken_back)

    @property
    def move(self) -> float:
        """How many seconds later the median word shows, or 0 if that is no more than the jitter of a clock."""
        seconds = median(self.later_by) if self.later_by else 0.0
        return seconds if abs(seconds) > _NOTICEABLE_SECONDS + ROUNDING else 0.0

    @property
    def is_noticeable(self) -> bool:
        return bool(self.move or self.more_taken_back)

    def longest_stall(self) -> Wait:
        """The longest time in which nothing new showed, although the snapshot's text had grown further by then."""
        changes = sorted({0.0, *(word.shown for word in self.new.words), *(word.shown for word in self.new.taken_back)})
        waits = [Wait(0.0, 0.0)]
        for arrival in self._arrivals:
            last_change = changes[max(0, bisect_left(changes, arrival.new) - 1)]
            waits.append(Wait(max(arrival.old, last_change), arrival.new))
        return max(waits, key=lambda wait: wait.seconds)

    def trend(self) -> Trend:
        later_by = self.guesses_later_by
        if len(later_by) < _FEWEST_FOR_A_TREND:
            return Trend(0.0, 0.0)
        third = len(later_by) // 3
        return Trend(early=median(later_by[:third]), late=median(later_by[-third:]))

    @cached_property
    def places(self) -> dict[int, int]:
        """For each old word that the new transcript has too, its place there."""
        old, new = ([word.text for word in timeline.words] for timeline in (self.old, self.new))
        if old == new:
            return {place: place for place in range(len(old))}
        return matches(self._normalized(old), self._normalized(new))

    def _normalized(self, words: list[str]) -> list[str]:
        return ["".join(self.normalizer.tokens(word)) for word in words]

    @cached_property
    def _arrivals(self) -> list[_Arrival]:
        old, new = arrivals(self.old), arrivals(self.new)
        return [_Arrival(old[then], new[now]) for then, now in self.places.items()]


def arrivals(timeline: Timeline) -> list[float]:
    """For each word, when the text first grew long enough to have a word in its place, right or wrong.

    A last pass that corrects one early word makes that word very late for good, and leaves these times alone.
    """
    growth: Counter[float] = Counter(word.shown for word in timeline.words)
    for word in timeline.taken_back:
        growth[word.shown] += 1
        growth[word.withdrawn] -= 1
    times: list[float] = []
    length = 0
    for seconds in sorted(growth):
        length += growth[seconds]
        times += [seconds] * (length - len(times))
    return times[: len(timeline.words)]


def delays(timeline: Timeline) -> list[float]:
    """How long after it was spoken each word showed for good, supposing that the words fill the audio evenly.

    Few live models give word times, so this stands in for them, as it does in "average lagging".
    """
    count = len(timeline.words)
    return [word.shown - timeline.duration * number / count for number, word in enumerate(timeline.words, 1)]
