"""Reading transcripts that were made elsewhere, and their references: a file of them, or one reply."""

import math
from itertools import chain
from pathlib import Path
from typing import Any

from asrsnap.corpus.jsonlines import parse_objects
from asrsnap.corpus.suffixes import without_audio_suffix
from asrsnap.corpus.table import Header, column_name, find_header, parse_table, split_lines
from asrsnap.corpus.text_columns import Side, holds_text, text_column
from asrsnap.corpus.text_lists import filled_lines, parse_list
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text
from asrsnap.languages import reported_language
from asrsnap.records.ids import canonical
from asrsnap.records.transcript import TRUNCATED, Transcript, Word
from asrsnap.wording import quoted

_KNOWN_COLUMNS = ("id", "text", "language")

_Rows = dict[int, dict[str, Any]]  # each row's fields, by the number of its line


def transcript_of(reply: dict[str, Any]) -> Transcript:
    """From `{"text"}`, with `language`, `truncated` and `words` if they are there."""
    text = reply.get("text", "nothing")
    if "text" not in reply or not isinstance(text, str):
        raise AsrsnapError(f'"text" should be a string, found {str(text)[:60]}')
    return Transcript(
        text=text,
        language=reported_language(str(reply.get("language") or "")),
        flags=(TRUNCATED,) if reply.get("truncated") else (),
        words=_words(reply.get("words")),
    )


def read_transcripts(path: Path, place: str) -> dict[str, Transcript]:
    """By id. A prediction column, such as `pred_text`, is taken before `text`."""
    return _read(path, place, Side.TRANSCRIPT)


def read_references(path: Path, place: str) -> dict[str, Transcript]:
    """By id, from the same kinds of file. A prediction column is never taken."""
    return _read(path, place, Side.REFERENCE)


def _read(path: Path, place: str, side: Side) -> dict[str, Transcript]:
    rows = _rows(read_text(path, place), place)
    if not rows:
        return {}
    column = text_column(_columns(rows), side, place)
    transcripts: dict[str, Transcript] = {}
    for line, fields in rows.items():
        try:
            clip = _id_of(fields)
            if clip in transcripts:
                raise AsrsnapError(f"id {quoted(clip)} is there twice. Remove one")
            if column != "text":
                if not isinstance(fields.get(column), str):
                    raise AsrsnapError(f"{quoted(column)} should be a string, found {fields.get(column, 'nothing')}")
                fields = fields | {"text": fields[column]}
            transcripts[clip] = transcript_of(fields)
        except AsrsnapError as error:
            raise AsrsnapError(f"{place}, line {line}: {error}.") from None
    return transcripts


def _columns(rows: _Rows) -> list[str]:
    """The name of every field that any row has, in the order of their first use."""
    return list(dict.fromkeys(chain.from_iterable(rows.values())))


def _rows(text: str, place: str) -> _Rows:
    if _is_json(text):
        return _with_column_names(dict(parse_objects(text, place)))
    lines = split_lines(text)
    header = find_header(lines, needs=("id",), knows=_KNOWN_COLUMNS)
    if header and any(map(holds_text, header.columns)):
        return _table_rows(text, header, place)
    return {one.line: {"id": one.id, "text": one.text} for one in parse_list(filled_lines(lines), place)}


def _is_json(text: str) -> bool:
    """A line of TRN may open with a bracket too, as in `[noise] yes (u1)`."""
    return "".join(text[:1000].split()).startswith(('{"', "{}", "[{", "[]", "{'", '["', "[["))


def _with_column_names(rows: _Rows) -> _Rows:
    names = {key: column_name(key) for key in _columns(rows)}
    if all(key == name for key, name in names.items()):
        return rows
    return {line: {names[key]: value for key, value in fields.items()} for line, fields in rows.items()}


def _table_rows(text: str, header: Header, place: str) -> _Rows:
    # Programs that write tabs seldom quote, and a transcript may well open with a quotation mark.
    table = parse_table(text, place, needs=("id",), knows=_KNOWN_COLUMNS, literal_quotes=header.is_plain_tsv)
    wanted = [name for name in table.columns if holds_text(name) or name == "language"]
    return {
        row.line: {"id": row.cells.get("id")} | {name: row.cells.get(name, "") for name in wanted} for row in table.rows
    }


def _id_of(fields: dict[str, Any]) -> str:
    """NeMo writes no id, so there the audio's path stands in, as it does in clips.csv."""
    if isinstance(fields.get("id"), str | int):
        return canonical(str(fields["id"]))
    if not isinstance(fields.get("audio_filepath"), str):
        raise AsrsnapError('there is no "id"')
    name = canonical(without_audio_suffix(fields["audio_filepath"]))
    return f"{name}@{fields['offset']}" if fields.get("offset") else name


def _words(entries: Any) -> tuple[Word, ...] | None:
    if entries is None:
        return None
    try:
        return tuple(map(_word, entries))
    except (KeyError, TypeError, ValueError, AttributeError):
        raise AsrsnapError('"words" should be a list of {"word", "start", "end"}, in seconds') from None


def _word(entry: dict[str, Any]) -> Word:
    text = entry["word"] if "word" in entry else entry["text"]
    word = Word(str(text).strip(), float(entry["start"]), float(entry["end"]))
    if not math.isfinite(word.start + word.end):
        raise ValueError(word)
    return word
