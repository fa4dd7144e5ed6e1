"""`asrsnap history`: what the snapshots held at each commit, as a table and a chart. It needs no run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import click

from asrsnap.bench.baselines import DamagedBaseline, parse_baseline
from asrsnap.commands.shared import emit, format_option, here, output_option
from asrsnap.errors import AsrsnapError
from asrsnap.gate.sides import Source
from asrsnap.programs import find_commit, git
from asrsnap.project import Project
from asrsnap.records.bench import scale_of
from asrsnap.records.clip import slices_of
from asrsnap.records.counts import Counts
from asrsnap.records.ids import file_stem, id_of_stem
from asrsnap.report.html.charts import LineChart, line_chart
from asrsnap.report.html.page import render_page
from asrsnap.report.layout import indented, table
from asrsnap.revisions import list_blobs, log_paths, read_blobs, read_files
from asrsnap.scoring.measures import Score, total_score
from asrsnap.scoring.metrics import Attempt, measure_all
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.snapshots.store import SUFFIX, parse_set
from asrsnap.wording import as_json_line, percent, plural, printable, quoted

_USUAL_FIGURE = "real_time_factor"

_BAR_CELLS = 16


@click.command()
@click.argument("models", nargs=-1)
@click.option("--slice", "slice_name", metavar="COLUMN=VALUE", help="One slice's error rate.")
@click.option("--clip", metavar="ID", help="Each transcript that one clip has had.")
@click.option("--figure", help="A figure of the speed baselines, such as latency_p95.")
@click.option("-n", "--last", "most", type=click.IntRange(1), default=50, show_default=True, help="Commits.")
@format_option("terminal", "html", "json")
@output_option
def history(models: tuple[str, ...], form: str, output: Path | None, **which: Any) -> None:
    """Show the error rate, the other metrics and the speed at each commit."""

    series = read_history(here(), models, **which)
    emit({"terminal": as_terminal, "html": as_html, "json": as_json}[form](series), output)


class Topic(Enum):
    """What a series follows."""

    ERROR_RATE = auto()  # or another metric
    TRANSCRIPT = auto()  # of one clip, with that clip's error rate
    SPEED = auto()


@dataclass(frozen=True)
class Commit:
    id: str
    date: str
    subject: str


@dataclass(frozen=True)
class Moment:
    commit: Commit
    value: float | None
    detail: str  # the counts behind a rate, a transcript, or a unit


@dataclass(frozen=True)
class Series:
    title: str
    topic: Topic
    measure: str  # the name of its values
    moments: list[Moment]  # oldest first


def read_history(
    project: Project, models: Sequence[str], *, slice_name: str | None, clip: str | None, figure: str | None, most: int
) -> list[Series]:
    """Each model's rates and speed, or just the slice, clip or figure named, over the last `most` commits."""
    models = models or list(project.settings.models)
    if slice_name and "=" not in slice_name:
        slice_name = f"tags={slice_name}"
    found: list[Series] = []
    for model in models:
        if figure:
            found += _speeds(project, model, figure=figure, most=most)
        elif clip:
            found.append(_transcripts(project, model, clip=clip, most=most))
        else:
            error_rate, *other_metrics = _rates(project, model, slice_name=slice_name, most=most)
            speeds = () if slice_name else _speeds(project, model, figure=_USUAL_FIGURE, most=most)
            found += [error_rate, *speeds, *other_metrics]
    found = [series for series in found if series.moments]
    if not found:
        raise AsrsnapError(f"No commit has a snapshot of {quoted(figure or clip or slice_name or ', '.join(models))}.")
    return found


def _rates(project: Project, model: str, *, slice_name: str | None, most: int) -> list[Series]:
    """The error rate as the snapshots store it, and then each other metric that has something to show."""
    folder, title = f"snapshots/{model}/", f"{model} / {slice_name}" if slice_name else model
    scores: dict[tuple[str, str], Score] = {}  # by clip and blob, so that a snapshot that has not changed is read once
    moments: dict[str, list[Moment]] = {"error rate": []}
    for commit in _commits(project, folder, most):
        blobs = _snapshot_blobs(project, commit, folder)
        if slice_name:
            clips_then = Source(commit.id[:8], project.root, commit.id).clips
            blobs = {clip: blobs[clip] for clip in slices_of(clips_then).get(slice_name, []) if clip in blobs}
        if not blobs:
            continue
        scores |= _read_scores(project, model, list(blobs.items() - scores.keys()))
        score = total_score([scores[key] for key in blobs.items()])
        detail = f"{score.mixed.errors:,}/{score.mixed.tokens:,} in {plural(len(blobs), 'clip')}"
        moments["error rate"].append(Moment(commit, score.mixed.rate, detail))
        for metric, share in score.metrics.figures():
            moments.setdefault(metric.title, []).append(Moment(commit, share.rate, f"{share.count:,}/{share.of:,}"))
    return [Series(title, Topic.ERROR_RATE, measure, own) for measure, own in moments.items()]


def _snapshot_blobs(project: Project, commit: Commit, folder: str) -> dict[str, str]:
    """git's id for each clip's snapshot."""
    return {
        id_of_stem(path.removeprefix(folder).removesuffix(SUFFIX)): blob
        for path, blob in list_blobs(project.root, commit.id, folder).items()
        if path.endswith(SUFFIX)
    }


def _read_scores(project: Project, model: str, keys: Sequence[tuple[str, str]]) -> dict[tuple[str, str], Score]:
    """Snapshots store no other metric, so those are worked out with today's settings and keywords."""
    blobs = [blob for _, blob in keys]
    snapshots = parse_set(model, zip(blobs, read_blobs(project.root, blobs), strict=True)).snapshots
    keywords = {clip.id: clip.keywords for clip in project.clips}
    scores = dict.fromkeys(keys, Score())
    for clip, blob in keys:
        if snapshot := snapshots.get(blob):
            normalizer = normalizer_for(project.settings.style, snapshot.language)
            attempt = Attempt(snapshot.reference, snapshot.transcript, normalizer, keywords.get(clip, ()))
            scores[clip, blob] = Score(mixed=snapshot.counts or Counts(), metrics=measure_all(attempt))
    return scores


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
    log = git(project.root, "log", *options, "--", *log_paths(path)).decode(errors="replace")
    return [Commit(*entry.split(" ", 2)) for entry in log.split("\0") if entry]


def as_terminal(histories: list[Series]) -> str:
    return "\n\n".join("\n".join(_terminal_lines(series)) for series in histories) + "\n"


def _terminal_lines(series: Series) -> list[str]:
    """The subject comes last, so that it is never cut, however long."""
    highest = max(moment.value or 0 for moment in series.moments)
    rows = [["commit", "date", series.measure, "", "", "subject"]]
    for moment in series.moments:
        commit, value = moment.commit, _shown(series, moment.value)
        if series.topic == Topic.TRANSCRIPT:
            rows.append([commit.id[:8], commit.date, value, "", "", f"{commit.subject}: {moment.detail}"])
        else:
            bar = "█" * round(_BAR_CELLS * (moment.value or 0) / (highest or 1))
            rows.append([commit.id[:8], commit.date, value, bar, moment.detail, commit.subject])
    return [printable(series.title), *indented(table(rows, text_columns=(0, 1, 3, 4, 5)))]


def as_html(histories: list[Series]) -> str:
    return render_page("history.html", histories=histories, chart_of=_chart, shown=_shown)


def _chart(series: Series) -> LineChart | None:
    if series.topic == Topic.TRANSCRIPT:
        return None  # the transcripts say more than a chart would
    return line_chart(
        title=series.measure.capitalize(),
        labels=[moment.commit.id[:7] for moment in series.moments],
        lines={series.measure: [moment.value for moment in series.moments]},
        shown=partial(_shown, series),
    )


def _shown(series: Series, value: float | None) -> str:
    if series.topic == Topic.SPEED and value is not None:
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return percent(value)


def as_json(histories: list[Series]) -> str:
    listed = [
        {"title": series.title, "measure": series.measure, "commits": list(map(_moment_as_json, series.moments))}
        for series in histories
    ]
    return as_json_line({"series": listed})


def _moment_as_json(moment: Moment) -> dict[str, Any]:
    commit = moment.commit
    return {
        "commit": commit.id,
        "date": commit.date,
        "subject": commit.subject,
        "value": moment.value,
        "detail": moment.detail,
    }
