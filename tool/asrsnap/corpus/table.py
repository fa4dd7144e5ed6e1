"""Delimited text, as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from asrsnap.audio.suffixes import is_audio_name
from asrsnap.errors import AsrsnapError
from asrsnap.wording import quoted

MAX_ROWS = 1_000_000
_DELIMITERS = ",;\t|"
_HEADER_WITHIN_LINES = 30
# A spreadsheet runs a cell that starts with one of these. An apostrophe in front keeps it text.
_FORMULA = re.compile(r"'*[=+\-@]")
_QUOTED_LINES = re.compile(r'\t"(?:[^"\t\n]|"")*+\n(?:[^"\t]|"")*+"(?![^\t\r\n])')
_ESCAPED_BY_A_SPREADSHEET = re.compile(r'"(?=.*"".)(?:[^"]|"")*"')

_Quoting = Literal[0, 1, 2, 3]  # one of the csv.QUOTE_ constants

_GROUPED_NUMBER = re.compile(r"\d{1,3}(,\d{3})+\b")
_QUOTED_CELL = re.compile(r'"[^"]*"')
_FENCE = r"(?:```|~~~)[\w`~]*"  # of Markdown
_TOTAL = r"""[\s,;|"*]*+(?:Grand [Tt]otal|Total|(?:GRAND )?TOTAL)s?(?![^\s,;|:"*])"""
_FIGURES = r"""(?:[\d\s,;|:"*.%]|clips|rows|files|=\w+\([\w:$]*\))*+"""
_FOOTER = re.compile(rf"\s*+{_FENCE}\s*|{_TOTAL}{_FIGURES}|[\s,;|]*")
_RULE = re.compile(r":?-{3,}:?")  # each cell under the header of a Markdown table


Cells = dict[str, str]  # by column


class TableRow(NamedTuple):
    line: int
    cells: Cells  # without the empty ones


@dataclass(frozen=True)
class Header:
    index: int  # of its line, from 0
    delimiter: str
    columns: list[str]  # an unnamed one is ""
    is_quoted: bool

    @property
    def is_plain_tsv(self) -> bool:
        return self.delimiter == "\t" and not self.is_quoted


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[TableRow] = field(default_factory=list)
    delimiter: str = ","
    title: str = ""  # whatever stood above the header
    footer: str = ""  # a row of totals or a closing fence


def column_name(written: str) -> str:
    return re.sub(r"\s+", "_", written.strip().lower())


def split_lines(text: str) -> list[str]:
    """Lines that end in a newline, whichever ending they had. Unlike splitlines(), it leaves U+2028 alone."""
    return io.StringIO(text, newline=None).readlines()


def split_footer(lines: list[str]) -> tuple[list[str], str]:
    """The lines of a table or a list, and what follows them: a spreadsheet's row of totals, or a closing fence.

    Such a row opens with "Total" and has nothing else but figures, so a clip with that id and a text is still a clip.
    """
    end = len(lines)
    while end and _FOOTER.fullmatch(lines[end - 1]) and lines[end - 1].count('"') % 2 == 0:
        end -= 1
    footer = "".join(lines[end:])
    return lines[:end], footer if footer.strip(",;| \t\n") else ""


def unfenced(text: str) -> str:
    """A text that was pasted with a Markdown fence around it, without that. Its lines keep their numbers."""
    found = re.fullmatch(rf"(\s*+){_FENCE}(.*\n){_FENCE}\s*", text, re.DOTALL)
    return found[1] + found[2] if found else text


def find_header(lines: Sequence[str], *, needs: Collection[str], knows: Collection[str]) -> Header | None:
    """Of the early lines that have a column of `needs`, the one with the most columns of `knows`."""
    csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, lines))))
    best, most_known = None, 0
    for index, line in enumerate(lines[:_HEADER_WITHIN_LINES]):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            columns = [column_name(cell) for cell in cells]
            known = len({column for column in columns if column in knows})
            if known > most_known and any(column in needs for column in columns):
                best, most_known = Header(index, delimiter, columns, is_quoted='"' in line), known
    return best


def parse_table(
    text: str, place: str, *, needs: Collection[str], knows: Collection[str], literal_quotes: bool = False
) -> Table:
    """With `literal_quotes`, a quotation mark is part of the text, as programs that write tabs mean it.

    A quoted cell of several lines overrules that, since it shows that this program does quote.
    """
    literal_quotes = literal_quotes and not _QUOTED_LINES.search(text)
    _refuse_conflict(text, place)
    lines, footer = split_footer(split_lines(text))
    header = find_header(lines, needs=needs, knows=knows)
    if header is None:
        raise AsrsnapError(f"{place}: no header row. It needs one of the columns {', '.join(needs)}.")
    _check_header(header, lines, place)
    columns = header.columns
    rows = []
    for line, cells in _records(lines, header, place, literal_quotes=literal_quotes):
        if len(cells) > len(columns) or "" in columns:
            _refuse_unnamed(cells, header, f"{place}, line {line}")
        rows.append(TableRow(line, {name: cell for name, cell in zip(columns, cells, strict=False) if name and cell}))
        if len(rows) > MAX_ROWS:
            raise AsrsnapError(f"{place} is over the limit of {MAX_ROWS:,} rows.")
    named = [name for name in columns if name]
    return Table(named, rows, delimiter=header.delimiter, title="".join(lines[: header.index]), footer=footer)


def render_table(table: Table) -> str:
    lines = [table.title, _render_row(table.columns, table.delimiter)]
    for row in table.rows:
        cells = [row.cells.get(name, "") for name in table.columns]
        record = _render_row(cells, table.delimiter)
        if record.count("\n") > 1 and _swallowed_row(split_lines(record), table.columns, table.delimiter):
            record = _render_row(cells, table.delimiter, quote_all=True)
        lines.append(record)
    return "".join(lines) + table.footer


def _render_row(cells: list[str], delimiter: str, *, quote_all: bool = False) -> str:
    text = io.StringIO()
    quoting: _Quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    csv.writer(text, delimiter=delimiter, lineterminator="\n", quoting=quoting).writerow(map(_as_text, cells))
    return text.getvalue()


def _as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _refuse_conflict(text: str, place: str) -> None:
    marker = re.search(r"^<{7} ", text, re.MULTILINE)
    if marker:
        line = text.count("\n", 0, marker.start()) + 1
        raise AsrsnapError(f"{place}, line {line}: a merge conflict is unresolved. Run `asrsnap settle`, or edit it.")


def _check_header(header: Header, lines: list[str], place: str) -> None:
    seen = set()
    for name in filter(None, header.columns):
        if name in seen:
            where = f"{place}, line {header.index + 1}"
            raise AsrsnapError(f"{where}: the column {quoted(name)} is there twice. Remove one.")
        seen.add(name)
    for line, cells in enumerate(csv.reader(lines[: header.index], delimiter=header.delimiter), 1):
        filled = [cell for cell in cells if cell]
        if len(cells) == len(header.columns) and len(filled) > 1:
            raise AsrsnapError(f"{place}, line {line}: this looks like a row, above the header. Move the header up.")


def _refuse_unnamed(cells: list[str], header: Header, place: str) -> None:
    for index, cell in enumerate(cells):
        is_named = index < len(header.columns) and header.columns[index]
        is_pandas_index = index == 0 and cell.isdecimal()
        if cell and not is_named and not is_pandas_index:
            raise AsrsnapError(
                f"{place}: {quoted(cell[:60])} is under no column name. Name the column, or put double quotes "
                f"around text that holds {quoted(header.delimiter)}."
            )


def _records(lines: list[str], header: Header, place: str, *, literal_quotes: bool) -> Iterator[tuple[int, list[str]]]:
    """The number of each record's first line, and its cells. Empty records are left out."""
    first = header.index + 1
    quoting: _Quoting = csv.QUOTE_NONE if literal_quotes else csv.QUOTE_MINIMAL
    reader = csv.reader(lines[first:], delimiter=header.delimiter, quoting=quoting, skipinitialspace=True, strict=True)
    start = first
    try:
        for record in reader:
            end = first + reader.line_num
            if end - start > 1:
                _refuse_swallowed(lines[start:end], header, f"{place}, line {start + 1}")
            cells = [_cell(written, literal_quotes) for written in record]
            if any(cells) and not (start == first and all(map(_RULE.fullmatch, filter(None, cells)))):
                yield start + 1, cells
            start = end
    except csv.Error:
        raise AsrsnapError(
            f"{place}, line {start + 1}: a double quote is not closed, or text follows it. "
            'Inside quotes, write " as "".'
        ) from None


def _cell(written: str, literal_quotes: bool) -> str:
    if literal_quotes and _ESCAPED_BY_A_SPREADSHEET.fullmatch(written):
        written = written[1:-1].replace('""', '"')
    if written[:1] == "'" and _FORMULA.match(written):
        return written[1:]
    return written.strip()


def _refuse_swallowed(lines: list[str], header: Header, place: str) -> None:
    row = _swallowed_row(lines, header.columns, header.delimiter)
    if row:
        raise AsrsnapError(
            f"{place}: a double quote is not closed on its line, and takes in what looks like another row, "
            f'{quoted(row[:60])}. Close it, and inside quotes write " as "". '
            "If it is all one text, put every cell of the row in quotes."
        )


def _swallowed_row(lines: Sequence[str], columns: Sequence[str], delimiter: str) -> str | None:
    """Of the lines of one record, the first after its opening line that is built like a row of its own.

    A text of several lines and rows that a stray quote has swallowed are both valid CSV: a quote opens a cell, and
    the next lone quote closes it, however many lines later. So they are told apart by their looks.

    A record with every cell in quotes has none. That is the way to write a text that does look like rows.
    """
    if not _QUOTED_CELL.sub("", "".join(lines)).strip(f"{delimiter}\n"):
        return None
    opening, *others = (line.rstrip("\n").split(delimiter) for line in lines)
    id_column = columns.index("id") if "id" in columns else 0
    has_audio = any(map(_names_audio, opening))
    # Until a quote opens, a space after the delimiter is the table's own style.
    is_spaced = len(opening) > 1 and opening[1].startswith(" ") and not opening[0].startswith('"')
    for cells in others:
        if len(cells) < 2:
            continue
        if has_audio and any(map(_names_audio, cells)):
            return delimiter.join(cells)
        is_prose = _is_punctuated(cells, delimiter) or (cells[1].startswith(" ") and not is_spaced)
        could_be_a_row = not has_audio or ("audio", "") in zip(columns, cells[:-1], strict=False)
        if could_be_a_row and not is_prose and _has_a_like_id(cells, opening, id_column):
            return delimiter.join(cells)
    return None


def _names_audio(cell: str) -> bool:
    return is_audio_name(cell.strip(' "'))


def _is_punctuated(cells: list[str], delimiter: str) -> bool:
    """Whether the line's first delimiter ends the line, or groups the digits of a number."""
    return cells[1:] == [""] or _GROUPED_NUMBER.match(delimiter.join(cells)) is not None


def _has_a_like_id(cells: list[str], opening: list[str], id_column: int) -> bool:
    if id_column >= min(len(cells), len(opening)):
        return False
    own, other = opening[id_column], cells[id_column]
    closes_the_quote = other.endswith('"')
    return bool(own and other) and not closes_the_quote and _kind(other) == _kind(own)


def _kind(name: str) -> tuple[bool, ...]:
    """What the ids of one table tend to have in common."""
    return " " in name, name.isascii(), name.isdecimal()
