"""Telling a text of several lines from rows that a stray quote has swallowed.

Both are valid CSV: a quote opens a cell, and the next lone quote closes it, however many lines later.
"""

import re
from collections.abc import Sequence

from asrsnap.corpus.suffixes import is_audio_name

_GROUPED_NUMBER = re.compile(r"\d{1,3}(,\d{3})+\b")
_QUOTED_CELL = re.compile(r'"[^"]*"')


def swallowed_row(lines: Sequence[str], columns: Sequence[str], delimiter: str) -> str | None:
    """Of the lines of one record, the first after its opening line that is built like a row of its own.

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
