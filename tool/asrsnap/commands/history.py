"""`asrsnap history`: what the snapshots held at each commit, as a table and a chart. It needs no run."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import click

from asrsnap.bench.baselines import DamagedBaseline, parse_baseline
from asrsnap.commands.shared import emit, format_option, here, output_option
from asrsnap.errors import AsrsnapError
from asrsnap.gate.sides import Source
from asrsnap.programs import find_commit, git_entries
from asrsnap.project import Project
from asrsnap.records.bench import scale_of
from asrsnap.records.clip import slices_of
from asrsnap.records.counts import Counts
from asrsnap.records.ids import file_stem, id_of_stem
from asrsnap.records.snapshot import Snapshot
from asrsnap.report.html.charts import LineChart, line_chart
from asrsnap.report.html.page import render_page
from asrsnap.report.layout import indented, table
from asrsnap.revisions import Blobs, list_blobs, log_paths, read_blobs
from asrsnap.scoring.metrics import Attempt, Score, measure_all, total_score
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.snapshots.store import SUFFIX, parse_set
from asrsnap.wording import as_json_line, percent, plural, printable, quoted

_USUAL_FIGURE = "real_time_factor"
_BAR_CELLS = 16


class Topic(Enum):
    """What a series follows."""

    ERROR_RATE = auto()  # or another metric
    TRANSCRIPT = auto()  # of one clip, with that clip's error rate
    SPEED = auto()


class Commit(NamedTuple):
    id: str
    date: str
    subject: str


class Moment(NamedTuple):
    commit: Commit
    value: float | None
    detail: str  # the counts behind a rate, a transcript, or a unit


class Series(NamedTuple):
    title: str
    topic: Topic
    measure: str  # the name of its values
    moments: list[Moment]  # oldest first


@click.command()
@click.argument("models", nargs=-1)
@click.option("--slice", "slice_name", metavar="COLUMN=VALUE", help="One slice's error rate.")
@click.option("--clip", metavar="ID", help="Each transcript that one clip has had.")
@click.option("--figure", help="A figure of the speed baselines, such as latency_p95.")
@click.option("-n", "--last", "most", type=click.IntRange(1), default=50, show_default=True, help="Commits.")
@format_option("terminal", "html", "json")
@output_option
def history(
    models: Sequence[str],
    slice_name: str | None,
    clip: str | None,
    figure: str | None,
    most: int,
    form: str,
    output: Path | None,
) -> None:
    """Show the error rate, the other metrics and the speed at each commit."""
    project = here()
    found: list[Series] = []
    models = models or list(project.settings.models)
    if slice_name and "=" not in slice_name:
        slice_name = f"tags={slice_name}"
    for model in models:
        if figure:
            found += _speeds(project, model, figure, most)
        elif clip:
            found.append(_transcripts(project, model, clip, most))
        else:
            error_rate, *other_metrics = _rates(project, model, slice_name, most)
            found += [error_rate, *(() if slice_name else _speeds(project, model, _USUAL_FIGURE, most)), *other_metrics]
    found = [series for series in found if series.moments]
    if not found:
        raise AsrsnapError(f"No commit has a snapshot of {quoted(figure or clip or slice_name or ', '.join(models))}.")
    emit({"terminal": as_terminal, "html": as_html, "json": as_json}[form](found), output)


def _versions(project: Project, path: str, most: int) -> Iterator[tuple[Commit, Blobs]]:
    """The last commits that changed the files at this path, oldest first. A merged branch counts as its merge."""
    if not find_commit(project.root, "HEAD"):
        return
    options = ["--first-parent", "--reverse", f"--max-count={most}", "-z", "--format=%H %as %s"]
    earlier: Blobs = {}
    for entry in git_entries(project.root, "log", *options, "--", *log_paths(path)):
        commit = Commit(*entry.split(" ", 2))
        blobs = list_blobs(project.root, commit.id, path)
        if blobs != earlier:  # a private project's snapshots.dvc changes for the other files too
            yield commit, blobs
        earlier = blobs


def _rates(project: Project, model: str, slice_name: str | None, most: int) -> list[Series]:
    """The error rate as the snapshots store it, and then each other metric that has something to show."""
    folder, title = f"snapshots/{model}/", f"{model} / {slice_name}" if slice_name else model
    keywords = {clip.id: clip.keywords for clip in project.clips}
    scores: dict[tuple[str, str], Score] = {}  # by clip and blob, so that a snapshot that has not changed is read once
    moments: dict[str, list[Moment]] = {"error rate": []}
    for commit, files in _versions(project, folder, most):
        blobs = {id_of_stem(path[len(folder) : -len(SUFFIX)]): files[path] for path in files if path.endswith(SUFFIX)}
        if slice_name:
            clips_then = Source(commit.id[:8], project.root, commit.id).clips
            blobs = {clip: blobs[clip] for clip in slices_of(clips_then).get(slice_name, []) if clip in blobs}
        if not blobs:
            continue
        unread = list(blobs.items() - scores.keys())
        for (clip, blob), data in zip(unread, read_blobs(project.root, [blob for _, blob in unread]), strict=True):
            scores[clip, blob] = _score_of(project, _snapshot_in(model, clip, data), keywords.get(clip, ()))
        score = total_score([scores[key] for key in blobs.items()])
        detail = f"{score.mixed.errors:,}/{score.mixed.tokens:,} in {plural(len(blobs), 'clip')}"
        moments["error rate"].append(Moment(commit, score.mixed.rate, detail))
        for metric, share in score.metrics.figures():
            moments.setdefault(metric.title, []).append(Moment(commit, share.rate, f"{share.count:,}/{share.of:,}"))
    return [Series(title, Topic.ERROR_RATE, measure, own) for measure, own in moments.items()]


def _snapshot_in(model: str, clip: str, data: bytes) -> Snapshot | None:
    return parse_set(model, [(file_stem(clip) + SUFFIX, data)]).snapshots.get(clip)


def _score_of(project: Project, snapshot: Snapshot | None, keywords: tuple[str, ...]) -> Score:
    """Snapshots store no other metric, so those are worked out with today's settings and keywords."""
    if not snapshot:
        return Score()
    normalizer = normalizer_for(project.settings.style, snapshot.language)
    metrics = measure_all(Attempt(snapshot.reference, snapshot.transcript, normalizer, keywords))
    return Score(mixed=snapshot.counts or Counts(), metrics=metrics)


def _transcripts(project: Project, model: str, clip: str, most: int) -> Series:
    moments = []
    for commit, blobs in _versions(project, f"snapshots/{model}/{file_stem(clip)}{SUFFIX}", most):
        snapshot = _snapshot_in(model, clip, b"".join(read_blobs(project.root, list(blobs.values()))))
        if snapshot:
            moments.append(Moment(commit, (snapshot.counts or Counts()).rate, quoted(snapshot.transcript.text)))
        else:
            moments.append(Moment(commit, None, "(unreadable)" if blobs else "(removed)"))
    return Series(f"{model} / {clip}", Topic.TRANSCRIPT, "error rate", moments)


def _speeds(project: Project, model: str, figure: str, most: int) -> Iterator[Series]:
    """One series for each kind of machine that has a baseline."""
    for file in sorted((project.snapshots / model).glob("bench.*.json")):
        path, moments = f"snapshots/{model}/{file.name}", []
        for commit, blobs in _versions(project, path, most):
            with suppress(DamagedBaseline):
                figures = parse_baseline(b"".join(read_blobs(project.root, list(blobs.values()))), path).figures
                if figure in figures:
                    moments.append(Moment(commit, median(figures[figure]), scale_of(figure).unit))
        yield Series(f"{model} on {file.stem.removeprefix('bench.')}", Topic.SPEED, figure, moments)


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
    listed = []
    for series in histories:
        commits = [
            {"commit": commit.id, "date": commit.date, "subject": commit.subject, "value": value, "detail": detail}
            for commit, value, detail in series.moments
        ]
        listed.append({"title": series.title, "measure": series.measure, "commits": commits})
    return as_json_line({"series": listed})
