"""What timing a model gives: its figures, their units and the verdict on each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple


class Scale(NamedTuple):
    unit: str
    higher_is_better: bool = False
    noise: float = 0.0  # a difference this small means nothing, however large a share it is


SCALES = {
    "load_time": Scale("s", noise=1.0),
    "latency_median": Scale("s", noise=0.001),
    "latency_p95": Scale("s", noise=0.002),
    "real_time_factor": Scale(""),
    "throughput": Scale("audio s/s", higher_is_better=True),
    "tokens_per_second": Scale("/s", higher_is_better=True),
    "first_text": Scale("s", noise=0.002),
    "final_text": Scale("s", noise=0.02),
    "streams": Scale("", higher_is_better=True),
    "host_memory": Scale("MB", noise=50),
    "gpu_memory": Scale("MB", noise=20),
    "success_rate": Scale("", higher_is_better=True),
}


def scale_of(figure: str) -> Scale:
    """`throughput@8` is the throughput at a batch size or concurrency of 8."""
    return SCALES[figure.partition("@")[0]]


@dataclass(frozen=True)
class FigureResult:
    name: str
    now: float
    baseline: float | None = None
    worse_by: float | None = None  # 0.3: takes 1.3 times as long, or gives 1/1.3 as much
    p_value: float | None = None
    failure: str = ""


@dataclass(frozen=True)
class BenchResult:
    model: str
    machine: str
    against: str  # what the baseline column is
    figures: list[FigureResult]
    errors: Mapping[str, int]  # failed requests, by kind
    problem: str = ""  # why it could not be compared
    accepted: bool = False  # these figures have become the baseline, better or worse

    @property
    def passed(self) -> bool:
        return not self.problem and not any(figure.failure for figure in self.figures)
