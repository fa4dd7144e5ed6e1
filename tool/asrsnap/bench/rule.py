"""Deciding from repeated measurements whether a model got slower or larger."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import median
from typing import NamedTuple

from asrsnap.bench.rank_tests import rank_sum, signed_rank, smallest_chance
from asrsnap.errors import AsrsnapError
from asrsnap.records.bench import FigureResult, Scale, scale_of
from asrsnap.wording import quoted, suggestion

Figures = Mapping[str, Sequence[float]]  # each figure's repeats

SIGNIFICANCE = 0.01
_FEWEST_PAIRS = 7  # with fewer, the paired test can never reach SIGNIFICANCE
_ROUNDING = 1e-12
_NEARLY_ZERO = 1e-9  # stands for 0, which has no logarithm


class _Change(NamedTuple):
    worse_by: float
    p_value: float
    is_beyond_chance: bool


def judge_figures(
    now: Figures, baseline: Figures, *, allowed: float, limits: Mapping[str, float], paired: bool = False
) -> list[FigureResult]:
    """A verdict on each figure. `paired` says that the repeats of both sides were taken in turns."""
    unmeasured = [name for name in limits if name not in now]
    if unmeasured:
        hint = suggestion(unmeasured[0], now)
        raise AsrsnapError(f"params.yaml, bench.limits: {quoted(unmeasured[0])} was not measured. {hint}")
    results = []
    for name, repeats in now.items():
        result = FigureResult(name, median(repeats))
        if baseline.get(name):
            result = _compared(name, repeats, baseline[name], allowed=allowed, paired=paired)
        results.append(replace(result, failure=limit_failure(result, limits) or result.failure))
    return results


def limit_failure(figure: FigureResult, limits: Mapping[str, float]) -> str:
    """Why a figure fails its absolute limit, or nothing if it does not."""
    limit = limits.get(figure.name)
    if limit is None:
        return ""
    is_past = figure.now < limit if scale_of(figure.name).higher_is_better else figure.now > limit
    return f"past its limit of {limit:g}" if is_past else ""


def _compared(name: str, new: Sequence[float], old: Sequence[float], *, allowed: float, paired: bool) -> FigureResult:
    scale = scale_of(name)
    change = _change(_costs(new, scale), _costs(old, scale), paired=paired)
    is_large = change.worse_by > allowed and abs(median(new) - median(old)) > scale.noise
    return FigureResult(
        name=name,
        now=median(new),
        baseline=median(old),
        worse_by=change.worse_by,
        p_value=change.p_value,
        failure=f"over the {allowed:.0%} allowed" if is_large and change.is_beyond_chance else "",
    )


def _costs(values: Sequence[float], scale: Scale) -> list[float]:
    """The values' logarithms, turned so that higher is worse. A difference of costs is then a ratio of values."""
    sign = -1 if scale.higher_is_better else 1
    return [sign * math.log(max(value, _NEARLY_ZERO)) for value in values]


def _change(new: list[float], old: list[float], *, paired: bool) -> _Change:
    if paired and len(new) == len(old):
        gaps = [new_cost - old_cost for new_cost, old_cost in zip(new, old, strict=True)]
        rise, p_value = median(gaps), signed_rank(gaps)
    else:
        rise, p_value = median(new) - median(old), rank_sum(new, old)
    # Load time and memory come once from each process, which is too few for the usual test and level.
    # Then every new value must be worse than every old one.
    chance = p_value if len(new) >= _FEWEST_PAIRS else rank_sum(new, old)
    level = max(SIGNIFICANCE, smallest_chance(new, old))
    return _Change(math.expm1(rise), p_value, is_beyond_chance=chance <= level + _ROUNDING)
