"""Measuring a model, and deciding whether it got slower or larger than its baseline or another model."""

import math
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from asrsnap.bench.baselines import Baseline, DamagedBaseline, baseline_path, parse_baseline, render_baseline
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.files import write_text
from asrsnap.judge.statistics import chance_of_rise
from asrsnap.project import Project
from asrsnap.records.bench import BenchResult, FigureResult, Scale, scale_of
from asrsnap.records.clip import Clip, select
from asrsnap.records.snapshot import AUDIO_DIGITS
from asrsnap.run.cache import open_cache
from asrsnap.run.inputs import audio_digest
from asrsnap.settings import Model
from asrsnap.wording import quoted, suggestion

_FIX = "Run `asrsnap bench --update`, or compare two models with --against."

Figures = Mapping[str, Sequence[float]]  # each figure's repeats

SIGNIFICANCE = 0.01
_FEWEST_PAIRS = 7  # with fewer, the paired test can never reach SIGNIFICANCE
_ROUNDING = 1e-12
_NEARLY_ZERO = 1e-9  # stands for 0, which has no logarithm


class _OldSide(NamedTuple):
    """What a model's figures are compared with."""

    name: str  # empty if there is nothing
    figures: Figures
    problem: str = ""


class _LastResult(NamedTuple):
    model: Model  # as params.yaml had it
    result: BenchResult


def bench(project: Project, name: str, *, update: bool = False, against: str | None = None) -> BenchResult:
    """Time a model and judge it. With `update`, its figures become the baseline unless one is past a limit."""
    settings = project.settings.bench
    now, other_figures = _measure(project, name, against)
    path = baseline_path(project.snapshots, name, now.machine)
    old = _OldSide(against, other_figures) if against else _stored_side(project, path, now)
    figures = judge_figures(
        now.figures, old.figures, allowed=settings.worse_by, limits=settings.limits, paired=bool(against)
    )
    result = BenchResult(
        model=name, machine=now.machine, against=old.name, figures=figures, errors=now.errors, problem=old.problem
    )
    if update:
        within_limits = [replace(figure, failure=limit_failure(figure, settings.limits)) for figure in figures]
        result = replace(result, figures=within_limits, problem="")
        if result.passed:
            _write_baseline(project, path, now)
            result = replace(result, accepted=True)
    last = _LastResult(project.settings.models[name], result)
    write_text(_last_path(project, name), TypeAdapter(_LastResult).dump_json(last).decode())
    return result


def last_results(project: Project) -> list[BenchResult]:
    """For the reports. A result is dropped once its model's entry in params.yaml has changed."""
    results = []
    for name, model in project.settings.models.items():
        with suppress(FileNotFoundError, ValidationError):
            data = _last_path(project, name).read_bytes()
            last = TypeAdapter(_LastResult).validate_json(data)
            if last.model == model:
                results.append(last.result)
    return results


def workload(project: Project, name: str) -> list[Clip]:
    """The clips to time. Those of the model's baselines come first, so that adding a clip changes nothing."""
    settings = project.settings.bench
    slices = [settings.slice] if settings.slice else []
    clips = [clip for clip in select(project.clips, slices) if clip.audio]
    if not clips:
        raise AsrsnapError("There is no audio to time: clips.csv has no clip with any.")
    timed_before: set[str] = set()
    for path in (project.snapshots / name).glob("bench.*.json"):
        with suppress(DamagedBaseline):
            timed_before |= parse_baseline(path.read_bytes(), path.name).workload.keys()
    clips.sort(key=lambda clip: (clip.id not in timed_before, zlib.crc32(clip.id.encode())))
    return sorted(clips[: settings.clips], key=lambda clip: clip.id)


def _measure(project: Project, name: str, against: str | None) -> tuple[Baseline, Figures]:
    """The model's timings as a baseline would hold them, and the other model's figures if there is one."""
    from asrsnap.bench.baselines import hardware, machine_kind
    from asrsnap.bench.timing import measure

    names = [name, against] if against else [name]
    engines = [make_engine(one, project.settings.models[one], project.root) for one in names]
    clips = workload(project, name)
    with open_cache(project.cache) as cache:
        provenance = engines[0].provenance(cache.digest, online=True)
        digests = {clip.id: audio_digest(str(project.corpus), clip, cache) or "" for clip in clips}
    measured, *other = measure(project, engines, clips)
    described = hardware(measured.gpu)
    now = Baseline(
        machine=machine_kind(described),
        hardware=described,
        provenance=provenance,
        workload={clip: digest[:AUDIO_DIGITS] for clip, digest in digests.items()},
        figures=measured.figures,
        errors=dict(measured.errors),
    )
    return now, other[0].figures if other else {}


def _stored_side(project: Project, path: Path, now: Baseline) -> _OldSide:
    if not path.exists():
        kinds = sorted(other.stem.removeprefix("bench.") for other in path.parent.glob("bench.*.json"))
        others = f", only for {', '.join(kinds)}" if kinds else ""
        return _OldSide("", {}, f"There is no baseline for this kind of machine{others}. {_FIX}")
    try:
        baseline = parse_baseline(path.read_bytes(), path.relative_to(project.root).as_posix())
    except DamagedBaseline as error:
        return _OldSide("", {}, str(error))
    if baseline.workload != now.workload:
        return _OldSide("", {}, f"The baseline was timed on other audio. {_FIX}")
    lost = sorted(baseline.figures.keys() - now.figures.keys())
    problem = f"The baseline has {', '.join(lost)}, which was not measured now. {_FIX}" if lost else ""
    return _OldSide("baseline", baseline.figures, problem)


def _write_baseline(project: Project, path: Path, baseline: Baseline) -> None:
    from asrsnap.transactions import transaction

    with transaction(project.root) as files:
        files.write(path, render_baseline(baseline).encode())


def _last_path(project: Project, name: str) -> Path:
    return project.state / "bench" / f"{name}.json"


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
