"""The speed gate: timing a model, and judging it against its baseline, another model or a revision."""

import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pydantic import TypeAdapter, ValidationError

from asrsnap.bench.baselines import Baseline, DamagedBaseline, hardware, machine_kind, parse_baseline, render_baseline
from asrsnap.bench.rule import Figures, judge_figures, limit_failure, machine_drift
from asrsnap.engines.base import Engine
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.files import write_text
from asrsnap.project import Project
from asrsnap.records.bench import BenchResult
from asrsnap.records.clip import Clip, select
from asrsnap.records.snapshot import AUDIO_DIGITS
from asrsnap.run.cache import audio_digest, open_cache
from asrsnap.settings import Model

if TYPE_CHECKING:
    from asrsnap.bench.revision import Checkout

_IN_TURNS = "`asrsnap bench --against REV`"
_FIX = f"Run `asrsnap bench --update`, or time it in turns with a git revision: {_IN_TURNS}."
_NO_YARDSTICK = f"The baseline does not record how quick the machine was that day. {_FIX}"
_UNSTEADY = (
    "This machine is too unsteady, or too unlike the day of the baseline, to tell. "
    f"Time the model in turns with a git revision, such as HEAD or main: {_IN_TURNS}."
)
_TOO_NOISY = "The timings are too noisy to tell. Run it again, or raise `seconds` and `repeats` under `bench`."


class _OldSide(NamedTuple):
    """What a model's figures are compared with."""

    name: str  # empty if there is nothing
    figures: Figures
    drift: float | None = None  # None if they were timed in turns
    problem: str = ""
    note: str = ""
    why_unproven: str = _TOO_NOISY


class _LastResult(NamedTuple):
    model: Model  # as params.yaml had it
    result: BenchResult


def bench(project: Project, name: str, *, update: bool = False, against: "str | Checkout | None" = None) -> BenchResult:
    """Time a model and judge it. With `update`, its figures become the baseline unless one is past a limit."""
    settings, models = project.settings.bench, project.settings.models
    if against is None:
        now, _ = _measure(project, name)
        old = _stored_side(project, name, now)
    elif isinstance(against, str):
        now, other_figures = _measure(project, name, make_engine(against, models[against], project.root))
        old = _OldSide(against, other_figures)
    else:
        now, old = _measure_with_revision(project, name, against)
    figures = judge_figures(
        now.figures, old.figures, allowed=settings.worse_by, limits=settings.limits, drift=old.drift
    )
    result = BenchResult(name, now.machine, old.name, figures, now.errors, problem=old.problem, note=old.note)
    if update:
        figures = [replace(one, failure=limit_failure(one, settings.limits), is_unproven=False) for one in figures]
        result = replace(result, figures=figures, problem="", accepted=not any(one.failure for one in figures))
    if result.accepted:
        from asrsnap.transactions import transaction

        with transaction(project.root) as files:
            files.write(_baseline_path(project, name, now), render_baseline(now).encode())
    if result.verdict == "unproven":
        result = replace(result, note=old.why_unproven)
    last = _LastResult(models[name], result)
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
    clips = [clip for clip in select(project.clips, [settings.slice] if settings.slice else []) if clip.audio]
    if not clips:
        raise AsrsnapError("There is no audio to time: clips.csv has no clip with any.")
    timed_before: set[str] = set()
    for path in (project.snapshots / name).glob("bench.*.json"):
        with suppress(DamagedBaseline):
            timed_before |= parse_baseline(path.read_bytes(), path.name).workload.keys()
    clips.sort(key=lambda clip: (clip.id not in timed_before, zlib.crc32(clip.id.encode())))
    return sorted(clips[: settings.clips], key=lambda clip: clip.id)


def _measure(project: Project, name: str, *other: Engine) -> tuple[Baseline, Figures]:
    """The model's timings as a baseline would hold them, and the figures of the other engine if there is one."""
    from asrsnap.bench.timing import measure

    engine = make_engine(name, project.settings.models[name], project.root)
    clips = workload(project, name)
    with open_cache(project.cache) as cache:
        provenance = engine.provenance(cache.digest, online=True)
        digests = {clip.id: audio_digest(str(project.corpus), clip, cache) or "" for clip in clips}
    measured, *others = measure(project, [engine, *other], clips)
    described = hardware(measured.gpu)
    now = Baseline(
        machine=machine_kind(described),
        hardware=described,
        provenance=provenance,
        workload={clip: digest[:AUDIO_DIGITS] for clip, digest in digests.items()},
        figures=measured.figures,
        errors=dict(measured.errors),
        yardstick=measured.yardstick,
    )
    return now, others[0].figures if others else {}


def _measure_with_revision(project: Project, name: str, checkout: "Checkout") -> tuple[Baseline, _OldSide]:
    """A model that is partly today's on both sides would pass whatever had changed in that part, so that is told."""
    try:
        engine = make_engine(name, checkout.models[name], checkout.root)
        lent = ", ".join(checkout.lent_to(engine))
        with open_cache(project.cache) as cache:
            if lent and checkout.had_other_weights(engine, cache.digest):
                raise AsrsnapError(
                    f"its snapshots were not made with today's {lent}, and git does not hold the old one. Track it "
                    "with `dvc add`, or keep the old one as a model of its own and name that after --against."
                )
    except AsrsnapError as error:
        raise AsrsnapError(f"{name} cannot be timed as {checkout.label} has it: {error}") from None
    now, figures = _measure(project, name, engine)
    note = "Both sides ran with the packages that are installed now" + (f", and with today's {lent}." if lent else ".")
    return now, _OldSide(checkout.label, figures, note=note)


def _stored_side(project: Project, name: str, now: Baseline) -> _OldSide:
    path = _baseline_path(project, name, now)
    if not path.exists():
        kinds = sorted(other.stem.removeprefix("bench.") for other in path.parent.glob("bench.*.json"))
        others = f", only for {', '.join(kinds)}" if kinds else ""
        return _OldSide("", {}, problem=f"There is no baseline for this kind of machine{others}. {_FIX}")
    try:
        baseline = parse_baseline(path.read_bytes(), path.relative_to(project.root).as_posix())
    except DamagedBaseline as error:
        return _OldSide("", {}, problem=str(error))
    if baseline.workload != now.workload:
        return _OldSide("", {}, problem=f"The baseline was timed on other audio. {_FIX}")
    lost = sorted(baseline.figures.keys() - now.figures.keys())
    return _OldSide(
        name="baseline",
        figures=baseline.figures,
        drift=machine_drift(now.yardstick, baseline.yardstick),
        problem=f"The baseline has {', '.join(lost)}, which was not measured now. {_FIX}" if lost else "",
        why_unproven=_UNSTEADY if baseline.yardstick else _NO_YARDSTICK,
    )


def _baseline_path(project: Project, name: str, baseline: Baseline) -> Path:
    return project.snapshots / name / f"bench.{baseline.machine}.json"


def _last_path(project: Project, name: str) -> Path:
    return project.state / "bench" / f"{name}.json"
