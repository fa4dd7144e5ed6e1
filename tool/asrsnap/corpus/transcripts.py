"""Reading transcripts that were made elsewhere: a file of them, or one reply."""

import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from asrsnap.corpus.jsonlines import parse_objects
from asrsnap.corpus.table import find_header, parse_table
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text
from asrsnap.languages import reported_language
from asrsnap.records.ids import canonical
from asrsnap.records.transcript import TRUNCATED, Transcript, Word
from asrsnap.wording import quoted


def transcript_of(reply: dict[str, Any]) -> Transcript:
    """From `{"text"}`, with `language`, `truncated` and `words` if they are there."""
    if not isinstance(reply.get("text"), str):
        raise AsrsnapError(f'"text" should be a string, found {str(reply.get("text", "nothing"))[:60]}')
    try:
        words = None if reply.get("words") is None else tuple(map(_word, reply["words"]))
    except (KeyError, TypeError, ValueError, AttributeError):
        raise AsrsnapError('"words" should be a list of {"word", "start", "end"}, in seconds') from None
    language = reported_language(str(reply.get("language") or ""))
    return Transcript(reply["text"], language, (TRUNCATED,) if reply.get("truncated") else (), words)


def _word(entry: dict[str, Any]) -> Word:
    word = Word(
        str(entry["word"] if "word" in entry else entry["text"]).strip(), float(entry["start"]), float(entry["end"])
    )
    if not math.isfinite(word.start + word.end):
        raise ValueError(word)
    return word


def read_transcripts(path: Path, place: str) -> dict[str, Transcript]:
    """JSON Lines of `{"id", "text"}`, `id<TAB>text`, or a table with those columns."""
    text = read_text(path, place)
    entries = parse_objects(text, place) if text.lstrip().startswith(("{", "[")) else _delimited(text, place)
    transcripts: dict[str, Transcript] = {}
    for line, entry in entries:
        if "id" not in entry or "text" not in entry:
            entry = {key.lower(): value for key, value in entry.items()}
        try:
            if not isinstance(entry.get("id"), str | int):
                raise AsrsnapError('there is no "id"')
            if (clip := canonical(str(entry["id"]))) in transcripts:
                raise AsrsnapError(f"id {quoted(clip)} is there twice. Remove one")
            transcripts[clip] = transcript_of(entry)
        except AsrsnapError as error:
            raise AsrsnapError(f"{place}, line {line}: {error}.") from None
    return transcripts


def _delimited(text: str, place: str) -> Iterator[tuple[int, dict[str, Any]]]:
    lines = io.StringIO(text, newline=None).readlines()
    header = find_header(lines, needs=("id",), knows=("id", "text"))
    if header.known == 2:
        # Programs that write tabs seldom quote, and a transcript may well open with a quotation mark.
        literal = header.delimiter == "\t" and '"' not in lines[header.at]
        for row in parse_table(text, place, needs=("id",), knows=("id", "text"), literal_quotes=literal).rows:
            yield row.line, {"id": row.cells.get("id")} | {key: row.cells.get(key, "") for key in ("text", "language")}
        return
    for line, written in enumerate(lines, 1):
        if not written.strip():
            continue
        clip, *rest = written.rstrip("\n").split("\t")
        # Editors strip the tab after the id of an empty transcript, so a lone id is fine.
        if (not rest and (len(clip.split()) > 1 or "\t" not in text)) or "".join(rest[1:]).strip():
            raise AsrsnapError(
                f"{place}, line {line}: expected an id, one tab and the text, found {len(rest)} tabs. "
                "Any other table needs a header row with `id` and `text`."
            )
        yield line, {"id": clip, "text": rest[0] if rest else ""}
