"""Speed checks, edits to the gate and history, rendered from records made here."""

import click

from asrsnap.commands import history
from asrsnap.commands.history import Commit, Moment, Series, Topic
from asrsnap.judge.mistakes import Mistakes
from asrsnap.judge.results import Comparison, GateEdit
from asrsnap.records.bench import BenchResult, FigureResult
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.report import markdown, terminal
from asrsnap.report.html import page
from asrsnap.report.html.audio import Sounds
from asrsnap.report.html.clips import PageExtras

FIGURES = [
    FigureResult("latency_p95", now=0.65, baseline=0.5, worse_by=0.3, failure="over the allowed 15%"),
    FigureResult("throughput@8", now=250, baseline=125, worse_by=-0.5),
    FigureResult("success_rate", now=1, baseline=1, worse_by=0),
    FigureResult("host_memory", now=1200),
]
EDITS = [
    GateEdit("tolerance", "error_rise (not set) -> 0.5", is_public=True),
    GateEdit("reference", "dose", '"15" -> "<b>50"'),
]
COMMITS = [
    Commit("a1" * 20, "2026-03-01", "Add the first clips"),
    Commit("b2" * 20, "2026-03-09", "Try <int8> weights"),
]


def between(page, start, end):
    return page[page.index(start) : page.index(end)]


def test_speed_and_edits(golden):
    bench = BenchResult("main", "desk", "baseline", FIGURES, errors={"timeout": 2})
    comparison = Comparison("v1", "v2", models={}, edits=EDITS, benches=[bench])
    assert click.unstyle(terminal.render_comparison(comparison)) == golden("txt", "terminal")
    assert markdown.render(comparison) == golden("md", "markdown")
    html = page.render(comparison, PageExtras(Sounds({}), Mistakes({}, []), NormalizerOptions()))
    assert between(html, "<main>", '<section id="clips"') == golden("html", "html")


def test_history(golden):
    def series(topic, measure, *values_and_details):
        moments = [Moment(commit, *pair) for commit, pair in zip(COMMITS, values_and_details, strict=True)]
        return Series("main", topic, measure, moments)

    histories = [
        series(Topic.ERROR_RATE, "error rate", (0.05, "5/100 in 9 clips"), (0.08, "8/100 in 9 clips")),
        series(Topic.TRANSCRIPT, "error rate", (0.0, '"take 15 mg"'), (None, "(removed)")),
        series(Topic.SPEED, "host_memory", (1200, "MB"), (640, "MB")),
    ]
    assert history.as_terminal(histories) == golden("txt", "terminal")
    assert history.as_json(histories) == golden("json", "json")
    assert between(history.as_html(histories), "<main>", "</main>") == golden("html", "html")
