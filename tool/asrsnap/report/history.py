"""The result of `asrsnap history`: figures by commit, as a table and a chart."""

from functools import partial
from typing import Any

from asrsnap.records.history import Moment, Series, Topic
from asrsnap.report.charts import LineChart, line_chart
from asrsnap.report.layout import indented, table
from asrsnap.wording import as_json_line, percent, printable

_BAR_CELLS = 16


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
    from asrsnap.report.pages import render_page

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
