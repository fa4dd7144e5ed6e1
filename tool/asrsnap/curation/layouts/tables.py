"""Layouts that are a table: CSV, TSV, JSON Lines, NeMo, Common Voice and Hugging Face's audiofolder."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from asrsnap.corpus.jsonlines import parse_objects
from asrsnap.corpus.manifest import COLUMNS, TEXT_ALIASES
from asrsnap.corpus.table import column_name, parse_table
from asrsnap.curation.layouts.found import Found, Listing, locate
from asrsnap.errors import AsrsnapError
from asrsnap.records.ids import leaves_its_folder
from asrsnap.wording import quoted, suggestion

AUDIO_COLUMNS = (
    "audio", "audio_filepath", "audio_path", "audio_file", "file_name", "filename", "file_path", "filepath", "path",
    "file", "wav", "wav_filename", "wav_path",
)  # fmt: skip
_ALIASES = {
    "audio": AUDIO_COLUMNS,
    "text": ("text", *TEXT_ALIASES),
    "id": ("id", "utt_id", "utterance_id", "uttid", "clip_id", "audio_id", "key"),
    "language": ("language", "lang", "locale"),
    "start": ("start", "offset", "start_time"),
    "end": ("end", "end_time", "stop"),
    "speaker": ("speaker", "speaker_id", "spk_id", "client_id"),
}
# Facts about one row, which would make no useful slice.
_NOT_LABELS = {"duration", "up_votes", "down_votes", "sentence_id", "wav_filesize", "num_samples", "pred_text"}
_TAKEN = {*_NOT_LABELS, *(alias for aliases in _ALIASES.values() for alias in aliases)}


def read_rows(path: Path, text: str) -> list[dict[str, str]]:
    if text.lstrip().startswith(("{", "[")):
        rows = [
            {column_name(key): _cell(value) for key, value in row.items()} for _, row in parse_objects(text, str(path))
        ]
        if not any(column in row for row in rows for column in AUDIO_COLUMNS):
            raise AsrsnapError(f"{path}: no entry has audio. It needs one of the keys {', '.join(AUDIO_COLUMNS)}.")
        return rows
    # Common Voice does not quote its cells, so a quotation mark in a sentence is just that.
    table = parse_table(
        text, str(path), needs=AUDIO_COLUMNS, knows=_TAKEN, literal_quotes=text.startswith("client_id\t")
    )
    return [dict.fromkeys(table.columns, "") | row.cells for row in table.rows]


def _cell(value: Any) -> str:
    if isinstance(value, dict):
        return _cell(value.get("path"))  # how Hugging Face datasets export audio
    if isinstance(value, list):
        return ";".join(item for item in value if isinstance(item, str))
    return "" if value is None else str(value).strip()


def read_table(path: Path, rows: Sequence[dict[str, str]], text_column: str | None, top: Path) -> Listing:
    """Ids that come from file names keep the folders between `top` and the table."""
    columns, notes = list(dict.fromkeys(column for row in rows for column in row)), []
    roles = {role: next((name for name in aliases if name in columns), "") for role, aliases in _ALIASES.items()}
    others = [name for name in columns if name not in _TAKEN and name not in COLUMNS]
    if text_column:
        if (chosen := column_name(text_column)) not in columns:
            raise AsrsnapError(f"{path} has no column {quoted(text_column)}. {suggestion(chosen, columns)}")
        roles["text"] = chosen
    elif not roles["text"]:
        wordy = [name for name in others if _holds_sentences([row.get(name, "") for row in rows])]
        if len(wordy) > 1:
            raise AsrsnapError(
                f"{path}: the references may be in {' or '.join(map(quoted, wordy))}. Give --text-column."
            )
        roles["text"] = "".join(wordy)
        notes += [f"Took the column {quoted(name)} for the references (--text-column chooses)." for name in wordy]
    kept = [name for name in columns if name not in _TAKEN and name != roles["text"]]
    items = [_item(row, roles, kept, path.parent, path.parent.relative_to(top)) for row in rows]
    layout = {"client_id": "Common Voice", "audio_filepath": "NeMo", "file_name": "audiofolder"}
    return Listing(next((name for column, name in layout.items() if column in columns), "table"), items, notes)


def _holds_sentences(values: list[str]) -> bool:
    return (
        len(set(values)) > len(values) / 2
        and sum(" " in value or not value.isascii() for value in values) > len(values) / 2
    )


def _item(row: dict[str, str], roles: dict[str, str], kept: list[str], folder: Path, above: Path) -> Found:
    cells = {name: row.get(name, "") for name in kept} | {role: row.get(name, "") for role, name in roles.items()}
    audio, name = cells.pop("audio"), cells.pop("id")
    if roles["speaker"] == "client_id":
        cells["speaker"] = cells["speaker"][:12]  # of a 128-digit hash
    if not name:
        path = PurePosixPath(audio.replace("\\", "/"))
        outside = leaves_its_folder(audio) or ":" in audio
        name = path.stem if outside else (above / str(path).removesuffix(path.suffix)).as_posix()
        name += f"@{cells['start']}" if cells["start"].strip("0.") else ""
    if cells["start"] and not cells["end"] and row.get("duration"):
        try:
            cells["end"] = f"{float(cells['start'].replace(',', '.')) + float(row['duration'].replace(',', '.')):.4f}"
        except ValueError:
            return Found(name, None, cells, "its offset or duration is not a number")
    return locate(name, audio, folder, cells)
