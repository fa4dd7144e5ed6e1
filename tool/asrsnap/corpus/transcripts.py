"""Transcripts that were made elsewhere, and their references: a file of many, or a folder with a file for each."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from asrsnap.audio.suffixes import is_audio_name, without_audio_suffix
from asrsnap.corpus.jsonlines import is_json, parse_json, parse_objects, require_unicode
from asrsnap.corpus.services import ReportedError, transcript_of
from asrsnap.corpus.subtitles import (
    IGNORED,
    NUMBERED_LABEL,
    SUBTITLE_SUFFIXES,
    Cue,
    parse_cues,
    transcript_of_cues,
    with_voice_tags,
)
from asrsnap.corpus.table import MAX_ROWS, column_name, find_header, parse_table, split_lines, unfenced
from asrsnap.corpus.text_lists import parse_list
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text
from asrsnap.records.ids import canonical, id_of_stem
from asrsnap.records.transcript import Transcript
from asrsnap.wording import printable, quoted

# What a folder may have for a clip. Of several files, the one that can tell the most comes first.
_OUTPUT_SUFFIXES = (".json", ".ctm", ".stm", ".vtt", ".srt", ".txt")
_KNOWN_COLUMNS = ("id", "text", "language")
_ONLY_IN_JSON = ("audio_filepath", "offset", "words", "segments", "truncated", "error")
_OWN_FIELDS = (*_KNOWN_COLUMNS, *_ONLY_IN_JSON)

_Rows = dict[int, dict[str, Any]]  # each row's fields, by the number of its line
Saved = dict[str, Transcript | AsrsnapError]  # by id; an error stands for a clip that has no transcript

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


class _Recording(str):
    """The id of a whole recording. It keeps what is needed to pair another file with it."""

    is_named = False  # subtitles, prose and a service's reply name none, so their file's name stands in
    ignored: Sequence[Cue] = ()
    scored: Sequence[Cue] = ()

    def ignores(self, cue: Cue) -> bool:
        """Whether the cue's middle is in an ignored segment, and no other speaker is scored at that time."""
        middle = (cue.start + cue.end) / 2
        is_ignored = any(segment.start <= middle < segment.end for segment in self.ignored)
        return is_ignored and not any(segment.start <= middle < segment.end for segment in self.scored)


def read_transcripts(
    path: Path, place: str, reference_ids: Sequence[str] = (), *, with_others: bool = False
) -> dict[str, Transcript]:
    """By id, from a file or a folder. `place` is how a message refers to it.

    Given the ids from `read_references`, a folder's other files are left alone, and what was said at a time that the
    references ignore is left out. And `ref.txt` and `hyp.srt` get one id, since each is of one recording.
    `with_others` adds those of a folder's other files that hold a transcript.
    """
    saved = read_saved(path, place, reference_ids)
    if with_others and reference_ids and path.is_dir():
        files = files_by_id(path)
        taken = {file for clip in saved for file in files[clip]}
        unread = [clip for clip in _ids_in(files, path, place) if taken.isdisjoint(files[clip])]
        others = {clip: read_clip(files[clip], path, place) for clip in unread}
        saved |= {clip: one for clip, one in others.items() if isinstance(one, Transcript)}
    if len(saved) == len(reference_ids) == 1 and not all(map(_is_named, [*saved, *reference_ids])):
        saved = dict(zip(reference_ids, saved.values(), strict=True))
    return _without_errors(saved)


def read_references(path: Path, place: str) -> dict[str, Transcript]:
    """By id, from the same kinds of file, with speakers as voice tags. A prediction column is never taken."""
    references = {}
    for clip, reference in _without_errors(read_saved(path, place, are_references=True)).items():
        text = with_voice_tags(reference)
        text, marks = IGNORED.subn("", text) if "_" in text else (text, 0)  # the search is slow, for ignoring case
        has_a_mark = marks or (isinstance(clip, _Recording) and clip.ignored)
        if text.strip() or not has_a_mark:
            references[clip] = reference if text == reference.text else replace(reference, text=text)
    return references


def read_labels(path: Path, place: str) -> dict[str, dict[str, str]]:
    """By id, the other texts in each row of a table or of JSON Lines, such as its speaker."""
    rows = list((_rows_in(unfenced(read_text(path, place)), place) or {}).values()) if path.is_file() else []
    labels = [name for name in _columns(rows) if name not in _OWN_FIELDS and not _holds_text(name)]
    return {_id_of(row): {name: row[name] for name in labels if isinstance(row.get(name), str)} for row in rows}


def _is_named(clip: str) -> bool:
    return not isinstance(clip, _Recording) or clip.is_named


def _without_errors(saved: Saved) -> dict[str, Transcript]:
    errors = [one for one in saved.values() if isinstance(one, AsrsnapError)]
    if errors:
        raise AsrsnapError(f"{errors[0]}" + (f" ({len(errors) - 1:,} more have an error.)" if errors[1:] else ""))
    return {clip: one for clip, one in saved.items() if isinstance(one, Transcript)}


def read_saved(path: Path, place: str, ids: Sequence[str] = (), *, are_references: bool = False) -> Saved:
    """Like `read_transcripts`, for a caller that lets one clip fail and goes on with the others."""
    if path.is_dir():
        files = files_by_id(path)
        wanted = filter(files.__contains__, ids) if ids else _ids_in(files, path, place)
        return {clip: read_clip(files[clip], path, place) for clip in wanted}
    text = unfenced(read_text(path, place))
    if not is_json(text) and (cues := parse_cues(text, place)) is not None:
        return _by_recording(cues, canonical(path.stem), ids)
    rows = _rows_in(text, place)
    if rows is None and not is_json(text) and (entries := parse_list(text, place, known_ids=ids)):
        rows = {entry.line: {"id": entry.id, "text": entry.text} for entry in entries}
    if rows is not None:
        return _by_id(rows, place, are_references)
    if not text.strip() and not (len(ids) == 1 and not _is_named(ids[0])):
        return {}  # an empty file is silence only beside another text of one recording
    return {_Recording(canonical(path.stem)): parse_output(text, place)}


def parse_output(text: str, place: str) -> Transcript:
    """What a service or a program gave for one clip: JSON, subtitles, CTM, STM or plain text."""
    is_saved_json = place.lower().endswith(".json")
    if not is_saved_json and not is_json(text):
        cues = parse_cues(text, place)
        if cues and len({cue.recording for cue in cues}) > 1:
            raise AsrsnapError(f"{place} holds several recordings. Keep one in each file, or name the file itself.")
        return Transcript("".join(split_lines(text)).strip()) if cues is None else transcript_of_cues(cues)
    reply = parse_json(text, place)
    if is_saved_json and reply == {}:
        return Transcript("")  # Google's first API, for no speech
    try:
        return transcript_of(reply if isinstance(reply, dict) else {"segments": reply})
    except AsrsnapError as error:
        raise _at(place, error) from None


def _at(place: str, error: AsrsnapError) -> AsrsnapError:
    return AsrsnapError(f"{place}{' ' if isinstance(error, ReportedError) else ': '}{str(error).rstrip('.')}.")


def visible_files(folder: Path) -> list[Path]:
    """Every file below a folder that is not hidden, in a fixed order."""
    files = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        files += [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
    return files


def output_files(folder: Path) -> list[Path]:
    """Those that may hold a transcript, so no audio and no logs."""
    files = [path for path in visible_files(folder) if path.suffix.lower() in _OUTPUT_SUFFIXES]
    if len(files) > MAX_ROWS:
        raise AsrsnapError(f"{printable(str(folder))} is over the limit of {MAX_ROWS:,} files.")
    return files


def unread_files(folder: Path) -> list[Path]:
    """A folder's files that may be a clip's only transcript, and are not read for their suffix."""
    files = visible_files(folder)
    read = {path.with_suffix("") for path in files if path.suffix.lower() in _OUTPUT_SUFFIXES}
    return [path for path in files if path.with_suffix("") not in read and not is_audio_name(path)]


def files_by_id(folder: Path) -> dict[str, list[Path]]:
    """Each id that a folder can answer for, with its files. A file of exactly that name goes before any other."""
    exact: dict[str, list[Path]] = {}
    loose: dict[str, list[Path]] = {}
    for path in output_files(folder):
        name = _name_of(path, folder)
        exact.setdefault(name, []).append(path)
        # a.wav.json is for `a`, a%3Ab.txt for `a:b`, and talk.en.srt for `talk`.
        is_subtitles = path.suffix.lower() in SUBTITLE_SUFFIXES
        bare = without_audio_suffix(re.sub(r"\.[a-z]{2}(-[A-Z]\w+)?$", "", name) if is_subtitles else name)
        for clip in {bare, id_of_stem(bare)} - {name}:
            loose.setdefault(clip, []).append(path)
    for clip, paths in loose.items():
        rivals = [path for path in paths if without_audio_suffix(_name_of(path, folder)) == clip]
        exact[clip] = exact[clip] + rivals if clip in exact else paths
    return exact


def _name_of(path: Path, folder: Path) -> str:
    return canonical(path.relative_to(folder).with_suffix("").as_posix())


def _ids_in(files: dict[str, list[Path]], folder: Path, place: str) -> list[str]:
    """Where no ids are given, each file's name is one, without any suffix of audio."""
    ids = (without_audio_suffix(_name_of(path, folder)) for paths in files.values() for path in paths)
    found = sorted({clip for clip in ids if clip in files and clip.upper() != "README"})
    if not found:
        raise AsrsnapError(f"{place} has no file of a transcript. Their names end in {', '.join(_OUTPUT_SUFFIXES)}.")
    return found


def read_clip(files: list[Path], folder: Path, place: str) -> Transcript | AsrsnapError:
    """Whisper saves one transcript in several formats. Files that differ are an error, since one may be out of date."""
    read = {}
    for path in sorted(files, key=lambda path: _OUTPUT_SUFFIXES.index(path.suffix.lower())):
        name = printable(Path(place, path.relative_to(folder)).as_posix())
        try:
            read[name] = parse_output(read_text(path, name), name)
        except AsrsnapError as error:
            return error
    names_by_text = {"".join(NUMBERED_LABEL.sub("", one.text).split()): name for name, one in read.items()}
    if len(names_by_text) > 1:
        names = " and ".join(names_by_text.values())
        return AsrsnapError(f"{names} are for one clip, and their texts differ. Keep one.")
    transcript = next(iter(read.values()))
    return replace(transcript, text=transcript.text.strip())


def _by_recording(cues: list[Cue], file_name: str, reference_ids: Sequence[str]) -> Saved:
    groups: dict[str, list[Cue]] = {} if cues else {"": []}
    for cue in sorted(cues, key=lambda cue: cue.recording):
        groups.setdefault(canonical(cue.recording), []).append(cue)
    references = {str(clip): clip for clip in reference_ids if isinstance(clip, _Recording)}
    if len(reference_ids) == 1 and references:
        references[""] = references[reference_ids[0]]
    transcripts: Saved = {}
    for name, group in groups.items():
        recording = _Recording(name or file_name)
        recording.is_named = bool(name)
        recording.ignored = [cue for cue in group if IGNORED.fullmatch(cue.text)]
        recording.scored = [cue for cue in group if cue.text and not IGNORED.fullmatch(cue.text)]
        reference = references.get(name) or references.get(recording)
        transcripts[recording] = transcript_of_cues(
            [cue for cue in group if not (reference and reference.ignores(cue))]
        )
    return transcripts


def _rows_in(text: str, place: str) -> _Rows | None:
    """The rows of JSON Lines, or of a table with a header. None for anything else."""
    if is_json(text):
        return _rows_of_json(text, place)
    header = find_header(split_lines(text), needs=("id",), knows=_KNOWN_COLUMNS)
    if not header or not any(map(_holds_text, header.columns)):
        return None
    # Programs that write tabs seldom quote, and a transcript may well open with a quotation mark.
    table = parse_table(text, place, needs=("id",), knows=_KNOWN_COLUMNS, literal_quotes=header.is_plain_tsv)
    empty = {name: "" for name in table.columns if _holds_text(name)}
    kept = [name for name in table.columns if name not in _ONLY_IN_JSON]
    return {row.line: empty | {name: row.cells[name] for name in kept if name in row.cells} for row in table.rows}


def _rows_of_json(text: str, place: str) -> _Rows | None:
    """None for one reply that names no clip. AssemblyAI's `id` is that of its job."""
    first_line, _, rest = text.strip().partition("\n")
    if first_line.startswith("[") or (rest and first_line.rstrip().endswith("}")):
        rows = dict(parse_objects(text, place))
    else:
        rows = {1: parse_json(text, place)}
        if {"audio_url", "status"} <= rows[1].keys() or {"id", "audio_filepath"}.isdisjoint(map(column_name, rows[1])):
            return None
    # Only the fields that asrsnap reads are renamed as columns are, since a service's own keys have their case.
    names = {key: column_name(key) for key in _columns(rows.values())}
    renamed = {key: name for key, name in names.items() if key != name and (name in _OWN_FIELDS or _holds_text(name))}
    if not renamed:
        return rows
    return {line: {renamed.get(key, key): value for key, value in row.items()} for line, row in rows.items()}


def _columns(rows: Iterable[dict[str, Any]]) -> list[str]:
    """The name of every field that any row has, in the order of their first use."""
    return list(dict.fromkeys(chain.from_iterable(rows)))


def _by_id(rows: _Rows, place: str, are_references: bool) -> Saved:
    column = _text_column(rows, place, are_references) if rows else "text"
    saved: Saved = {}
    for line, fields in rows.items():
        try:
            clip = _id_of(fields)
            require_unicode(clip, "id")
            if clip in saved:
                raise AsrsnapError(f"id {quoted(clip)} is there twice. Remove one")
            if column == "text" and fields.keys() == {"id", "text"} and isinstance(fields["text"], str):
                # Most rows have nothing else, and looking for a service's layout would double the time of reading.
                require_unicode(fields["text"], "the text")
                saved[clip] = Transcript(fields["text"])
                continue
            if column != "text":
                if not isinstance(fields.get(column), str) and not fields.get("error"):
                    raise AsrsnapError(f"{quoted(column)} should be a string, found {fields.get(column, 'nothing')}")
                fields = fields | {"text": fields.get(column)}
            # A file of both sides has the recognizer's error beside a reference that is sound.
            saved[clip] = transcript_of(fields | {"error": None, "status": None} if are_references else fields)
        except ReportedError as error:
            saved[clip] = _at(f"{place}, line {line}", error)
        except AsrsnapError as error:
            raise _at(f"{place}, line {line}", error) from None
    return saved


def _id_of(fields: dict[str, Any]) -> str:
    """NeMo writes no id, so there the audio's path stands in, as it does in clips.csv."""
    if isinstance(fields.get("id"), str | int):
        return canonical(str(fields["id"]))
    if not isinstance(fields.get("audio_filepath"), str):
        raise AsrsnapError('there is no "id"')
    name = canonical(without_audio_suffix(fields["audio_filepath"]))
    return f"{name}@{fields['offset']}" if fields.get("offset") else name


def is_prediction(column: str) -> bool:
    words = set(re.split("[_-]", column))
    return not words.isdisjoint(_PREDICTION_WORDS) and words <= _PREDICTION_WORDS | _FILLER_WORDS


def _may_be_prediction(column: str) -> bool:
    """True for `whisper_prediction` and `pred_text_normalized`, and not for `pred_language` or `output_path`."""
    words = re.split("[_-]", column)
    names_a_predicted_text = not _PREDICTION_WORDS.isdisjoint(words) and not _TEXT_WORDS.isdisjoint(words)
    return names_a_predicted_text or words[-1] in _PREDICTION_NOUNS


def _holds_text(column: str) -> bool:
    return column in ("text", "sentence", *_EITHER, *_REFERENCES) or is_prediction(column) or _may_be_prediction(column)


def _text_column(rows: _Rows, place: str, are_references: bool) -> str:
    """The column to read. Where that is in doubt it is an error, since the wrong one would score as perfect."""
    first = next(iter(rows.values()))
    columns = [name for name in _columns(rows.values()) if not isinstance(first.get(name), list | dict)]
    if are_references:
        choices = [name for name in (*_REFERENCES, "text", "sentence", *_EITHER) if name in columns][:1]
    else:
        neutral = [name for name in ("text", *_EITHER) if name in columns] or sorted({"sentence"}.intersection(columns))
        choices = list(filter(is_prediction, columns)) or [*neutral, *filter(_may_be_prediction, columns)]
    if len(choices) > 1:
        names = " or ".join(map(quoted, choices))
        raise AsrsnapError(
            f'{place}: the transcripts may be in {names}. Name theirs "pred_text", and no other like it.'
        )
    if not choices and any(map(_holds_text, columns)) and "segments" not in first:
        raise AsrsnapError(f'{place}: there is no "text" with the {"references" if are_references else "transcripts"}.')
    return choices[0] if choices else "text"
