"""What the columns of someone else's table mean, and the clip in each of its rows."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from asrsnap.commands.add.listing import Found, locate
from asrsnap.corpus.jsonlines import require_unicode
from asrsnap.corpus.manifest import COLUMNS, TEXT_ALIASES
from asrsnap.corpus.table import column_name
from asrsnap.corpus.transcripts import is_prediction
from asrsnap.errors import AsrsnapError
from asrsnap.records.ids import leaves_its_folder
from asrsnap.wording import quoted, suggestion

Cells = dict[str, str]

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


@dataclass(frozen=True)
class Columns:
    roles: dict[str, str]  # for each key of ALIASES, the table's own column, or ""
    others: list[str]  # kept under their own names
    notes: list[str] = field(default_factory=list)

    def cells(self, row: Cells) -> Cells:
        """The row under the names of clips.csv."""
        cells = {name: row.get(name, "") for name in self.others}
        cells |= {role: row.get(name, "") if name else "" for role, name in self.roles.items()}
        if self.roles["speaker"] == "client_id":
            cells["speaker"] = cells["speaker"][:_CLIENT_ID_DIGITS]
        return cells


def read_columns(rows: Sequence[Cells], text_column: str | None, place: Path) -> Columns:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    roles = {role: next((name for name in aliases if name in columns), "") for role, aliases in ALIASES.items()}
    others = [name for name in columns if name not in KNOWN_COLUMNS and not is_prediction(name)]
    notes: list[str] = []
    if text_column:
        roles["text"] = column_name(text_column)
        if roles["text"] not in columns:
            raise AsrsnapError(f"{place} has no column {quoted(text_column)}. {suggestion(roles['text'], columns)}")
    elif not roles["text"]:
        roles["text"] = _guess_text_column(rows, others, place)
        if roles["text"]:
            notes.append(f"Took the column {quoted(roles['text'])} for the references (--text-column chooses).")
    return Columns(roles, [name for name in others if name != roles["text"]], notes)


def _guess_text_column(rows: Sequence[Cells], columns: list[str], place: Path) -> str:
    wordy = [name for name in columns if name not in COLUMNS and _are_sentences([row.get(name, "") for row in rows])]
    if len(wordy) > 1:
        raise AsrsnapError(f"{place}: the references may be in {' or '.join(map(quoted, wordy))}. Give --text-column.")
    return wordy[0] if wordy else ""


def _are_sentences(values: list[str]) -> bool:
    """Most are different, and most have several words or another script."""
    half = len(values) / 2
    return len(set(values)) > half and sum(" " in value or not value.isascii() for value in values) > half


def clips_in_rows(rows: Sequence[Cells], columns: Columns, *, folder: Path, top: Path) -> list[Found]:
    """The table is in `folder`. An id that comes from a file's name keeps the folders between `top` and there."""
    items = [_clip_in_row(row, columns, folder=folder, top=top) for row in rows]
    # Rows for the two sides of a call may differ in nothing but their channel, so then it is a part of their ids.
    sides = Counter(name for name, _ in {(item.id, item.cells.get("channel", "")) for item in items})
    return [_with_channel_in_id(item) if sides[item.id] > 1 else item for item in items]


def _with_channel_in_id(item: Found) -> Found:
    channel = item.cells.get("channel", "").lower().removesuffix(".0")
    return replace(item, id=f"{item.id}-channel-{channel}") if channel else item


def _clip_in_row(row: Cells, columns: Columns, *, folder: Path, top: Path) -> Found:
    cells = columns.cells(row)
    audio = cells.pop("audio")
    if not audio:
        return Found(cells.pop("id") or "a row", None, cells, "it names no audio")
    name = cells.pop("id") or _id_from_audio(audio, cells["start"], folder.relative_to(top))
    # With no offset, a duration is just the file's length. An offset that is there but empty is 0, as NeMo has it.
    if columns.roles["start"] in row and not cells["end"] and row.get("duration"):
        try:
            start, duration = _number(cells["start"] or "0"), _number(row["duration"])
        except ValueError:
            return Found(name, None, cells, "its offset or duration is not a number")
        if cells["start"] or duration:
            cells["end"] = f"{start + duration:.4f}"
    return locate(name, audio, near=folder, cells=cells)


def _id_from_audio(audio: str, start: str, above: Path) -> str:
    path = PurePosixPath(audio.replace("\\", "/"))
    if leaves_its_folder(audio) or ":" in audio:
        name = path.stem
    else:
        name = (above / str(path).removesuffix(path.suffix)).as_posix()
    starts_later = bool(start.strip("0.,"))
    return f"{name}@{start.replace(',', '.')}" if starts_later else name


def _number(written: str) -> float:
    number = float(written.replace(",", "."))
    if not math.isfinite(number):
        raise ValueError(written)
    return number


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
