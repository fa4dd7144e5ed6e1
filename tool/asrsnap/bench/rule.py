"""Whether a figure got worse, did not, or cannot be told from the machine's noise."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import median, quantiles

from asrsnap.errors import AsrsnapError
from asrsnap.judge.statistics import chance_of_rise
from asrsnap.records.bench import FigureResult, scale_of
from asrsnap.wording import quoted, suggestion

Figures = Mapping[str, Sequence[float]]  # each figure's repeats

_CHANCE_TO_FAIL = 0.01  # at most, that an unchanged model would look this much worse
_CHANCE_TO_PASS = 0.05  # at most, that a model which is `_MARGIN` past its allowance would look this good
_MARGIN = 0.1
_FEWEST_REPEATS = 7  # with fewer, the paired test can never reach _CHANCE_TO_FAIL
_UNKNOWN_DRIFT = 2.0
_ROUNDING = 1e-12
_NEARLY_ZERO = 1e-9  # stands for 0, which has no logarithm


def machine_drift(now: Sequence[float], then: Sequence[float]) -> float:
    """The factor by which the machine alone may have moved a timing, going by the yardstick's times on both days.

    It covers each day's unsteadiness and the gap between the days, since a machine can be steady and still slower
    than it was. A model does not slow down in step with the yardstick, so the factor is squared, and only ever
    withholds a verdict: no timing is corrected by it. A baseline with no yardstick says nothing of its day.

    >>> round(machine_drift([1.1, 1.1, 1.1], [1.0, 1.0, 1.0]), 2)
    1.21
    """
    if min(len(now), len(then)) < 2:
        return _UNKNOWN_DRIFT
    quartiles = [*quantiles(now, method="inclusive"), *quantiles(then, method="inclusive")]
    return (max(quartiles) / max(min(quartiles), _NEARLY_ZERO)) ** 2


def judge_figures(
    now: Figures, old: Figures, *, allowed: float, limits: Mapping[str, float], drift: float | None
) -> list[FigureResult]:
    """A verdict on each figure. `drift` is `machine_drift`, or None if the two sides were timed in turns."""
    unmeasured = [name for name in limits if name not in now]
    if unmeasured:
        hint = suggestion(unmeasured[0], now)
        raise AsrsnapError(f"params.yaml, bench.limits: {quoted(unmeasured[0])} was not measured. {hint}")
    results = []
    for name, repeats in now.items():
        result = FigureResult(name, median(repeats))
        if old.get(name):
            result = _compared(name, repeats, old[name], allowed=allowed, drift=drift)
        results.append(replace(result, failure=limit_failure(result, limits) or result.failure))
    return results


def limit_failure(figure: FigureResult, limits: Mapping[str, float]) -> str:
    """Why a figure fails its absolute limit, or nothing if it does not."""
    limit = limits.get(figure.name)
    if limit is None:
        return ""
    is_past = figure.now < limit if scale_of(figure.name).higher_is_better else figure.now > limit
    return f"past its limit of {limit:g}" if is_past else ""


def _compared(
    name: str, new: Sequence[float], old: Sequence[float], *, allowed: float, drift: float | None
) -> FigureResult:
    """A figure fails if it is worse even at best, and passes if it is no worse even at worst.

    Both need evidence: a noisy machine hides a slower model as easily as it makes one up. Memory does not drift.
    """
    scale = scale_of(name)
    sign = -1 if scale.higher_is_better else 1
    # Logarithms, turned so that higher is worse. A difference of costs is then a ratio of values.
    new_costs, old_costs = ([sign * math.log(max(value, _NEARLY_ZERO)) for value in side] for side in (new, old))
    is_paired = drift is None and len(new) == len(old)
    rise = median(_gaps(new_costs, old_costs)) if is_paired else median(new_costs) - median(old_costs)
    doubt = math.log(drift) if drift and scale.is_timed else 0.0

    def is_large(shift: float) -> bool:
        is_past_noise = abs(median(new) * math.exp(sign * shift) - median(old)) > scale.noise
        return is_past_noise and math.expm1(rise + shift) > allowed

    test = signed_rank if is_paired else rank_sum
    at_best = [cost - doubt for cost in new_costs]
    if min(len(new), len(old)) < _FEWEST_REPEATS:
        # Load time and memory come once from each process. Every new value must be worse than every old one.
        is_surely_worse, is_surely_within = min(at_best) > max(old_costs), True
    else:
        is_surely_worse = test(at_best, old_costs) <= _CHANCE_TO_FAIL + _ROUNDING
        past_margin = [cost + math.log1p(allowed + _MARGIN) - doubt for cost in old_costs]
        is_within_noise = max(new) * math.exp(doubt) - min(old) < scale.noise
        is_surely_within = is_within_noise or test(past_margin, new_costs) <= _CHANCE_TO_PASS
    fails = is_large(-doubt) and is_surely_worse
    passes = not is_large(doubt) and is_surely_within
    return FigureResult(
        name=name,
        now=median(new),
        baseline=median(old),
        worse_by=math.expm1(rise),
        p_value=test(new_costs, old_costs),
        failure=f"over the {allowed:.0%} allowed" if fails else "",
        is_unproven=scale.is_timed and not fails and not passes,
    )


def _gaps(new: Sequence[float], old: Sequence[float]) -> list[float]:
    return [new_value - old_value for new_value, old_value in zip(new, old, strict=True)]


def signed_rank(new: Sequence[float], old: Sequence[float]) -> float:
    """Wilcoxon's test: the chance that paired values would lean upward this much if nothing had changed."""
    by_size = sorted(filter(None, _gaps(new, old)), key=abs)
    return chance_of_rise(rank if gap > 0 else -rank for rank, gap in enumerate(by_size, 1))


def rank_sum(new: Sequence[float], old: Sequence[float]) -> float:
    """Mann and Whitney's test: the chance that the new values would stand this high among the old ones.

    A tie counts against a rise. The number of orderings with 0, 1, 2 ... pairs against a rise are the coefficients
    of a Gaussian binomial: the product of (1 - q^(len(old) + i)) / (1 - q^i). SciPy's test is not used,
    since in 1.13 it keeps a table for every smaller pair of samples, which grows steeply with the repeats.
    """
    pairs_against = sum(new_value <= old_value for new_value in new for old_value in old)
    orderings = [1] + [0] * pairs_against
    for step in range(1, len(new) + 1):
        for power in range(pairs_against, len(old) + step - 1, -1):  # multiply
            orderings[power] -= orderings[power - len(old) - step]
        for power in range(step, pairs_against + 1):  # divide
            orderings[power] += orderings[power - step]
    return sum(orderings) / math.comb(len(new) + len(old), len(new))
