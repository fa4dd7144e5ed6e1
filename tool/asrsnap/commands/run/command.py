"""`asrsnap run`: transcribe, leave the run record, and refresh the metrics."""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

import click

from asrsnap.commands.ci_log import publish, say_error
from asrsnap.commands.run.fail_fast import FailFast
from asrsnap.commands.shared import COULD_NOT_JUDGE, GATE_FAILED, here, say, slice_option
from asrsnap.corpus.tracking import tracking_gap
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text
from asrsnap.judge.noise_floor import current_floor
from asrsnap.project import Project
from asrsnap.records.clip import Clip, select
from asrsnap.records.run import Run
from asrsnap.records.snapshot import FLOOR, SnapshotSet
from asrsnap.run.metrics import write_metrics
from asrsnap.run.record import parse_run, run_path, shard_of, write_run
from asrsnap.run.runner import RunOptions, Task, run_model
from asrsnap.run.staleness import with_other_clips
from asrsnap.snapshots.store import read_folder
from asrsnap.transactions import holding
from asrsnap.wording import a_few, listing, plural, printable

_FAILURES_LISTED = 20
_WORKERS = click.IntRange(1, 256)
_option = partial(click.option, show_envvar=True)


def _shard(_: click.Context, __: click.Parameter, written: str | None) -> list[int] | None:
    if not written:
        return None
    found = re.fullmatch(r"(\d{1,4})/(\d{1,4})", written)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter("write it as 2/4, counting from 1.")
    return [int(found[1]), int(found[2])]


@click.command()
@click.argument("models", nargs=-1)
@slice_option
@_option("--no-cache", is_flag=True, envvar="ASRSNAP_NO_CACHE", help="Transcribe every clip again.")
@_option("--no-confirm", is_flag=True, envvar="ASRSNAP_NO_CONFIRM", help="Always decode in full.")
@_option("--workers", type=_WORKERS, default=1, envvar="ASRSNAP_WORKERS", help="Processes; each gets a GPU.")
@_option("--scheduler", envvar="ASRSNAP_SCHEDULER", metavar="ADDRESS", help="A Dask scheduler.")
@_option("--fail-fast", is_flag=True, help="Take the most telling clips first, and exit 1 once the gate must fail.")
@_option("--shard", callback=_shard, metavar="I/N", help="One part of a run, for `asrsnap merge`.")
def run(
    models: tuple[str, ...],
    slices: tuple[str, ...],
    no_cache: bool,
    no_confirm: bool,
    workers: int,
    scheduler: str | None,
    fail_fast: bool,
    shard: list[int] | None,
) -> None:
    """Transcribe what changed. Drift does not fail it, except with --fail-fast."""
    project, failed = here(), False
    names = project.model_names(models)
    project.require_clips()
    if (project.root / "corpus.dvc").exists() and any(tracking_gap(project.root)):  # CI would get other audio
        advice = "If you changed it, run `dvc add corpus`; if not, `dvc pull`."
        say(f"note: corpus/ is not what corpus.dvc describes. {advice}")
    options = RunOptions(cached=not no_cache, confirm=not no_confirm, workers=workers, scheduler=scheduler, say=say)
    for name in names:
        try:
            watcher = FailFast(project, name, slices) if fail_fast else None
            record = refresh(project, name, options, slices=slices, shard=shard, watcher=watcher)
            publish(summary(project, record))
            if record.failures:
                raise AsrsnapError(failure_list(project, record))
        except AsrsnapError as error:
            say_error(error)
            failed = True
            continue
        if watcher and (verdict := watcher.why_it_must_fail(record)):
            click.echo(verdict)
            if later := names[names.index(name) + 1 :]:
                click.echo(f"Not run: {', '.join(later)}.")
            sys.exit(GATE_FAILED)
    sys.exit(COULD_NOT_JUDGE if failed else 0)


def refresh(
    project: Project,
    name: str,
    options: RunOptions,
    *,
    slices: Sequence[str],
    shard: list[int] | None,
    watcher: FailFast | None,
) -> Run:
    """Run a model on the clips of these slices and this shard, or on all, and make that its last run.

    A watcher reorders the clips, and may stop the run early.
    """
    engine = make_engine(name, project.settings.models[name], project.root)
    clips = select(project.clips, slices)
    if shard:
        clips = shard_of(clips, *shard)
    path = run_path(project, name)
    waiting = f"Another run of {name} is under way; waiting for it."  # its results will then be in the cache
    with holding(project.state / f"{name}.lock", lambda: options.say(waiting)):
        earlier = None
        with suppress(AsrsnapError):
            earlier = parse_run(read_text(path), path.name) if slices else None
        path.unlink(missing_ok=True)  # if this run dies, the last one must not pass for it
        task = _task(project, name, clips, scores=engine.scores)
        run = run_model(project, engine, watcher.watching(task) if watcher else task, options)
        run = replace(run, slices=list(slices), shard=shard)
        write_run(path, with_other_clips(project, run, engine, earlier) if earlier else run)
        write_metrics(project, run)
    return run


def _task(project: Project, name: str, clips: Sequence[Clip], *, scores: bool) -> Task:
    """Log-probabilities are wanted for the clips that the noise floor has measured."""

    @cache  # and not before it is needed: a run with nothing to do need not read the snapshots
    def stored() -> SnapshotSet:
        try:
            return read_folder(project.snapshots / name)
        except AsrsnapError:
            return SnapshotSet()  # the gate will say so

    floor = current_floor(stored()) if scores and (project.snapshots / name / FLOOR).exists() else None
    snapshots = stored().snapshots if floor else {}
    measured = {clip: one.transcript for clip, one in snapshots.items() if floor and clip in floor.clips}
    return Task(clips, accepted=stored, texts_to_score=measured)


def summary(project: Project, run: Run) -> str:
    """One line on how each clip's transcript was come by."""
    done = [entry for entry in run.entries.values() if not entry.error]
    fresh = [entry for entry in done if not entry.cached]
    confirmed = sum(entry.recognitions[0].telemetry.confirmed for entry in fresh)
    counts = {
        "transcribed" if run.provenance.takes_audio else "read": len(fresh) - confirmed,
        "confirmed against their snapshots": confirmed,
        "from the cache": len(done) - len(fresh),
        "failed": len(run.entries) - len(done),
    }
    parts = ", ".join(f"{count:,} {how}" for how, count in counts.items() if count)
    line = f"{run.model}: {plural(len(run.entries), 'clip')}: {parts or 'none'}."
    if len(run.entries) < len(project.clips):
        line += f" A partial run: clips.csv has {len(project.clips):,}."
    if run.why_uncached:
        line += f" Not cached, since {run.why_uncached}."
    return line


def failure_list(project: Project, run: Run) -> str:
    """The failed clips, with those that failed for the same reason on one line."""
    by_reason: dict[str, list[str]] = {}
    for clip, reason in run.failures.items():
        by_reason.setdefault(reason, []).append(printable(clip))
    lines = [f"{a_few(clips)}: {reason}." for reason, clips in by_reason.items()]
    message = f"{run.model}: {plural(len(run.failures), 'clip')} failed:\n{listing(lines, _FAILURES_LISTED)}"
    if len(run.failures) > _FAILURES_LISTED:
        message += f"\n  All are in {run_path(project, run.model).relative_to(project.root)}."
    return message
