"""`asrsnap bench`: measure a model, and compare it with its baseline or with another model."""

import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from asrsnap.bench.baselines import Baseline, DamagedBaseline, baseline_path, parse_baseline, render_baseline
from asrsnap.bench.rule import Figures, judge_figures, limit_failure
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.files import write_text
from asrsnap.project import Project
from asrsnap.records.bench import BenchResult
from asrsnap.records.clip import Clip, select
from asrsnap.records.snapshot import AUDIO_DIGITS
from asrsnap.run.cache import open_cache
from asrsnap.run.identifying import provenance_of
from asrsnap.run.inputs import audio_digest
from asrsnap.settings.params import Model

_FIX = "Run `asrsnap bench --update`, or compare two models with --against."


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
    from asrsnap.bench.machine import hardware, machine_kind  # reports import this module, and measure nothing
    from asrsnap.bench.timing import measure

    names = [name, against] if against else [name]
    engines = [make_engine(one, project.settings.models[one], project.root) for one in names]
    clips = workload(project, name)
    with open_cache(project.cache) as cache:
        provenance = provenance_of(engines[0], engines[0].identify(cache.digest, online=True))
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
    from asrsnap.transactions.changing import transaction  # it imports filelock, which reports do without

    with transaction(project.root) as files:
        files.write(path, render_baseline(baseline).encode())


def _last_path(project: Project, name: str) -> Path:
    return project.state / "bench" / f"{name}.json"
