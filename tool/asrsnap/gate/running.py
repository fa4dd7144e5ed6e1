"""`asrsnap run`: transcribe, leave the run record, and refresh the metrics."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from filelock import FileLock, Timeout

from asrsnap.corpus.tracking import tracking_gap
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.project import Project
from asrsnap.records.clip import select
from asrsnap.records.provenance import Provenance
from asrsnap.records.run import Run
from asrsnap.records.transcript import Transcript
from asrsnap.run.metrics import write_metrics
from asrsnap.run.record import run_path, write_run
from asrsnap.run.runner import Method, run_model
from asrsnap.run.shards import shard_of
from asrsnap.wording import listing, plural, printable


def refresh(
    project: Project, name: str, method: Method, slices: Sequence[str] = (), shard: list[int] | None = None
) -> Run:
    engine = make_engine(name, project.settings.models[name], project.root)
    clips = select(project.clips, slices)
    path = run_path(project, name)
    path.parent.mkdir(exist_ok=True)
    lock = FileLock(project.state / f"{name}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        method.say(f"Another run of {name} is under way; waiting for it.")
        lock.acquire()
    try:
        # If this run dies, the last one must not pass for it.
        path.unlink(missing_ok=True)
        run = run_model(
            project,
            engine,
            shard_of(clips, *shard) if shard else clips,
            method,
            lambda now: _expected(project, name, now),
        )
        run = replace(run, slices=list(slices), shard=shard)
        write_run(path, run)
        write_metrics(project, run)
    finally:
        lock.release()
    return run


def _expected(project: Project, name: str, now: Provenance) -> Mapping[str, Transcript]:
    """The user's own decoding is what is under test, so the short cut is only for when that has not changed."""
    from asrsnap.snapshots.sets import read_folder

    try:
        stored = read_folder(project.snapshots / name)
    except AsrsnapError:
        return {}  # the gate will say so
    if not stored.provenance or not stored.provenance.decodes_like(now):
        return {}
    return {clip: snapshot.transcript for clip, snapshot in stored.snapshots.items() if not snapshot.transcript.flags}


def summary(project: Project, run: Run) -> str:
    done = [entry for entry in run.entries.values() if not entry.error]
    fresh = [entry for entry in done if not entry.cached]
    confirmed = sum(entry.recognitions[0].telemetry.confirmed for entry in fresh)
    counts = {
        "read" if run.provenance.engine == "file" else "transcribed": len(fresh) - confirmed,
        "confirmed against their snapshots": confirmed,
        "from the cache": len(done) - len(fresh),
        "failed": len(run.entries) - len(done),
    }
    parts = ", ".join(f"{many:,} {what}" for what, many in counts.items() if many)
    line = f"{run.model}: {plural(len(run.entries), 'clip')}: {parts or 'none'}."
    if len(run.entries) < len(project.clips):
        line += f" A partial run: clips.csv has {len(project.clips):,}."
    if run.provenance.weights is None and run.provenance.engine != "file":
        line += " Not cached, since the model has no `revision`."
    return line


def failure_list(project: Project, run: Run) -> str:
    lines = [f"{printable(clip)}: {reason}." for clip, reason in run.failures.items()]
    rest = f"\n  All are in {run_path(project, run.model).relative_to(project.root)}." if len(lines) > 20 else ""
    return f"{run.model}: {plural(len(lines), 'clip')} failed:\n{listing(lines, 20)}{rest}"


def tracking_note(project: Project) -> str | None:
    files, size = tracking_gap(project.root) if (project.root / "corpus.dvc").exists() else (0, 0)
    if files or size:
        return "corpus/ is not what corpus.dvc describes. If you changed it, run `dvc add corpus`; if not, `dvc pull`."
    return None
