"""Speed checks, edits to the gate and history, rendered from records made here."""

import json

import click
import pytest

from asrsnap.commands import history
from asrsnap.commands.history import Commit, Moment, Series, Topic
from asrsnap.judge.mistakes import Mistakes
from asrsnap.judge.results import Comparison, GateEdit
from asrsnap.records.bench import BenchResult, FigureResult
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.report import json as json_report
from asrsnap.report import markdown, terminal
from asrsnap.report.html import page
from asrsnap.report.html.audio import Sounds
from asrsnap.report.html.clips import PageExtras
from asrsnap.report.summary import Tone, headline
from judging import state_of, suite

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


@pytest.mark.parametrize(
    ("figure", "problem", "expected"),
    [
        (FIGURES[0], "", "The gate passes, but speed or memory is worse"),
        (FigureResult("latency_p95", now=1, is_unproven=True), "", "The gate passes, but speed is unproven"),
        (FIGURES[1], "There is no baseline.", "The gate passes, but speed could not be compared"),
    ],
)
def test_every_format_has_the_speed_in_its_headline(figure, problem, expected):
    bench = BenchResult("main", "desk", "baseline", [figure], errors={}, problem=problem)
    comparison = Comparison("v1", "v2", models={}, benches=[bench])
    html = page.render(comparison, PageExtras(Sounds({}), Mistakes({}, []), NormalizerOptions()))
    assert click.unstyle(terminal.render_comparison(comparison)).startswith(f"{expected} (")
    assert f"## 🔎 asrsnap: {expected}\n" in markdown.render(comparison)
    assert json.loads(json_report.render(comparison))["headline"] == expected
    assert f"<title>asrsnap: {expected}</title>" in html
    assert f"<h1>{expected}</h1>" in html
    assert "card verdict news" in html


@pytest.mark.parametrize(
    ("changed", "figure", "expected"),
    [
        (0, FIGURES[1], ("The gate passes", Tone.GOOD)),
        (12, FIGURES[0], ("The gate fails, and speed or memory is worse", Tone.BAD)),
    ],
)
def test_speed_is_told_beside_the_verdict_on_the_transcripts(changed, figure, expected):
    models = {"main": state_of(suite(count=12, changed=changed)).result}
    bench = BenchResult("main", "desk", "baseline", [figure], errors={})
    assert headline(Comparison("snapshots", "run", models, pending=True, benches=[bench])) == expected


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
