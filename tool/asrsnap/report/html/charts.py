"""Geometry for the pages' line charts, which a template draws as SVG."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from asrsnap.judge.results import ModelResult, SetResult
from asrsnap.wording import percent

_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 430, 12, 150  # in a picture of 440 by 180
_STEPS = 4  # up the vertical axis
_MOST_LABELS = 6  # along the horizontal one
_NOISE = re.compile(r"condition=(?P<kind>.+?)-snr(?P<decibels>-?\d+(?:\.\d+)?)")  # as `asrsnap augment` labels it


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    title: str


@dataclass(frozen=True)
class LineChart:
    title: str
    lines: dict[str, list[Point]]  # of two, the old side's comes first
    x_ticks: list[Point]
    y_ticks: list[Point]


def line_chart(
    *, title: str, labels: Sequence[str], lines: Mapping[str, Sequence[float | None]], shown: Callable[[float], str]
) -> LineChart:
    """Each line has a value, or None, for each label. `shown` writes a value."""
    highest = max((value for values in lines.values() for value in values if value), default=1.0)
    step = _round_step(highest / _STEPS)

    def point(at: int, value: float, text: str) -> Point:
        x = _LEFT + (_RIGHT - _LEFT) * (at + 0.5) / len(labels)
        y = _BOTTOM - (_BOTTOM - _TOP) * value / (_STEPS * step)
        return Point(round(x, 1), round(y, 1), text)

    def points(name: str) -> list[Point]:
        known = [(at, value) for at, value in enumerate(lines[name]) if value is not None]
        return [point(at, value, f"{name}, {labels[at]}: {shown(value)}") for at, value in known]

    every = math.ceil(len(labels) / _MOST_LABELS)
    return LineChart(
        title=title,
        lines={name: points(name) for name in lines},
        x_ticks=[point(at, 0, label) for at, label in enumerate(labels)][::every],
        y_ticks=[point(0, step * at, shown(step * at)) for at in range(_STEPS + 1)],
    )


def _round_step(least: float) -> float:
    """The smallest round number that is at least this."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(size * power for size in (1, 2, 2.5, 5, 10) if size * power >= least)


def noise_charts(model: ModelResult, old_label: str, new_label: str) -> list[LineChart]:
    """Error rate against signal-to-noise ratio, for each kind of noise that comes at two levels or more."""
    slices_by_kind: dict[str, dict[float, SetResult]] = {}
    for name, result in model.sets.items():
        found = _NOISE.fullmatch(name)
        if found and result.now.tokens:
            slices_by_kind.setdefault(found["kind"], {})[float(found["decibels"])] = result
    charts = []
    for kind, by_level in slices_by_kind.items():
        levels = sorted(by_level, reverse=True)
        if len(levels) > 1:
            old_rates = [by_level[level].old.rate for level in levels]
            new_rates = [by_level[level].now.rate for level in levels]
            chart = line_chart(
                title=f"Error rate in {kind} noise, by signal-to-noise ratio",
                labels=[f"{level:g} dB" for level in levels],
                lines={old_label: old_rates, new_label: new_rates},
                shown=percent,
            )
            charts.append(chart)
    return charts
