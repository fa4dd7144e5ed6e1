"""What the columns of someone else's table mean, and the clip in each of its rows."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from asrsnap.commands.add.listing import FoundClip, locate
from asrsnap.corpus.jsonlines import require_unicode
from asrsnap.corpus.manifest import COLUMNS, TEXT_ALIASES, parse_number
from asrsnap.corpus.table import Cells, column_name
from asrsnap.corpus.transcripts import is_prediction
from asrsnap.errors import AsrsnapError
from asrsnap.records.ids import leaves_its_folder
from asrsnap.wording import quoted, suggestion

# For each column of clips.csv, what it is called elsewhere. The first that a table has is taken.
ALIASES = {
    "audio": (
        "audio", "audio_filepath", "audio_path", "audio_file", "file_name", "filename", "file_path", "filepath",
        "path", "file", "wav", "wav_filename", "wav_path",
    ),
    "text": ("text", *TEXT_ALIASES),
    "id": ("id", "utt_id", "utterance_id", "uttid", "clip_id", "audio_id", "key"),
    "language": ("language", "lang", "locale"),
    "start": ("start", "offset", "start_time"),
    "end": ("end", "end_time", "stop"),
    "speaker": ("speaker", "speaker_id", "spk_id", "client_id"),
}  # fmt: skip
# Facts about one row, which would make no useful slice.
_NOT_LABELS = {"duration", "duration_ms", "up_votes", "down_votes", "sentence_id", "wav_filesize", "num_samples"}
KNOWN_COLUMNS = {*_NOT_LABELS, *(alias for aliases in ALIASES.values() for alias in aliases)}
_NEEDED_WHOLE = {"duration", *(alias for role in ("audio", "text", "id", "start", "end") for alias in ALIASES[role])}
_CLIENT_ID_DIGITS = 12  # Common Voice's has 128


def renamed(rows: Sequence[Cells], text_column: str | None, place: Path) -> tuple[list[Cells], list[str]]:
    """The rows under the names of clips.csv, and a note of any guess. Other columns keep their own names."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    roles = {role: next((name for name in aliases if name in columns), "") for role, aliases in ALIASES.items()}
    others = [name for name in columns if name not in KNOWN_COLUMNS and not is_prediction(name)]
    notes = []
    if text_column:
        roles["text"] = column_name(text_column)
        if roles["text"] not in columns:
            raise AsrsnapError(f"{place} has no column {quoted(text_column)}. {suggestion(roles['text'], columns)}")
    elif not roles["text"] and (guess := _guess_text_column(rows, others, place)):
        roles["text"] = guess
        notes.append(f"Took the column {quoted(guess)} for the references (--text-column chooses).")
    sources = {name: name for name in others if name != roles["text"]} | roles

    def cells_of(row: Cells) -> Cells:
        cells = {ours: row.get(theirs, "") if theirs else "" for ours, theirs in sources.items()}
        if roles["speaker"] == "client_id":
            cells["speaker"] = cells["speaker"][:_CLIENT_ID_DIGITS]
        # With no offset, a duration is just the file's length. An offset that is there but empty is 0, as in NeMo.
        return cells | {"duration": row.get("duration", "") if roles["start"] in row else ""}

    return list(map(cells_of, rows)), notes


def _guess_text_column(rows: Sequence[Cells], columns: list[str], place: Path) -> str:
    wordy = [name for name in columns if name not in COLUMNS and _are_sentences([row.get(name, "") for row in rows])]
    if len(wordy) > 1:
        raise AsrsnapError(f"{place}: the references may be in {' or '.join(map(quoted, wordy))}. Give --text-column.")
    return wordy[0] if wordy else ""


def _are_sentences(values: list[str]) -> bool:
    """Most are different, and most have several words or another script."""
    half = len(values) / 2
    return len(set(values)) > half and sum(" " in value or not value.isascii() for value in values) > half


def clips_in_rows(rows: Sequence[Cells], *, folder: Path, top: Path) -> list[FoundClip]:
    """The renamed rows' table is in `folder`. An id made of a file's name keeps the folders below `top`."""
    items = [_clip_in_row(row, folder=folder, top=top) for row in rows]
    # Rows for the two sides of a call may differ in nothing but their channel, so then it is a part of their ids.
    sides = Counter(name for name, _ in {(item.id, item.cells.get("channel", "")) for item in items})
    return [_with_channel_in_id(item) if sides[item.id] > 1 else item for item in items]


def _with_channel_in_id(item: FoundClip) -> FoundClip:
    channel = item.cells.get("channel", "").lower().removesuffix(".0")
    return replace(item, id=f"{item.id}-channel-{channel}") if channel else item


def _clip_in_row(cells: Cells, *, folder: Path, top: Path) -> FoundClip:
    name, audio, duration = cells.pop("id"), cells.pop("audio"), cells.pop("duration")
    if not audio:
        return FoundClip(name or "a row", None, cells, "it names no audio")
    name = name or _id_from_audio(audio, cells["start"], folder.relative_to(top))
    if duration and not cells["end"]:
        start, length = parse_number(cells["start"] or "0"), parse_number(duration)
        if not math.isfinite(start + length):
            return FoundClip(name, None, cells, "its offset or duration is not a number")
        if cells["start"] or length:
            cells["end"] = f"{start + length:.4f}"
    return locate(name, audio, near=folder, cells=cells)


def _id_from_audio(audio: str, start: str, above: Path) -> str:
    path = PurePosixPath(audio.replace("\\", "/"))
    if leaves_its_folder(audio) or ":" in audio:
        name = path.stem
    else:
        name = (above / str(path).removesuffix(path.suffix)).as_posix()
    starts_later = bool(start.strip("0.,"))
    return f"{name}@{start.replace(',', '.')}" if starts_later else name


def cells_of_record(record: dict[str, Any], place: str) -> Cells:
    """A row of JSON or Parquet, as text. pandas writes NaN for a gap, which only a label may have."""
    cells = {}
    for key, value in record.items():
        name = column_name(key)
        if isinstance(value, float) and not math.isfinite(value):
            if name in _NEEDED_WHOLE:
                raise AsrsnapError(f"{place}: {quoted(key)} is {value}. Give it a value, or null.")
            value = None
        cells[name] = _cell(value)
        require_unicode(cells[name], f"{place}: {quoted(key)}")
    return cells


def _cell(value: Any) -> str:
    if isinstance(value, dict):
        return _cell(value.get("path"))  # how Hugging Face's datasets export audio
    if isinstance(value, list):
        return ";".join(item for item in value if isinstance(item, str))
    if value is None or isinstance(value, bytes):
        return ""
    return str(value).strip()
