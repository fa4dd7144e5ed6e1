"""`asrsnap run`: transcribe, leave the run record, and refresh the metrics."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from asrsnap.corpus.tracking import tracking_gap
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text
from asrsnap.project import Project
from asrsnap.records.clip import Clip, select
from asrsnap.records.noise_floor import FLOOR
from asrsnap.records.provenance import Provenance
from asrsnap.records.run import Run
from asrsnap.records.snapshot import SnapshotSet
from asrsnap.records.transcript import Transcript
from asrsnap.run.freshness import with_other_clips
from asrsnap.run.metrics import write_metrics
from asrsnap.run.record import parse_run, run_path, write_run
from asrsnap.run.runner import run_model
from asrsnap.run.shards import shard_of
from asrsnap.run.task import Method, Task
from asrsnap.transactions.changing import holding
from asrsnap.wording import listing, plural, printable

if TYPE_CHECKING:
    from asrsnap.gate.failing_fast import Lookout

_FAILURES_LISTED = 20


def refresh(
    project: Project,
    name: str,
    method: Method,
    *,
    slices: Sequence[str] = (),
    shard: list[int] | None = None,
    lookout: "Lookout | None" = None,
) -> Run:
    """Run a model on the clips of these slices and this shard, or on all, and make that its last run.

    A lookout reorders the clips, and may stop the run early.
    """
    engine = make_engine(name, project.settings.models[name], project.root)
    clips = select(project.clips, slices)
    if shard:
        clips = shard_of(clips, *shard)
    path = run_path(project, name)
    with _only_run_of(project, name, method.say):
        earlier = _last_run(path) if slices else None
        path.unlink(missing_ok=True)  # if this run dies, the last one must not pass for it
        task = _task(project, name, clips, scores=engine.scores)
        run = run_model(project, engine, lookout.watching(task) if lookout else task, method)
        run = replace(run, slices=list(slices), shard=shard)
        write_run(path, with_other_clips(project, run, engine, earlier) if earlier else run)
        write_metrics(project, run)
    return run


def _last_run(path: Path) -> Run | None:
    try:
        return parse_run(read_text(path), path.name)
    except AsrsnapError:
        return None


def _task(project: Project, name: str, clips: Sequence[Clip], *, scores: bool) -> Task:
    @cache  # and not before it is needed: a run with nothing to do need not read the snapshots
    def stored() -> SnapshotSet:
        from asrsnap.snapshots.sets import read_folder

        try:
            return read_folder(project.snapshots / name)
        except AsrsnapError:
            return SnapshotSet()  # the gate will say so

    has_floor = (project.snapshots / name / FLOOR).exists()
    scored = _worth_scoring(stored()) if scores and has_floor else {}
    return Task(clips, expected=lambda now: worth_confirming(stored(), now), scored=scored)


def _worth_scoring(stored: SnapshotSet) -> Mapping[str, Transcript]:
    """The accepted transcripts of the clips that the noise floor has measured."""
    from asrsnap.judge.noise_floor import current_floor

    floor = current_floor(stored)
    measured = floor.clips if floor else {}
    return {clip: snapshot.transcript for clip, snapshot in stored.snapshots.items() if clip in measured}


def worth_confirming(stored: SnapshotSet, now: Provenance) -> Mapping[str, Transcript]:
    """The snapshots' transcripts, unless the way of decoding has changed, which is then the very thing under test."""
    if not stored.provenance or not stored.provenance.decodes_like(now):
        return {}
    return {clip: snapshot.transcript for clip, snapshot in stored.snapshots.items() if not snapshot.transcript.flags}


def _only_run_of(project: Project, name: str, say: Callable[[str], None]) -> AbstractContextManager[None]:
    """Wait for any other run of this model, whose results will then be in the cache."""
    return holding(project.state / f"{name}.lock", lambda: say(f"Another run of {name} is under way; waiting for it."))


def summary(project: Project, run: Run) -> str:
    """One line on how each clip's transcript was come by."""
    done = [entry for entry in run.entries.values() if not entry.error]
    fresh = [entry for entry in done if not entry.cached]
    confirmed = sum(entry.recognitions[0].telemetry.confirmed for entry in fresh)
    counts = {
        "transcribed" if run.provenance.listens else "read": len(fresh) - confirmed,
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
    lines = [f"{_some_clips(clips)}: {reason}." for reason, clips in by_reason.items()]
    message = f"{run.model}: {plural(len(run.failures), 'clip')} failed:\n{listing(lines, _FAILURES_LISTED)}"
    if len(run.failures) > _FAILURES_LISTED:
        message += f"\n  All are in {run_path(project, run.model).relative_to(project.root)}."
    return message


def _some_clips(clips: Sequence[str]) -> str:
    """Such as "a, b, c and 4 more"."""
    named = ", ".join(clips[:3])
    return f"{named} and {len(clips) - 3:,} more" if len(clips) > 3 else named


def tracking_note(project: Project) -> str | None:
    """A warning if the audio here is not what colleagues and CI will get."""
    if (project.root / "corpus.dvc").exists() and any(tracking_gap(project.root)):
        return "corpus/ is not what corpus.dvc describes. If you changed it, run `dvc add corpus`; if not, `dvc pull`."
    return None
