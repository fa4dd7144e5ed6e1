"""Lists with an id and a text on each line, and no header: tab-separated, Kaldi's `text`, and sclite's TRN."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from asrsnap.errors import AsrsnapError

# PocketSphinx writes a score after the id.
_TRN_LINE = re.compile(r"(?P<text>.*)\((?P<id>[^\s()]+)(?: -?\d+)?\)\s*")
_TRN_ALTERNATIVES = re.compile(r"\{[^{}/]*/[^{}]*\}")
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_NEEDS_A_HEADER = "Any other table needs a header row with `id` and `text`."


class Line(NamedTuple):
    number: int
    text: str


class Listed(NamedTuple):
    line: int
    id: str
    text: str


def filled_lines(lines: Sequence[str]) -> list[Line]:
    return [Line(number, line.rstrip("\n")) for number, line in enumerate(lines, 1) if line.strip()]


def parse_list(lines: list[Line], place: str) -> list[Listed]:
    if is_trn(lines, place):
        return list(parse_trn(lines, place))
    if any("\t" in line.text for line in lines):
        return list(parse_tabbed(lines, place))
    return _parse_kaldi(lines, place)


def is_trn(lines: list[Line], place: str) -> bool:
    """By its suffix, or because every line ends with a different id in brackets."""
    if place.lower().endswith(".trn"):
        return True
    if _is_named_as_kaldi(place):
        return False
    ids = set()
    for line in _without_comments(lines):
        found = _TRN_LINE.fullmatch(line.text)
        if not found or found["id"] in ids:
            return False
        ids.add(found["id"])
    # In `a<TAB>yes (laughs)`, the brackets are part of the text.
    return bool(ids) and not any(re.search(r"\t\s*[^\s(]", line.text.strip()) for line in lines)


def parse_trn(lines: list[Line], place: str) -> Iterator[Listed]:
    for line in _without_comments(lines):
        found = _TRN_LINE.fullmatch(line.text)
        if not found:
            raise AsrsnapError(f"{place}, line {line.number}: a line of TRN ends with its id in brackets, as (u1).")
        if _TRN_ALTERNATIVES.search(found["text"]):
            raise AsrsnapError(f"{place}, line {line.number}: alternatives, as in {{ a / b }}, are not read. Keep one.")
        yield Listed(line.number, found["id"], found["text"].strip())


def _without_comments(lines: list[Line]) -> Iterator[Line]:
    return (line for line in lines if not line.text.startswith(";;"))


def parse_tabbed(lines: list[Line], place: str) -> Iterator[Listed]:
    for line in lines:
        clip, *cells = line.text.split("\t")
        # Editors strip the tab after the id of an empty transcript, so a lone id is fine.
        lacks_its_tab = not cells and len(clip.split()) > 1
        has_more_columns = any(cell.strip() for cell in cells[1:])
        if lacks_its_tab or has_more_columns:
            raise AsrsnapError(
                f"{place}, line {line.number}: expected an id, one tab and the text, found {len(cells)} tabs. "
                f"{_NEEDS_A_HEADER}"
            )
        text = cells[0] if cells else ""
        if is_quoted(clip):  # then a spreadsheet has quoted every cell
            clip, text = unquoted(clip), unquoted(text)
        yield Listed(line.number, clip, text)


def is_quoted(cell: str) -> bool:
    return _QUOTED.fullmatch(cell) is not None


def unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if is_quoted(cell) else cell


def _parse_kaldi(lines: list[Line], place: str) -> list[Listed]:
    """The first word is the id. Lines of bare sentences would pass for that, so they are refused."""
    entries = []
    for line in lines:
        clip, *rest = line.text.split(maxsplit=1)
        entries.append(Listed(line.number, clip, "".join(rest).rstrip()))
    ids = [entry.id for entry in entries]
    are_rows = all(re.search(r"[,;|]", clip) for clip in ids)
    are_words = not any(re.search(r"[\d_/-]|\w\.\w", clip) or len(clip) == 1 for clip in ids)
    if entries and (are_rows or (are_words and not _is_named_as_kaldi(place))):
        raise AsrsnapError(
            f"{place}, line {entries[0].line}: expected an id and then the text, but no line seems to start with an "
            f"id. Put a tab after each id. {_NEEDS_A_HEADER}"
        )
    return entries


def _is_named_as_kaldi(place: str) -> bool:
    return re.search(r"(^|[/\\._])text$", place) is not None
