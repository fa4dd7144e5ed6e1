"""What timing a model gives: its figures, their units and the verdict on each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple


class Scale(NamedTuple):
    unit: str
    higher_is_better: bool = False
    noise: float = 0.0  # a difference this small means nothing, however large a share it is
    is_timed: bool = True  # so a busy machine moves it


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
    "host_memory": Scale("MB", noise=50, is_timed=False),
    "gpu_memory": Scale("MB", noise=20, is_timed=False),
    "success_rate": Scale("", higher_is_better=True, is_timed=False),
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
    is_unproven: bool = False  # the timings cannot tell whether it is worse


@dataclass(frozen=True)
class BenchResult:
    model: str
    machine: str
    against: str  # what the baseline column is
    figures: list[FigureResult]
    errors: Mapping[str, int]  # failed requests, by kind
    problem: str = ""  # why it could not be compared
    accepted: bool = False  # these figures have become the baseline, better or worse
    note: str = ""  # why it is unproven, or what the comparison could not see

    @property
    def verdict(self) -> str:
        """One figure that fails settles it, however unsure the others are."""
        if self.problem or any(figure.failure for figure in self.figures):
            return "fail"
        return "unproven" if any(figure.is_unproven for figure in self.figures) else "pass"

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    @property
    def remark(self) -> str:
        return self.problem or self.note
