"""Geometry for the HTML report's line charts. The template draws it as SVG."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from asrsnap.judge.comparison import ModelResult

_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 610, 14, 190  # in a 640 by 224 picture
_NOISE = re.compile(r"condition=(.+?)-snr(-?[\d.]+)")


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    title: str


@dataclass(frozen=True)
class LineChart:
    title: str
    lines: dict[str, list[Point]]
    x_ticks: list[Point]
    y_ticks: list[Point]


def line_chart(
    title: str, labels: Sequence[str], series: Mapping[str, Sequence[float | None]], shown: Callable[[float], str]
) -> LineChart:
    highest = max((value for values in series.values() for value in values if value), default=1.0)
    power = 10 ** math.floor(math.log10(highest / 4))
    step = next(size * power for size in (1, 2, 2.5, 5, 10) if 4 * size * power >= highest)

    def point(at: float, value: float, text: str) -> Point:
        x = _LEFT + (_RIGHT - _LEFT) * (at + 0.5) / len(labels)
        return Point(round(x, 1), round(_BOTTOM - (_BOTTOM - _TOP) * value / (4 * step), 1), text)

    return LineChart(
        title,
        {
            name: [point(at, v, f"{name}, {labels[at]}: {shown(v)}") for at, v in enumerate(values) if v is not None]
            for name, values in series.items()
        },
        [point(at, 0, label) for at, label in enumerate(labels)][:: math.ceil(len(labels) / 8)],
        [point(0, step * at, shown(step * at)) for at in range(5)],
    )


def noise_charts(model: ModelResult, shown: Callable[[float], str]) -> list[LineChart]:
    """Error rate against signal-to-noise ratio, for each kind of noise that `asrsnap augment` has labelled."""
    kinds: dict[str, dict[float, str]] = {}
    for name, result in model.sets.items():
        if (found := _NOISE.fullmatch(name)) and result.now.tokens:
            kinds.setdefault(found[1], {})[float(found[2])] = name
    charts = []
    for kind, by_level in kinds.items():
        levels = sorted(by_level, reverse=True)
        sets = [model.sets[by_level[level]] for level in levels]
        series = {"before": [one.old.rate for one in sets], "after": [one.now.rate for one in sets]}
        title = f"Error rate as the noise grows: {kind} (signal-to-noise ratio)"
        charts.append(line_chart(title, [f"{level:g} dB" for level in levels], series, shown))
    return charts
