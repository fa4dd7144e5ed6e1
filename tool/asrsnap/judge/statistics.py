"""Telling a change in error rate from chance. The unit is a clip, or a passage of a long one."""

import math
from collections import Counter
from collections.abc import Iterable

SEED = 0
_RESAMPLES = 2000
_MOST_EXACT = 200  # changed units; past this the normal curve is as good
_MOST_RESAMPLED = 2000  # units


def chance_of_rise(differences: Iterable[int]) -> float:
    """One-sided paired permutation test: how often a sum this high comes up if each sign is a coin toss."""
    changed = [difference for difference in differences if difference]
    observed, sizes = sum(changed), Counter(map(abs, changed))
    if not changed:
        return 1.0
    if len(changed) > _MOST_EXACT:
        return math.erfc(observed / math.sqrt(2 * sum(difference**2 for difference in changed))) / 2
    import numpy as np

    # The distribution of the sum of whichever sizes come up positive, built one unit at a time.
    chances = np.ones(1)
    for size in sorted(sizes.elements()):
        chances = (np.pad(chances, (0, size)) + np.pad(chances, (size, 0))) / 2
    return float(chances[sum(difference for difference in changed if difference > 0) :].sum())


def interval(units: Counter[tuple[int, int]]) -> tuple[float, float] | None:
    """A 95% interval for the change in error rate, by a seeded bootstrap over (errors added, tokens)."""
    size, tokens = units.total(), sum(length * many for (_, length), many in units.items())
    if size < 2 or not tokens:
        return None
    if not any(added for added, _ in units):
        return 0.0, 0.0
    if size > _MOST_RESAMPLED:
        rise = sum(added * many for (added, _), many in units.items()) / tokens
        spread = math.sqrt(sum((added - rise * length) ** 2 * many for (added, length), many in units.items())) / tokens
        return rise - 1.96 * spread, rise + 1.96 * spread
    import numpy as np

    kinds = sorted(units)
    draws = np.random.default_rng(SEED).multinomial(size, [units[kind] / size for kind in kinds], _RESAMPLES)
    added, lengths = (draws @ np.array(kinds)).T
    low, high = np.quantile(added / np.maximum(lengths, 1), [0.025, 0.975])
    return float(low), float(high)
