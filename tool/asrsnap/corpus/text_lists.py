"""Lists with an id and a text on each line, and no header: Kaldi's, sclite's TRN, and delimited ones."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from asrsnap.corpus.table import split_footer, split_lines
from asrsnap.errors import AsrsnapError
from asrsnap.wording import quoted, shortened

# PocketSphinx writes a score after the id.
_TRN_LINE = re.compile(r"(?P<text>.*)\((?P<id>[^\s()]+)(?: -?\d+)?\)\s*")
_TRN_ALTERNATIVES = re.compile(r"\{[^{}/]*/[^{}]*\}")
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_DELIMITED = re.compile(r"(?P<id>[^\s,;|]+)(?P<delimiter>[,;|])\s*(?P<text>.*)")
_BARRED = re.compile(r"(?:[^\s,;|]+|[^|\t]+\.\w{2,4})\s*\|")  # a name with spaces is known by its suffix
_CODE = re.compile(r"[\w.:-]*[\d_][\w.:-]*|[A-Z]{1,2}|[a-z]{2}-[A-Za-z]{2}|en|zh|ja|ko|yue|de|fr|es", re.ASCII)
_ROW = re.compile(r"[\w./-]+[,;|]\S|[\w./-]*[\d_][\w./-]*[,;|]", re.ASCII)  # `a,yes` or `u1,`, and not `Yes,`
_SURE_ID = re.compile(r"_|^[\w./-]*(?:[a-z]-?\d|\w/\w|\d-\d+-|\.wav$)|^0\d+$", re.ASCII)
_LIKELY_ID = re.compile(r"^[!-~]*(?:[\d/-]|\w\.\w)|^[^I]$|[/-].*\d$", re.ASCII)
_SENTENCE_END = tuple(".?!。？！")
_MOST_CELLS = 20
_ALIKE_PERCENT = 60
_LONGEST_UNSPACED_NAME = 3
_NEEDS_A_HEADER = "Any other table needs a header row with `id` and `text`."


class Line(NamedTuple):
    number: int
    text: str


class Listed(NamedTuple):
    line: int
    id: str
    text: str
    speaker: str = ""


def filled_lines(lines: Sequence[str]) -> list[Line]:
    return [Line(number, line.rstrip("\n")) for number, line in enumerate(lines, 1) if line.strip()]


def parse_list(text: str, place: str, *, known_ids: Sequence[str] = ()) -> list[Listed] | None:
    """Texts by id, for scoring: TRN, tab-separated or Kaldi's. None for prose, whose lines have no ids."""
    lines = filled_lines(split_footer(split_lines(text))[0])
    if _is_trn(lines, place):
        return list(_parse_trn(lines, place))
    if any("\t" in line.text for line in lines):
        return [_split_at_tab(line, place) for line in lines]
    entries = [_split_at_space(line) for line in lines]
    if entries and all(_ROW.match(entry.id) for entry in entries):
        raise AsrsnapError(f"{place}, line {lines[0].number}: put a tab or a space after each id. {_NEEDS_A_HEADER}")
    first_words = [entry.id for entry in entries]
    are_known = len(first_words) > 1 and set(first_words) == set(known_ids)
    return entries if are_known or _is_named_as_kaldi(place) or _are_ids(first_words) else None


def parse_named(text: str, place: str) -> list[Listed]:
    """Texts by the names of audio files. These must match the audio, so comments and any separator can be taken."""
    lines = filled_lines(split_footer(split_lines(text))[0])
    lines = [line for line in lines if not line.text.lstrip().startswith((";", "#"))]
    if _is_trn(lines, place.removesuffix(".gz")):
        return list(_parse_trn(lines, place))
    if lines and _BARRED.match(lines[0].text.strip()):
        return parse_barred(lines, place)
    _refuse_third_column(lines, place)
    return [_split_anywhere(line, place) for line in lines]


def parse_keyed(text: str) -> list[Listed]:
    """The first word of each line is its id, as Kaldi and LibriSpeech write them."""
    return [_split_at_space(line) for line in filled_lines(split_lines(text))]


def _split_at_space(line: Line) -> Listed:
    name, *rest = line.text.split(maxsplit=1)
    return Listed(line.number, name, "".join(rest).rstrip())


def _split_anywhere(line: Line, place: str) -> Listed:
    """At a tab, a comma, a semicolon, a bar, a colon or just a space."""
    written = line.text.strip()
    if "\t" in written and ": " not in written.partition("\t")[0]:
        entry = _split_at_tab(Line(line.number, re.sub(r"\t+", "\t", written)), place)
        return entry._replace(text=entry.text.strip())
    delimited = _DELIMITED.fullmatch(written)
    if delimited and delimited["delimiter"] == "|":
        return parse_barred([line], place)[0]
    if delimited:
        return Listed(line.number, _unquoted(delimited["id"]), _unquoted(delimited["text"]))
    entry = _split_at_space(line)
    return entry._replace(id=entry.id.removesuffix(":"))


def _refuse_third_column(lines: list[Line], place: str) -> None:
    """In `a.wav,Feed the hens.,ann` the text would take in the speaker. Prose has a space after its commas."""
    for line in lines:
        found = _DELIMITED.fullmatch(line.text.strip())
        if not found or _is_quoted(found["text"]):
            return
        if not re.search(rf"{found['delimiter']}(?!\d{{3}}\b)[\w\"]", found["text"], re.ASCII):
            return
    if lines:
        raise AsrsnapError(
            f"{place}, line {lines[0].number}: expected a name and the text, found more. {_NEEDS_A_HEADER}"
        )


def _is_trn(lines: list[Line], place: str) -> bool:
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


def _parse_trn(lines: list[Line], place: str) -> Iterator[Listed]:
    for line in _without_comments(lines):
        found = _TRN_LINE.fullmatch(line.text)
        if not found:
            raise AsrsnapError(f"{place}, line {line.number}: a line of TRN ends with its id in brackets, as (u1).")
        refuse_alternatives(Line(line.number, found["text"]), place)
        yield Listed(line.number, found["id"], found["text"].strip())


def refuse_alternatives(line: Line, place: str) -> None:
    if _TRN_ALTERNATIVES.search(line.text):
        raise AsrsnapError(f"{place}, line {line.number}: alternatives, as in {{ a / b }}, are not read. Keep one.")


def _without_comments(lines: list[Line]) -> Iterator[Line]:
    return (line for line in lines if not line.text.startswith(";;"))


def _split_at_tab(line: Line, place: str) -> Listed:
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
    if _is_quoted(clip):  # then a spreadsheet has quoted every cell
        clip, text = _unquoted(clip), _unquoted(text)
    return Listed(line.number, clip, text)


def _is_quoted(cell: str) -> bool:
    return _QUOTED.fullmatch(cell) is not None


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _is_quoted(cell) else cell


def _are_ids(words: list[str]) -> bool:
    """Whether the lines' first words are ids. Prose may open with "I" or "25", so one such word proves nothing."""
    sure = sum(bool(_SURE_ID.search(word)) for word in words)
    likely = sum(bool(_LIKELY_ID.search(word)) for word in words) if len(words) > 1 else 0
    return bool(words) and (sure >= len(words) / 3 or likely > len(words) / 2)


def _is_named_as_kaldi(place: str) -> bool:
    return re.search(r"(^|[/\\._])text$", place) is not None


def parse_barred(lines: list[Line], place: str) -> list[Listed]:
    """Lines with bars between their cells, as corpora for speech synthesis have them.

    After the name come the text and perhaps a speaker, a language, or the text again with its numbers spelled out.
    Their order differs from tool to tool, so each column is known by what it holds.
    """
    rows = [[cell.strip() for cell in line.text.split("|")] for line in lines]
    width = max(map(len, rows), default=0)
    if width > _MOST_CELLS:
        raise AsrsnapError(f"{place} has a line that is over the limit of {_MOST_CELLS} cells. {_NEEDS_A_HEADER}")
    columns = _columns_of(rows, width)
    texts = _text_among(columns, place) if columns else [""] * len(rows)
    others = [column for column in columns if column is not texts and not _mostly(column, _is_no_speaker)]
    speakers = others[0] if len(others) == 1 else [""] * len(rows)
    entries = []
    for line, (name, *_), text, speaker in zip(lines, rows, texts, speakers, strict=True):
        if _is_quoted(name):  # then a spreadsheet has quoted every cell
            name, text, speaker = map(_unquoted, (name, text, speaker))
        if name:
            entries.append(Listed(line.number, name, text, speaker))
    return entries


def _columns_of(rows: list[list[str]], width: int) -> list[list[str]]:
    """Those after the names. One that says the one before it again, as LJSpeech's last does, takes its place."""
    columns: list[list[str]] = []
    for index in range(1, width):
        column = [row[index] if index < len(row) else "" for row in rows]
        if columns and _says_the_same(columns[-1], column):
            columns[-1] = [again or first for first, again in zip(columns[-1], column, strict=True)]
        elif any(column):
            columns.append(column)
    return columns


def _says_the_same(first: list[str], second: list[str]) -> bool:
    from rapidfuzz.fuzz import ratio

    pairs = [(one.lower(), other.lower()) for one, other in zip(first, second, strict=True) if one and other]
    alike = 0
    for one, other in pairs:
        spells_a_number = re.search(r"\d", one) and " " in one and not set(one.split()).isdisjoint(other.split())
        alike += bool(spells_a_number) or ratio(one, other) >= _ALIKE_PERCENT
    return alike > len(pairs) / 2


def _text_among(columns: list[list[str]], place: str) -> list[str]:
    """The one column that looks most like speech, by the surest sign that tells them apart. Doubt is an error."""
    signs: list[Callable[[list[str]], bool]] = [
        lambda column: not _mostly(column, lambda cell: _CODE.fullmatch(cell) is not None),
        lambda column: _mostly(column, lambda cell: _unquoted(cell).endswith(_SENTENCE_END)),
        lambda column: _mostly(column, _is_longer_than_a_name),
        lambda column: len(set(column)) == len(column),
    ]
    for has_sign in signs:
        columns = list(filter(has_sign, columns)) or columns
    if len(columns) > 1:
        cells = " or ".join(quoted(shortened(column[0], 40)) for column in columns)
        raise AsrsnapError(f"{place}: the first text may be {cells}. Add a header row, such as `audio|text|speaker`.")
    return columns[0]


def _is_longer_than_a_name(cell: str) -> bool:
    """Several words that are not written as a name is, or a long run of a script that has no spaces."""
    if " " in cell:
        return not cell.istitle()
    return sum(not character.isascii() for character in cell) > _LONGEST_UNSPACED_NAME


def _is_no_speaker(cell: str) -> bool:
    """A duration, a language's code, or another text."""
    return re.fullmatch(r"\d+\.\d+|[A-Z]{2}|[a-z]{2}(-\w+)?", cell) is not None or _is_longer_than_a_name(cell)


def _mostly(column: list[str], holds: Callable[[str], bool]) -> bool:
    cells = list(filter(None, column))
    return sum(map(holds, cells)) > len(cells) / 2
