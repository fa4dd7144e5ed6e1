"""Measures of a live transcript's timeline, alone and against the snapshot's. docs/live.md explains each."""

from bisect import bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import NamedTuple

from asrsnap.records.transcript import Timeline
from asrsnap.scoring.align import matches
from asrsnap.scoring.normalizer import Normalizer

ROUNDING = 0.0051  # snapshots hold hundredths of a second
_NOTICEABLE_SECONDS = 0.1
_FEWEST_FOR_A_STALL = 2  # words
_FEWEST_FOR_A_TREND = 6
_STRETCH = 12  # words


class Wait(NamedTuple):
    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start


class Trend(NamedTuple):
    """How much later than in the snapshot the words come, early in a clip and further on."""

    early: float
    late: float

    @property
    def growth(self) -> float:
        """A clip that starts ahead of its snapshot and ends level has not fallen behind."""
        return self.late - max(0.0, self.early)


class _Times(NamedTuple):
    """When the first guess at a word showed, and when the word showed for good, on each side."""

    old_guess: float
    new_guess: float
    old_shown: float
    new_shown: float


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
        return [word.new_shown - word.old_shown for word in self._times]

    @cached_property
    def guesses_later_by(self) -> list[float]:
        """For each word, how many seconds later the first guess at it showed."""
        return [word.new_guess - word.old_guess for word in self._times]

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
        """The longest time in which nothing new showed, from when the snapshot's text went on until this one did."""
        changes = sorted({0.0, *(word.shown for word in self.new.words), *(word.shown for word in self.new.taken_back)})
        overdue: dict[float, list[float]] = defaultdict(list)  # by the end of a lull, when its words were due
        for word in self._times:
            next_change = bisect_right(changes, word.old_shown)
            if next_change < len(changes) and changes[next_change] <= word.new_shown:
                overdue[changes[next_change]].append(word.old_shown)
        # One word may be corrected late, and a lull that ends with no further words was a pause in the speech.
        fewest = min(_FEWEST_FOR_A_STALL, len(self._times))
        growths = {word.new_guess for word in self._times}
        stalls = [Wait(min(due), end) for end, due in overdue.items() if len(due) >= fewest and end in growths]
        return max(stalls, key=lambda wait: wait.seconds, default=Wait(0.0, 0.0))

    def trend(self) -> Trend:
        """The clip's first third against its last."""
        if len(self._lags) < _FEWEST_FOR_A_TREND:
            return Trend(0.0, 0.0)
        third = len(self._lags) // 3
        return Trend(early=median(self._lags[:third]), late=median(self._lags[-third:]))

    def worst_stretch(self) -> Trend:
        """The clip's first third against the dozen words in a row that are latest, which a third would hide."""
        starts = range(len(self._lags) - _STRETCH + 1)
        latest = max((median(self._lags[start : start + _STRETCH]) for start in starts), default=0.0)
        return Trend(early=self.trend().early, late=latest)

    @cached_property
    def _lags(self) -> list[float]:
        """A word counts as late only as far as both of its times are.

        A correction moves the one, and a word more or less earlier in the text moves the other.
        """
        could_be_later = [word for word in self._times if word.old_shown < self.old.duration]
        return [min(word.new_guess - word.old_guess, word.new_shown - word.old_shown) for word in could_be_later]

    @cached_property
    def places(self) -> dict[int, int]:
        old, new = ([word.text for word in timeline.words] for timeline in (self.old, self.new))
        return shared_words(old, new, self.normalizer)

    @cached_property
    def _times(self) -> list[_Times]:
        old_guesses, new_guesses = _first_guesses(self.old), _first_guesses(self.new)
        return [
            _Times(
                old_guess=old_guesses[then],
                new_guess=new_guesses[now],
                old_shown=self.old.words[then].shown,
                new_shown=self.new.words[now].shown,
            )
            for then, now in self.places.items()
        ]


def shared_words(old: list[str], new: list[str], normalizer: Normalizer) -> dict[int, int]:
    """For each old word that is among the new ones too, however it is written, its place there."""
    if old == new:
        return {place: place for place in range(len(old))}
    then, now = (["".join(normalizer.tokens(word)) for word in words] for words in (old, new))
    return matches(then, now)


def _first_guesses(timeline: Timeline) -> list[float]:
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
    return [min(seconds, word.shown) for seconds, word in zip(times, timeline.words, strict=False)]


def delays(timeline: Timeline) -> list[float]:
    """How long after it was spoken each word showed for good, supposing that the words fill the audio evenly.

    Few live models give word times, so this stands in for them, as it does in "average lagging".
    """
    count = len(timeline.words)
    return [word.shown - timeline.duration * number / count for number, word in enumerate(timeline.words, 1)]
