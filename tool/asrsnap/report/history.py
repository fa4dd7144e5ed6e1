"""Figures by commit, as a table and a chart."""

import json
from dataclasses import asdict

from asrsnap.records.history import Series
from asrsnap.report.charts import line_chart
from asrsnap.report.html import page
from asrsnap.report.layout import table
from asrsnap.wording import printable, shortened

_BAR_CELLS = 24


def _rows(series: Series) -> list[list[str]]:
    rows = [[m.commit[:8], m.date, shortened(m.subject, 40), series.shown(m.value), m.detail] for m in series.moments]
    return [["commit", "date", "subject", series.measure, ""], *rows]


def as_terminal(histories: list[Series]) -> str:
    blocks = []
    for series in histories:
        rows, highest = _rows(series), max((moment.value or 0 for moment in series.moments), default=0) or 1
        bars = [
            "",
            *("" if series.is_text else "█" * round(_BAR_CELLS * (m.value or 0) / highest) for m in series.moments),
        ]
        lines = table([[*row[:4], bar, row[4]] for row, bar in zip(rows, bars, strict=True)], (0, 1, 2, 4, 5))
        blocks.append("\n".join([printable(series.title), *(f"  {line}" for line in lines)]))
    return "\n\n".join(blocks) + "\n"


def as_html(histories: list[Series]) -> str:
    sections = []
    for series in histories:
        labels, values = [moment.commit[:7] for moment in series.moments], [moment.value for moment in series.moments]
        chart = (
            line_chart(series.measure.capitalize(), labels, {series.measure: values}, series.shown) if labels else None
        )
        sections.append((series.title, None if series.is_text else chart, _rows(series)))
    return page("history.html", sections=sections)


def as_json(histories: list[Series]) -> str:
    listed = [
        {"title": one.title, "measure": one.measure, "commits": list(map(asdict, one.moments))} for one in histories
    ]
    return json.dumps({"series": listed}, ensure_ascii=False) + "\n"
