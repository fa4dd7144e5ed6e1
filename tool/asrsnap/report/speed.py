"""The phrases about a speed check that every format shares."""

from typing import NamedTuple

from asrsnap.records.bench import BenchResult, FigureResult, scale_of
from asrsnap.wording import percent

_SAME = 0.005  # a smaller change would be written as 0%


class FigureRow(NamedTuple):
    name: str
    baseline: str
    now: str
    change: str
    failure: str


def outcome(bench: BenchResult) -> str:
    if bench.problem:
        return "cannot compare"
    if bench.accepted:
        return "accepted as the baseline"
    return "no slower or larger" if bench.passed else "worse"


def figure_rows(bench: BenchResult) -> list[FigureRow]:
    return [
        FigureRow(
            name=figure.name,
            baseline=_value(figure.name, figure.baseline),
            now=_value(figure.name, figure.now),
            change=_change(figure),
            failure=figure.failure,
        )
        for figure in bench.figures
    ]


def _value(name: str, value: float | None) -> str:
    if value is None:
        return ""
    if name.startswith("success_rate"):
        return percent(value)
    number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{number} {scale_of(name).unit}".strip()


def _change(figure: FigureResult) -> str:
    worse_by = figure.worse_by
    if worse_by is None:
        return ""
    if abs(worse_by) < _SAME:
        return "same"
    if worse_by > 0:
        return f"{worse_by:.0%} worse"
    if scale_of(figure.name).higher_is_better:
        return f"{1 / (1 + worse_by) - 1:.0%} better"
    return f"{-worse_by:.0%} better"
