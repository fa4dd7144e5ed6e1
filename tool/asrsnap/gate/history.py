"""`asrsnap history`: what the snapshots held at each commit. It reads git alone."""

from collections.abc import Iterator, Sequence
from statistics import median

from asrsnap.bench.baselines import DamagedBaseline, parse_baseline
from asrsnap.errors import AsrsnapError
from asrsnap.gate.sides import Source
from asrsnap.programs import git
from asrsnap.project import Project
from asrsnap.records.bench import scale_of
from asrsnap.records.clip import slices_of
from asrsnap.records.counts import Counts, total
from asrsnap.records.history import Commit, Moment, Series, Topic
from asrsnap.records.ids import file_stem, id_of_stem
from asrsnap.revisions import find_commit, list_blobs, read_blobs, read_files
from asrsnap.snapshots.sets import SUFFIX, parse_set
from asrsnap.wording import plural, quoted

_USUAL_FIGURE = "real_time_factor"


def read_history(
    project: Project, models: Sequence[str], *, slice_name: str | None, clip: str | None, figure: str | None, most: int
) -> list[Series]:
    """Each model's error rate and speed, or just the slice, clip or figure named, over the last `most` commits."""
    models = models or list(project.settings.models)
    found: list[Series] = []
    for model in models:
        if figure:
            found += _speeds(project, model, figure=figure, most=most)
        elif clip:
            found.append(_transcripts(project, model, clip=clip, most=most))
        elif slice_name:
            in_full = slice_name if "=" in slice_name else f"tags={slice_name}"
            found.append(_error_rates(project, model, slice_name=in_full, most=most))
        else:
            found.append(_error_rates(project, model, slice_name=None, most=most))
            found += _speeds(project, model, figure=_USUAL_FIGURE, most=most)
    found = [series for series in found if series.moments]
    if not found:
        raise AsrsnapError(f"No commit has a snapshot of {quoted(figure or clip or slice_name or ', '.join(models))}.")
    return found


def _error_rates(project: Project, model: str, *, slice_name: str | None, most: int) -> Series:
    folder = f"snapshots/{model}/"
    counts_by_blob: dict[str, Counts | None] = {}  # so that a snapshot that has not changed is read once
    moments = []
    for commit in _commits(project, folder, most):
        blobs = _snapshot_blobs(project, commit, folder)
        if slice_name:
            clips_then = Source(commit.id[:8], project.root, commit.id).clips
            blobs = {clip: blobs[clip] for clip in slices_of(clips_then).get(slice_name, []) if clip in blobs}
        if not blobs:
            continue
        counts_by_blob |= _read_counts(project, model, list(set(blobs.values()) - counts_by_blob.keys()))
        counts = total(filter(None, (counts_by_blob[blob] for blob in blobs.values())))
        detail = f"{counts.errors:,}/{counts.tokens:,} in {plural(len(blobs), 'clip')}"
        moments.append(Moment(commit, counts.rate, detail))
    title = f"{model} / {slice_name}" if slice_name else model
    return Series(title=title, topic=Topic.ERROR_RATE, measure="error rate", moments=moments)


def _snapshot_blobs(project: Project, commit: Commit, folder: str) -> dict[str, str]:
    """git's id for each clip's snapshot."""
    return {
        id_of_stem(path.removeprefix(folder).removesuffix(SUFFIX)): blob
        for path, blob in list_blobs(project.root, commit.id, folder).items()
        if path.endswith(SUFFIX)
    }


def _read_counts(project: Project, model: str, blobs: Sequence[str]) -> dict[str, Counts | None]:
    snapshots = parse_set(model, zip(blobs, read_blobs(project.root, blobs), strict=True)).snapshots
    return {blob: snapshots[blob].counts if blob in snapshots else None for blob in blobs}


def _transcripts(project: Project, model: str, *, clip: str, most: int) -> Series:
    name = file_stem(clip) + SUFFIX
    path = f"snapshots/{model}/{name}"
    moments = []
    for commit in _commits(project, path, most):
        files = read_files(project.root, commit.id, path)
        snapshot = parse_set(model, ((name, data) for data in files.values())).snapshots.get(clip)
        if snapshot:
            rate = snapshot.counts.rate if snapshot.counts else None
            moments.append(Moment(commit, rate, quoted(snapshot.transcript.text)))
        else:
            moments.append(Moment(commit, None, "(unreadable)" if files else "(removed)"))
    return Series(title=f"{model} / {clip}", topic=Topic.TRANSCRIPT, measure="error rate", moments=moments)


def _speeds(project: Project, model: str, *, figure: str, most: int) -> Iterator[Series]:
    """One series for each kind of machine that has a baseline."""
    for file in sorted((project.snapshots / model).glob("bench.*.json")):
        path = file.relative_to(project.root).as_posix()
        moments = []
        for commit in _commits(project, path, most):
            try:
                baseline = parse_baseline(read_files(project.root, commit.id, path).get(path, b""), path)
            except DamagedBaseline:
                continue
            if figure in baseline.figures:
                moments.append(Moment(commit, median(baseline.figures[figure]), scale_of(figure).unit))
        machine = file.stem.removeprefix("bench.")
        yield Series(title=f"{model} on {machine}", topic=Topic.SPEED, measure=figure, moments=moments)


def _commits(project: Project, path: str, most: int) -> list[Commit]:
    """The last commits that touched this path, oldest first. A merged branch counts as its merge."""
    if not find_commit(project.root, "HEAD"):
        return []
    options = ["--first-parent", "--reverse", f"--max-count={most}", "-z", "--format=%H %as %s"]
    log = git(project.root, "log", *options, "--", f":(literal){path}").decode(errors="replace")
    return [Commit(*entry.split(" ", 2)) for entry in log.split("\0") if entry]
