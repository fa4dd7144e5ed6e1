"""The result of `asrsnap errors`, for a terminal, as Markdown and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from click import style

from asrsnap.records.counts import counts_as_json
from asrsnap.records.mistakes import Group, Mistakes, ModelMistakes
from asrsnap.report import markup
from asrsnap.report.layout import indented, table
from asrsnap.report.mistake_tables import Table, doubts_table, model_tables, overview
from asrsnap.wording import as_json_line, printable, shortened

_WIDEST_CELL = 64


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


def _terminal_table(one: Table) -> list[str]:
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


def _markdown_table(one: Table) -> list[str]:
    def cells(row: Sequence[str]) -> Iterator[str]:
        for at, cell in enumerate(row):
            yield cell if at in one.number_columns else markup.code(cell, 80)

    header = [name.capitalize() for name in one.header]
    return markup.table(header, [list(cells(row)) for row in one.rows], one.number_columns)


def as_json(mistakes: Mistakes) -> str:
    document = {
        "models": {name: _model_as_json(model) for name, model in mistakes.models.items()},
        "doubtful_references": [asdict(doubt) for doubt in mistakes.doubtful_references],
    }
    return as_json_line(document)


def _model_as_json(model: ModelMistakes) -> dict[str, Any]:
    return {
        "from": model.origin,
        "clips": model.whole.clips,
        "total": counts_as_json(model.whole.counts),
        "confusions": [vars(mistake) for mistake in model.confusions],
        "losses": [vars(mistake) for mistake in model.losses],
        "insertions": [vars(mistake) for mistake in model.insertions],
        "keywords": [vars(keyword) for keyword in model.keywords],
        "slices": [_group_as_json(group) for group in model.slices],
        "lengths": [_group_as_json(group) for group in model.lengths],
    }


def _group_as_json(group: Group) -> dict[str, Any]:
    return {"name": group.name, "clips": group.clips, **counts_as_json(group.counts)}
