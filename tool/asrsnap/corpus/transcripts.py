"""Reading transcripts that were made elsewhere, and their references: a file of them, or one reply."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from enum import Enum, auto
from itertools import chain
from pathlib import Path
from typing import Any

from asrsnap.audio.suffixes import without_audio_suffix
from asrsnap.corpus.jsonlines import parse_objects, require_unicode
from asrsnap.corpus.subtitles import Cue, parse_cues
from asrsnap.corpus.table import Header, column_name, find_header, parse_table, split_lines
from asrsnap.corpus.text_lists import parse_list
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text
from asrsnap.languages import reported_language
from asrsnap.records.ids import canonical
from asrsnap.records.transcript import TRUNCATED, Transcript, Turn, Word, turns_of
from asrsnap.wording import quoted

# How sclite, and the corpora made for it, mark a stretch that has no reference.
IGNORED = re.compile(r"ignore_time_segment_in_scoring", re.IGNORECASE)

_KNOWN_COLUMNS = ("id", "text", "language")

_Rows = dict[int, dict[str, Any]]  # each row's fields, by the number of its line

# One file often holds both sides, so the names of its columns say which is which.
_REFERENCES = ("reference", "ref", "ref_text", "reference_text", "ground_truth", "target_text")
# Tools use these for either side.
_EITHER = ("transcript", "transcription")
# A prediction's column is named with one of the first words, and perhaps some of the second: `pred_text`, `asr_output`.
_PREDICTION_NOUNS = {
    "pred", "preds", "prediction", "predictions", "hyp", "hyps", "hypo", "hypothesis", "hypotheses", "asr", "stt",
    "output",
}  # fmt: skip
_PREDICTION_WORDS = {*_PREDICTION_NOUNS, "predict", "predicted", "recognized", "recognised", "decoded", "generated"}
_TEXT_WORDS = {"text", "txt", "str", "sentence", *_EITHER}
_FILLER_WORDS = {*_TEXT_WORDS, "model", "result", "raw"}


class _Side(Enum):
    REFERENCE = auto()
    TRANSCRIPT = auto()


class _Recording(str):
    """The id of a text with times. It keeps what is needed to pair another file with it."""

    is_named = True  # subtitles name no recording, so their file's name stands in
    ignored: Sequence[Cue] = ()
    scored: Sequence[Cue] = ()

    def ignores(self, cue: Cue) -> bool:
        """Whether the cue's middle is in an ignored segment, and no other speaker is scored at that time."""
        middle = (cue.start + cue.end) / 2
        is_ignored = any(segment.start <= middle < segment.end for segment in self.ignored)
        return is_ignored and not any(segment.start <= middle < segment.end for segment in self.scored)


def transcript_of(reply: dict[str, Any]) -> Transcript:
    """From `{"text"}`, with `language`, `truncated` and `words` if they are there."""
    if "text" not in reply and isinstance(reply.get("segments"), list):
        reply = reply | {"text": " ".join(str(one.get("text", "")).strip() for one in reply["segments"])}
    text = reply.get("text", "nothing")
    if "text" not in reply or not isinstance(text, str):
        raise AsrsnapError(f'"text" should be a string, found {str(text)[:60]}')
    require_unicode(text, "the text")
    return Transcript(
        text=text,
        language=reported_language(str(reply.get("language") or "")),
        flags=(TRUNCATED,) if reply.get("truncated") else (),
        words=_words(reply.get("words")),
        turns=_turns(reply.get("words")) or _turns(reply.get("segments")),
    )


def _turns(pieces: list[dict[str, Any]] | None) -> tuple[Turn, ...] | None:
    return turns_of((piece.get("speaker"), str(piece.get("word", piece.get("text", "")))) for piece in pieces or ())


def read_transcripts(path: Path, place: str, reference_ids: Sequence[str] = ()) -> dict[str, Transcript]:
    """By id. A prediction column, such as `pred_text`, is taken before `text`.

    Given the ids from `read_references`, what was said at a time that the references ignore is left out. And
    `ref.srt` and `hyp.srt` get one id, since each is of one recording, whatever it is called.
    """
    transcripts = _read(path, place, _Side.TRANSCRIPT, reference_ids)
    if len(transcripts) == len(reference_ids) == 1 and not all(map(_is_named, [*transcripts, *reference_ids])):
        return dict(zip(reference_ids, transcripts.values(), strict=True))
    return transcripts


def _is_named(clip: str) -> bool:
    return not isinstance(clip, _Recording) or clip.is_named


def read_references(path: Path, place: str) -> dict[str, Transcript]:
    """By id, from the same kinds of file. A prediction column is never taken. Ignored segments are left out."""
    references = {}
    for clip, reference in _read(path, place, _Side.REFERENCE).items():
        text, marks = IGNORED.subn("", reference.text)
        has_a_mark = marks or (isinstance(clip, _Recording) and clip.ignored)
        if text.strip() or not has_a_mark:
            references[clip] = replace(reference, text=text) if marks else reference
    return references


def _read(path: Path, place: str, side: _Side, reference_ids: Sequence[str] = ()) -> dict[str, Transcript]:
    text = read_text(path, place)
    cues = None if _is_json(text) else parse_cues(text, place)
    if cues is not None:
        return _by_recording(cues, canonical(path.stem), reference_ids)
    rows = _rows(text, place)
    if not rows:
        return {}
    column = _text_column(_columns(rows), side, place)
    transcripts: dict[str, Transcript] = {}
    for line, fields in rows.items():
        try:
            clip = _id_of(fields)
            require_unicode(clip, "id")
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


def _by_recording(cues: list[Cue], file_name: str, reference_ids: Sequence[str]) -> dict[str, Transcript]:
    """Each recording's cues, joined in the order of time, since two systems seldom cut speech at the same places."""
    groups: dict[str, list[Cue]] = {} if cues else {"": []}
    for cue in sorted(cues, key=lambda cue: (cue.recording, cue.start)):
        groups.setdefault(canonical(cue.recording), []).append(cue)
    references = {str(clip): clip for clip in reference_ids if isinstance(clip, _Recording)}
    if len(reference_ids) == 1 and references:
        references[""] = references[reference_ids[0]]
    transcripts: dict[str, Transcript] = {}
    for name, group in groups.items():
        recording = _Recording(name or file_name)
        recording.is_named = bool(name)
        recording.ignored = [cue for cue in group if IGNORED.fullmatch(cue.text)]
        recording.scored = [cue for cue in group if cue.text and not IGNORED.fullmatch(cue.text)]
        reference = references.get(name) or references.get(recording)
        kept = [cue.text for cue in recording.scored if not (reference and reference.ignores(cue))]
        transcripts[recording] = Transcript(" ".join(kept))
    return transcripts


def _columns(rows: _Rows) -> list[str]:
    """The name of every field that any row has, in the order of their first use."""
    return list(dict.fromkeys(chain.from_iterable(rows.values())))


def _rows(text: str, place: str) -> _Rows:
    if _is_json(text):
        return _with_column_names(dict(parse_objects(text, place)))
    lines = split_lines(text)
    header = find_header(lines, needs=("id",), knows=_KNOWN_COLUMNS)
    if header and any(map(_holds_text, header.columns)):
        return _table_rows(text, header, place)
    return {one.line: {"id": one.id, "text": one.text} for one in parse_list(text, place)}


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
    wanted = [name for name in table.columns if _holds_text(name) or name == "language"]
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
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        raise AsrsnapError('"words" should be a list of {"word", "start", "end"}, in seconds') from None


def _word(entry: dict[str, Any]) -> Word:
    text = entry["word"] if "word" in entry else entry["text"]
    word = Word(str(text).strip(), float(entry["start"]), float(entry["end"]))
    require_unicode(word.text, "the word")
    if not math.isfinite(word.start + word.end):
        raise ValueError(word)
    return word


def is_prediction(column: str) -> bool:
    words = set(_words_of(column))
    return not words.isdisjoint(_PREDICTION_WORDS) and words <= _PREDICTION_WORDS | _FILLER_WORDS


def _may_be_prediction(column: str) -> bool:
    """True for `whisper_prediction` and `pred_text_normalized`, and not for `pred_language` or `output_path`."""
    words = _words_of(column)
    names_a_predicted_text = not _PREDICTION_WORDS.isdisjoint(words) and not _TEXT_WORDS.isdisjoint(words)
    return names_a_predicted_text or words[-1] in _PREDICTION_NOUNS


def _words_of(column: str) -> list[str]:
    return column.replace("-", "_").split("_")


def _holds_text(column: str) -> bool:
    is_well_known = column in ("text", "sentence", *_EITHER, *_REFERENCES)
    return is_well_known or is_prediction(column) or _may_be_prediction(column)


def _text_column(columns: Collection[str], side: _Side, place: str) -> str:
    """The column to read. Where that is in doubt it is an error, since the wrong one would score as perfect."""
    if "segments" in columns:
        columns = {*columns, "text"} if not any(map(_holds_text, columns)) else columns
    if side is _Side.REFERENCE:
        choices = [name for name in (*_REFERENCES, "text", "sentence", *_EITHER) if name in columns][:1]
    else:
        choices = _transcript_columns(columns)
    if len(choices) > 1:
        names = " or ".join(map(quoted, choices))
        raise AsrsnapError(
            f'{place}: the transcripts may be in {names}. Name theirs "pred_text", and no other like it.'
        )
    if not choices:
        raise AsrsnapError(f'{place}: there is no "text" with the {side.name.lower()}s.')
    return choices[0]


def _transcript_columns(columns: Collection[str]) -> list[str]:
    predictions = [name for name in columns if is_prediction(name)]
    if predictions:
        return predictions
    neutral = [name for name in ("text", *_EITHER) if name in columns]
    if not neutral and "sentence" in columns:
        neutral = ["sentence"]
    return neutral + [name for name in columns if _may_be_prediction(name)]
