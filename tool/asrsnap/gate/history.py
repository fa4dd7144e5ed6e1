"""`asrsnap history`: what the snapshots said at each commit."""

from collections.abc import Iterator
from contextlib import suppress
from statistics import median

from asrsnap.bench.baselines import DamagedBaseline, parse_baseline
from asrsnap.errors import AsrsnapError
from asrsnap.gate.sides import Source
from asrsnap.programs import git
from asrsnap.project import Project
from asrsnap.records.bench import scale_of
from asrsnap.records.clip import slices_of
from asrsnap.records.counts import Counts, total
from asrsnap.records.history import Moment, Series
from asrsnap.records.ids import file_stem, id_of_stem
from asrsnap.revisions import find_commit, list_blobs, read_blobs, read_files
from asrsnap.snapshots.sets import SUFFIX, parse_set
from asrsnap.wording import plural, quoted


def _commits(project: Project, most: int, *paths: str) -> list[tuple[str, str, str]]:
    """(commit, date, subject), oldest first. A merged branch counts as its merge."""
    if not find_commit(project.root, "HEAD"):
        return []
    literal = (f":(literal){path}" for path in paths)
    log = git(
        project.root, "log", "--first-parent", "--reverse", f"-{most}", "-z", "--format=%H %as %s", "--", *literal
    )
    return [
        (line[0], line[1], " ".join(line[2:]))
        for entry in log.decode(errors="replace").split("\0")
        if (line := entry.split())
    ]


def rate_history(project: Project, model: str, chosen: str | None, most: int) -> Series:
    folder, moments = f"snapshots/{model}/", []
    name = chosen and (chosen if "=" in chosen else f"tags={chosen}")
    known: dict[str, Counts | None] = {}  # by blob, so that an unchanged snapshot is read once
    for commit, date, subject in _commits(project, most, folder):
        blobs = {
            id_of_stem(path[len(folder) : -len(SUFFIX)]): blob
            for path, blob in list_blobs(project.root, commit, folder).items()
            if path.endswith(SUFFIX)
        }
        if name:
            members = slices_of(Source(commit[:8], project.root, commit).clips).get(name, [])
            blobs = {clip: blobs[clip] for clip in members if clip in blobs}
        unread = list(set(blobs.values()) - known.keys())
        parsed = parse_set(model, zip(unread, read_blobs(project.root, unread), strict=True)).snapshots
        known |= {blob: parsed[blob].counts if blob in parsed else None for blob in unread}
        counts = total(filter(None, (known[blob] for blob in blobs.values())))
        if blobs:
            detail = f"{counts.errors:,}/{counts.tokens:,} in {plural(len(blobs), 'clip')}"
            moments.append(Moment(commit, date, subject, counts.rate, detail))
    return Series(f"{model} / {name}" if name else model, "error rate", moments)


def clip_history(project: Project, model: str, clip: str, most: int) -> Series:
    name = file_stem(clip) + SUFFIX
    moments: list[Moment] = []
    for commit, date, subject in _commits(project, most, f"snapshots/{model}/{name}"):
        files = read_files(project.root, commit, f"snapshots/{model}/{name}")
        snapshot = parse_set(model, ((name, data) for data in files.values())).snapshots.get(clip)
        detail = quoted(snapshot.transcript.text) if snapshot else "(unreadable)" if files else "(removed)"
        moments.append(
            Moment(commit, date, subject, snapshot.counts.rate if snapshot and snapshot.counts else None, detail)
        )
    return Series(f"{model} / {clip}", "error rate", moments, is_text=True)


def speed_history(project: Project, model: str, figure: str, most: int) -> Iterator[Series]:
    for path in sorted((project.snapshots / model).glob("bench.*.json")):
        place, moments = path.relative_to(project.root).as_posix(), []
        for commit, date, subject in _commits(project, most, place):
            with suppress(DamagedBaseline):
                figures = parse_baseline(read_files(project.root, commit, place).get(place, b""), place).figures
                if figure in figures:
                    moments.append(Moment(commit, date, subject, median(figures[figure]), scale_of(figure).unit))
        yield Series(f"{model} on {path.stem.removeprefix('bench.')}", figure, moments, is_rate=False)


def history(
    project: Project, models: list[str], *, chosen: str | None, clip: str | None, figure: str | None, most: int
) -> list[Series]:
    found: list[Series] = []
    for model in models:
        if not figure:
            found.append(
                clip_history(project, model, clip, most) if clip else rate_history(project, model, chosen, most)
            )
        if not clip and not chosen:
            found += speed_history(project, model, figure or "real_time_factor", most)
    if not any(series.moments for series in found):
        raise AsrsnapError(f"No commit has a snapshot of {quoted(clip or chosen or figure or ', '.join(models))}.")
    return [series for series in found if series.moments]
