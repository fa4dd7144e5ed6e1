"""Delimited text, as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from asrsnap.errors import AsrsnapError
from asrsnap.wording import quoted

MAX_ROWS = 1_000_000
_HEADER_WITHIN = 30  # lines
# A spreadsheet runs a cell that starts with one of these; an apostrophe in front keeps it text.
_FORMULA = re.compile(r"'*[=+\-@]")


class Row(NamedTuple):
    line: int
    cells: dict[str, str]


class Header(NamedTuple):
    known: int  # columns; 0 if there is no header
    at: int
    delimiter: str


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[Row] = field(default_factory=list)
    delimiter: str = ","
    title: str = ""  # whatever stood above the header


def column_name(written: str) -> str:
    return re.sub(r"\s+", "_", written.strip().lower())


def find_header(lines: Sequence[str], *, needs: Collection[str], knows: Collection[str]) -> Header:
    """The early line with a column of `needs` and the most columns of `knows`."""
    csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, lines))))
    best = Header(0, 0, ",")
    for at, written in enumerate(lines[:_HEADER_WITHIN]):
        for delimiter in ",;\t|":
            names = set(map(column_name, next(csv.reader([written], delimiter=delimiter, skipinitialspace=True), [])))
            if not names.isdisjoint(needs) and (known := len(names.intersection(knows))) > best.known:
                best = Header(known, at, delimiter)
    return best


def parse_table(
    text: str, place: str, *, needs: Collection[str], knows: Collection[str], literal_quotes: bool = False
) -> Table:
    if conflict := re.search(r"^<{7} ", text, re.MULTILINE):
        line = text.count("\n", 0, conflict.start()) + 1
        raise AsrsnapError(f"{place}, line {line}: a merge conflict is unresolved. Run `asrsnap settle`, or edit it.")
    lines = io.StringIO(text, newline=None).readlines()
    known, at, delimiter = find_header(lines, needs=needs, knows=knows)
    if not known:
        raise AsrsnapError(f"{place}: no header row. It needs one of the columns {', '.join(needs)}.")
    records = _records(lines, at, delimiter, place, literal_quotes)
    columns = [column_name(cell) for cell in next(records)[1]]
    for name in columns:
        if name and columns.count(name) > 1:
            raise AsrsnapError(f"{place}, line {at + 1}: the column {quoted(name)} is there twice. Remove one.")
    for line, cells in enumerate(csv.reader(lines[:at], delimiter=delimiter), 1):
        if len(cells) == len(columns) and sum(map(bool, cells)) > 1:
            raise AsrsnapError(f"{place}, line {line}: this looks like a row, above the header. Move the header up.")
    rows = []
    for line, cells in records:
        if len(cells) > len(columns) or "" in columns:
            _refuse_unnamed(cells, columns, f"{place}, line {line}", delimiter)
        rows.append(Row(line, {name: cell for name, cell in zip(columns, cells, strict=False) if cell and name}))
        if len(rows) > MAX_ROWS:
            raise AsrsnapError(f"{place} is over the limit of {MAX_ROWS:,} rows.")
    return Table([name for name in columns if name], rows, delimiter, "".join(lines[:at]))


def _refuse_unnamed(cells: list[str], columns: list[str], place: str, delimiter: str) -> None:
    for at, cell in enumerate(cells):
        # An unnamed first column of numbers is the index that pandas writes.
        if cell and not (at < len(columns) and columns[at]) and not (at == 0 and cell.isdecimal()):
            raise AsrsnapError(
                f"{place}: {quoted(cell[:60])} is under no column name. Name the column, or put double quotes "
                f"around text that holds {quoted(delimiter)}."
            )


def _records(
    lines: list[str], start: int, delimiter: str, place: str, literal_quotes: bool
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        lines[start:],
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if literal_quotes else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )
    line = start + 1
    try:
        for record in reader:
            cells = [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell.strip() for cell in record]
            if any(cells):
                yield line, cells
            line = start + reader.line_num + 1
    except csv.Error:
        raise AsrsnapError(
            f'{place}, line {line}: a double quote is not closed, or text follows it. Inside quotes, write " as "".'
        ) from None


def render_table(table: Table) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=table.delimiter, lineterminator="\n")
    for cells in [table.columns, *([row.cells.get(name, "") for name in table.columns] for row in table.rows)]:
        writer.writerow(f"'{cell}" if _FORMULA.match(cell) else cell for cell in cells)
    return table.title + text.getvalue()
