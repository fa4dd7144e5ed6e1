"""Deciding from repeated measurements whether a model got slower or larger."""

import math
from collections.abc import Mapping, Sequence
from statistics import median

from asrsnap.errors import AsrsnapError
from asrsnap.judge.statistics import chance_of_rise
from asrsnap.records.bench import FigureResult, scale_of
from asrsnap.wording import quoted, suggestion

Figures = Mapping[str, Sequence[float]]  # each figure's repeats
SIGNIFICANCE = 0.01


def judge_figures(
    now: Figures, baseline: Figures, *, allowed: float, limits: Mapping[str, float], paired: bool = False
) -> list[FigureResult]:
    """`paired` says that the repeats of both were taken in turns."""
    for name in limits.keys() - now.keys():
        raise AsrsnapError(f"params.yaml, bench.limits: {quoted(name)} was not measured. {suggestion(name, now)}")
    return [_judge(name, values, baseline.get(name), allowed, limits.get(name), paired) for name, values in now.items()]


def _judge(
    name: str, now: Sequence[float], baseline: Sequence[float] | None, allowed: float, limit: float | None, paired: bool
) -> FigureResult:
    scale, value = scale_of(name), median(now)
    sign = -1 if scale.higher_is_better else 1
    failure = f"past its limit of {limit:g}" if limit is not None and sign * value > sign * limit else ""
    if not baseline:
        return FigureResult(name, value, failure=failure)
    costs, usual = ([sign * math.log(max(one, 1e-9)) for one in side] for side in (now, baseline))
    if paired and len(costs) == len(usual):
        gaps = [cost - other for cost, other in zip(costs, usual, strict=True)]
        worse_by, p_value = math.expm1(median(gaps)), _signed_rank(gaps)
    else:
        worse_by, p_value = math.expm1(median(costs) - median(usual)), _rank_sum(costs, usual)
    # Load time and memory come once from each process, so there are too few for the usual level: then every
    # new value must be worse than every old one.
    level = max(SIGNIFICANCE, 1 / math.comb(len(costs) + len(usual), len(costs)))
    real = (_rank_sum(costs, usual) if len(costs) < 7 else p_value) <= level + 1e-12
    if worse_by > allowed and real and abs(value - median(baseline)) > scale.noise:
        failure = failure or f"over the {allowed:.0%} allowed"
    return FigureResult(name, value, median(baseline), worse_by, p_value, failure)


def _signed_rank(gaps: Sequence[float]) -> float:
    """Wilcoxon's test, one-sided and exact."""
    ordered = sorted(filter(None, gaps), key=abs)
    return chance_of_rise(rank if gap > 0 else -rank for rank, gap in enumerate(ordered, 1))


def _rank_sum(costs: Sequence[float], usual: Sequence[float]) -> float:
    """Mann and Whitney's test, one-sided and exact. A tie counts against a difference."""
    size, other = len(costs), len(usual)
    losses = sum(cost <= one for cost in costs for one in usual)
    # The orderings with each number of losses are the coefficients of a Gaussian binomial.
    ways = [1] + [0] * losses
    for step in range(1, size + 1):
        for at in range(losses, other + step - 1, -1):
            ways[at] -= ways[at - other - step]
        for at in range(step, losses + 1):
            ways[at] += ways[at - step]
    return sum(ways) / math.comb(size + other, size)
