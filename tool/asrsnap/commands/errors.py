"""`asrsnap errors`: what each model gets wrong."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
from click import style

from asrsnap.commands.shared import emit, format_option, here, output_option, slice_option
from asrsnap.errors import AsrsnapError
from asrsnap.gate.state import load_state
from asrsnap.judge.mistakes import Group, Mistakes, ModelMistakes, find_mistakes, scored_clips
from asrsnap.project import Project
from asrsnap.records.counts import counts_as_json
from asrsnap.report import markup
from asrsnap.report.layout import indented, table
from asrsnap.report.mistakes import MistakeTable, doubts_table, model_tables, overview
from asrsnap.run.staleness import REFRESH
from asrsnap.wording import as_json_line, printable, shortened

_WIDEST_CELL = 64


@click.command()
@click.argument("models", nargs=-1)
@slice_option
@click.option("-n", "--top", "most", type=click.IntRange(1), default=10, show_default=True, help="Rows in each table.")
@format_option("terminal", "markdown", "json")
@output_option
def errors(models: tuple[str, ...], slices: tuple[str, ...], most: int, form: str, output: Path | None) -> None:
    """Show what each model gets wrong.

    It reads the run if that is fresh, and otherwise the snapshots. No audio or model is needed.
    """

    mistakes = project_mistakes(here(), models, slices)
    if form == "json":
        text = as_json(mistakes)
    elif form == "markdown":
        text = as_markdown(mistakes, most)
    else:
        text = as_terminal(mistakes, most)
    emit(click.unstyle(text) if output else text, output)


def project_mistakes(project: Project, models: Sequence[str] = (), slices: Sequence[str] = ()) -> Mistakes:
    """From each model's run if that is fresh and whole, and otherwise from its snapshots."""
    project.require_clips()
    style = project.settings.style
    results = {name: load_state(project, name, slices).result for name in project.model_names(models)}
    origins = {name: "snapshots" if result.problems else "run" for name, result in results.items()}
    clips = {
        name: scored_clips(result, style, from_old_side=origins[name] == "snapshots")
        for name, result in results.items()
    }
    if any(clips.values()):
        return find_mistakes(clips, origins)
    name, result = next(iter(results.items()))
    if any(one.clip.text for one in result.clips.values()):
        raise AsrsnapError(f"{name} has neither a fresh run nor snapshots of these clips. {REFRESH}")
    raise AsrsnapError("No clip has a reference, so nothing is an error. Fill in the `text` column of clips.csv.")


def as_terminal(mistakes: Mistakes, most: int) -> str:
    """`most` is the number of rows in each table."""
    lines = []
    for name, model in mistakes.models.items():
        lines += ["", style(printable(f"{name}: {overview(model)}"), bold=True)]
        for one in model_tables(model, most):
            lines += ["", *indented(_terminal_table(one))]
    if mistakes.doubtful_references:
        lines += ["", *_terminal_table(doubts_table(mistakes, most))]
    return "\n".join(lines[1:]) + "\n"


def _terminal_table(one: MistakeTable) -> list[str]:
    rows = [one.header, *([shortened(cell, _WIDEST_CELL) for cell in row] for row in one.rows)]
    text_columns = [at for at in range(len(one.header)) if at not in one.number_columns]
    return [style(one.title, bold=True), *indented(table(rows, text_columns))]


def as_markdown(mistakes: Mistakes, most: int) -> str:
    lines = ["## asrsnap: what the transcripts get wrong"]
    for name, model in mistakes.models.items():
        lines += ["", f"### {markup.code(name)}", "", markup.sentence(overview(model))]
        for one in model_tables(model, most):
            lines += ["", f"**{one.title}**", *_markdown_table(one)]
    if mistakes.doubtful_references:
        doubts = doubts_table(mistakes, most)
        lines += ["", f"### {doubts.title}", *_markdown_table(doubts)]
    return markup.document(lines)


def _markdown_table(one: MistakeTable) -> list[str]:
    numbers = one.number_columns
    rows = [[cell if at in numbers else markup.code(cell, 80) for at, cell in enumerate(row)] for row in one.rows]
    return markup.table([name.capitalize() for name in one.header], rows, numbers)


def as_json(mistakes: Mistakes) -> str:
    models = {name: _model_as_json(model) for name, model in mistakes.models.items()}
    return as_json_line({"models": models, "doubtful_references": list(map(asdict, mistakes.doubtful_references))})


def _model_as_json(model: ModelMistakes) -> dict[str, Any]:
    return {
        "from": model.origin,
        "clips": model.whole.clips,
        "total": counts_as_json(model.whole.counts),
        **model.metrics.as_json(),
        "confusions": [vars(mistake) for mistake in model.confusions],
        "losses": [vars(mistake) for mistake in model.losses],
        "insertions": [vars(mistake) for mistake in model.insertions],
        "keywords": [vars(keyword) for keyword in model.keywords],
        "unsaid_keywords": [vars(mistake) for mistake in model.unsaid_keywords],
        "slices": [_group_as_json(group) for group in model.slices],
        "lengths": [_group_as_json(group) for group in model.lengths],
    }


def _group_as_json(group: Group) -> dict[str, Any]:
    return {"name": group.name, "clips": group.clips, **counts_as_json(group.counts)}
