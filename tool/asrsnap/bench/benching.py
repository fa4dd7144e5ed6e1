"""`asrsnap bench`: measure a model, and compare it with its baseline or with another model."""

import sys
import zlib
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import TypeAdapter, ValidationError

from asrsnap.bench.baselines import Baseline, DamagedBaseline, baseline_path, parse_baseline, render_baseline
from asrsnap.bench.rule import judge_figures
from asrsnap.engines.protocol import Engine, ListeningOptions, Request
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.files import write_text
from asrsnap.project import Project
from asrsnap.records.bench import BenchResult
from asrsnap.records.clip import Clip, select
from asrsnap.records.snapshot import AUDIO_DIGITS
from asrsnap.run.cache import open_cache
from asrsnap.run.identifying import provenance_of
from asrsnap.run.inputs import audio_digest, sender
from asrsnap.run.jobs import Job
from asrsnap.settings.params import Model

if TYPE_CHECKING:
    from asrsnap.bench.timing import Measurements

PROCESSES = 3  # for each model: some noise is fixed for the life of a process, and load time comes once from each
_LAST = tuple[Model, BenchResult]


def bench(project: Project, name: str, *, update: bool = False, against: str | None = None) -> BenchResult:
    from asrsnap.bench.machine import hardware, machine_kind

    settings = project.settings.bench
    engines = [make_engine(one, project.settings.models[one], project.root) for one in [name, *filter(None, [against])]]
    clips = _workload(project, name)
    with open_cache(project.cache) as cache:
        provenance = provenance_of(engines[0], engines[0].identify(cache.digest, online=True))
        workload = {clip.id: (audio_digest(str(project.corpus), clip, cache) or "")[:AUDIO_DIGITS] for clip in clips}
    mine, *rival = _measure(project, engines, clips)
    described = hardware(mine.gpu)
    now = Baseline(machine_kind(described), described, provenance, workload, mine.figures, dict(mine.errors))
    path = baseline_path(project.snapshots, name, now.machine)
    then, problem = (None, "") if against else _baseline(project, path, now)
    usual = rival[0].figures if rival else then.figures if then else {}
    figures = judge_figures(now.figures, usual, allowed=settings.worse_by, limits=settings.limits, paired=bool(rival))
    result = BenchResult(name, now.machine, against or ("baseline" if then else ""), figures, now.errors, problem)
    if update:
        limits = judge_figures(now.figures, {}, allowed=0, limits=settings.limits)
        result = replace(
            result, problem="", figures=[replace(f, failure=x.failure) for f, x in zip(figures, limits, strict=True)]
        )
        if result.passed:
            write_text(path, render_baseline(now))
            result = replace(result, accepted=True)
    write_text(
        project.state / "bench" / f"{name}.json", TypeAdapter(_LAST).dump_json((engines[0].model, result)).decode()
    )
    return result


def last_results(project: Project) -> list[BenchResult]:
    """For the reports. A result is dropped once its model's entry in params.yaml has changed."""
    results = []
    for name, model in project.settings.models.items():
        with suppress(FileNotFoundError, ValidationError):
            data = (project.state / "bench" / f"{name}.json").read_bytes()
            then, result = TypeAdapter(_LAST).validate_json(data)
            results += [result] if then == model else []
    return results


def _workload(project: Project, name: str) -> list[Clip]:
    settings = project.settings.bench
    clips = {clip.id: clip for clip in select(project.clips, [settings.slice] if settings.slice else []) if clip.audio}
    if not clips:
        raise AsrsnapError("There is no audio to time: clips.csv has no clip with any.")
    # The baselines' own clips come first, so that adding a clip to the corpus does not change what is timed.
    usual: set[str] = set()
    for path in (project.snapshots / name).glob("bench.*.json"):
        with suppress(DamagedBaseline):
            usual |= parse_baseline(path.read_bytes(), path.name).workload.keys()
    chosen = sorted(clips, key=lambda clip: (clip not in usual, zlib.crc32(clip.encode())))[: settings.clips]
    return [clips[clip] for clip in sorted(chosen)]


def _baseline(project: Project, path: Path, now: Baseline) -> tuple[Baseline | None, str]:
    fix = "Run `asrsnap bench --update`, or compare two models with --against."
    if not path.exists():
        others = ", ".join(other.stem.removeprefix("bench.") for other in path.parent.glob("bench.*.json"))
        return None, f"There is no baseline for this kind of machine{f', only for {others}' if others else ''}. {fix}"
    try:
        then = parse_baseline(path.read_bytes(), path.relative_to(project.root).as_posix())
    except DamagedBaseline as error:
        return None, str(error)
    if then.workload != now.workload:
        return None, f"The baseline was timed on other audio. {fix}"
    if lost := sorted(then.figures.keys() - now.figures.keys()):
        return then, f"The baseline has {', '.join(lost)}, which was not measured now. {fix}"
    return then, ""


def _measure(project: Project, engines: Sequence[Engine], clips: Sequence[Clip]) -> list["Measurements"]:
    from tqdm import tqdm

    from asrsnap.bench.timing import Measurements, Stopwatch

    settings, results = project.settings.bench, [Measurements() for _ in engines]
    subjects = [
        (engine, _requests(project, engine, clips), into) for engine, into in zip(engines, results, strict=True)
    ]
    with tqdm(total=settings.repeats, desc=engines[0].name, unit="repeat", disable=not sys.stderr.isatty()) as bar:
        for process in range(PROCESSES):
            with ExitStack() as stack:
                watches = [
                    stack.enter_context(Stopwatch(e, requests, settings.loads, into)) for e, requests, into in subjects
                ]
                for _ in range(process, settings.repeats, PROCESSES):
                    watches.reverse()  # so that neither always goes first
                    for watch in watches:
                        watch.lap()
                    bar.update()
    return results


def _requests(project: Project, engine: Engine, clips: Sequence[Clip]) -> list[Request]:
    from asrsnap.run.batches import load

    if not isinstance(engine.options, ListeningOptions):
        raise AsrsnapError(f"{engine.name} is a file of transcripts, so there is nothing to time.")
    sent_with = sender(engine, project.clips)
    batch = load([Job("", clip, sent_with(clip), engine.options.seed) for clip in clips], project.corpus)
    for _, failure in batch.undecodable:
        raise AsrsnapError(f"{failure.reason}. If the corpus is not here yet, run `dvc pull`.")
    return batch.requests
