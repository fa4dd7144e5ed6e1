"""Telling a change from chance. What is counted is a clip, or a passage of a long one."""

import math
from collections import Counter
from collections.abc import Iterable
from operator import add
from typing import NamedTuple

from asrsnap.wording import plural

CHANCE = 0.05  # a lead that is likelier than this may be luck

_SEED = 0
_RESAMPLES = 2000
_MOST_EXACT = 200  # changed passages; past this the normal curve is as good
_MOST_RESAMPLED = 2000  # passages
_MOST_CLIPS_ADVISED = 100_000
_DEVIATIONS = 1.96  # on each side of a 95% interval


class Passage(NamedTuple):
    errors: int  # of one transcript; or, of a change, those that it added
    tokens: int  # of the reference


class Interval(NamedTuple):
    low: float
    high: float


def chance_of_rise(differences: Iterable[int]) -> float:
    """How often these differences would add up to as much if each one's sign were a coin toss.

    This is a one-sided paired permutation test.
    """
    changed = [difference for difference in differences if difference]
    if len(changed) > _MOST_EXACT:
        deviation = math.sqrt(sum(difference**2 for difference in changed))
        return math.erfc(sum(changed) / deviation / math.sqrt(2)) / 2
    # How many of the tosses give each sum of the sizes that come up positive, built one difference at a time.
    ways = [1]
    for size in sorted(map(abs, changed)):
        gap = [0] * size
        ways = list(map(add, ways + gap, gap + ways))
    risen = sum(difference for difference in changed if difference > 0)
    return sum(ways[risen:]) / sum(ways)


def chance_of_lead(*, made: int, repaired: int) -> float:
    """How often a fault would be made this much oftener than repaired, if the two were equally likely."""
    return chance_of_rise([1] * made + [-1] * repaired)


def chance_of_count(count: int, *, expected: float) -> float:
    """How often rare, independent events come at least this many times, by the Poisson distribution."""
    chances_of_fewer = (math.exp(k * math.log(expected) - expected - math.lgamma(k + 1)) for k in range(count))
    return max(0.0, 1 - sum(chances_of_fewer))


def interval(passages: Counter[Passage]) -> Interval | None:
    """A 95% interval for the error rate, or for its change. There is none for a single passage."""
    tokens = sum(passage.tokens * count for passage, count in passages.items())
    if passages.total() < 2 or not tokens:
        return None
    if not any(passage.errors for passage in passages):
        return Interval(0.0, 0.0)
    if passages.total() > _MOST_RESAMPLED:
        return _normal_interval(passages, tokens)
    return _bootstrap_interval(passages)


def clips_to_narrow(clips: int, *, reach: float, to: float) -> float:
    """How many clips would cut an interval's reach down this far. It narrows with the root of their number."""
    return clips * (reach / to) ** 2 if to > 0 else math.inf


def more_clips(needed: float, *, clips: int) -> str:
    """Such as "about 1,200 more clips", for a sentence that says what would settle a question."""
    if needed > _MOST_CLIPS_ADVISED:
        return "no practical number of clips"
    more = max(1, math.ceil(needed) - clips)
    return f"about {plural(int(float(f'{more:.2g}')), 'more clip')}"


def _normal_interval(passages: Counter[Passage], tokens: int) -> Interval:
    rise = sum(passage.errors * count for passage, count in passages.items()) / tokens
    squares = sum((passage.errors - rise * passage.tokens) ** 2 * count for passage, count in passages.items())
    reach = _DEVIATIONS * math.sqrt(squares) / tokens
    return Interval(rise - reach, rise + reach)


def _bootstrap_interval(passages: Counter[Passage]) -> Interval:
    import numpy as np  # slow to import, and most gates never get here

    kinds = sorted(passages)
    size = passages.total()
    draws = np.random.default_rng(_SEED).multinomial(size, [passages[kind] / size for kind in kinds], _RESAMPLES)
    errors, tokens = (draws @ np.array(kinds)).T
    low, high = np.quantile(errors / np.maximum(tokens, 1), [0.025, 0.975])
    return Interval(float(low), float(high))
