"""Exact one-sided tests of whether timings rose. They use ranks, so that one stall decides nothing."""

import math
from collections.abc import Sequence

from asrsnap.judge.statistics import chance_of_rise


def signed_rank(gaps: Sequence[float]) -> float:
    """Wilcoxon's test: the chance that paired differences would lean upward this much if nothing had changed."""
    by_size = sorted((gap for gap in gaps if gap), key=abs)
    return chance_of_rise(rank if gap > 0 else -rank for rank, gap in enumerate(by_size, 1))


def rank_sum(new: Sequence[float], old: Sequence[float]) -> float:
    """Mann and Whitney's test: the chance that the new values would stand this high among the old ones.

    A tie counts against a rise.
    """
    pairs_against = sum(new_value <= old_value for new_value in new for old_value in old)
    return sum(_orderings(len(new), len(old), most=pairs_against)) / math.comb(len(new) + len(old), len(new))


def smallest_chance(new: Sequence[float], old: Sequence[float]) -> float:
    """What `rank_sum` gives when every new value is above every old one."""
    return 1 / math.comb(len(new) + len(old), len(new))


def _orderings(new_count: int, old_count: int, *, most: int) -> list[int]:
    """How many orderings of the values have 0, 1, ... `most` pairs against a rise.

    These are the coefficients of a Gaussian binomial: the product of (1 - q^(old_count + i)) / (1 - q^i).
    """
    counts = [1] + [0] * most
    for step in range(1, new_count + 1):
        for power in range(most, old_count + step - 1, -1):  # multiply
            counts[power] -= counts[power - old_count - step]
        for power in range(step, most + 1):  # divide
            counts[power] += counts[power - step]
    return counts
