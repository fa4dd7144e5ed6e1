"""Corpora that a table lists: CSV, TSV, JSON Lines, and Parquet that has only the audio's paths."""

import re
from pathlib import Path

from asrsnap.audio.suffixes import AUDIO_SUFFIXES, is_audio_name, without_audio_suffix
from asrsnap.commands.add.columns import ALIASES, KNOWN_COLUMNS, cells_of_record, clips_in_rows, renamed
from asrsnap.commands.add.listing import FoundClip, ImportSource, Listing, NoAudioListed, locate, read_maybe_gzipped
from asrsnap.commands.add.parquet import audio_column, is_parquet, read_rows
from asrsnap.corpus.jsonlines import parse_objects
from asrsnap.corpus.subtitles import SUBTITLE_SUFFIXES
from asrsnap.corpus.table import Cells, column_name, find_header, parse_table, split_lines
from asrsnap.corpus.text_lists import filled_lines, parse_barred
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text
from asrsnap.records.ids import leaves_its_folder

_SUFFIXES = (".csv", ".tsv", ".jsonl", ".json")
_USUAL_NAMES = ("validated", "clips", "manifest", "metadata")
_AUDIOFOLDER_NAMES = ("metadata.csv", "metadata.jsonl", "metadata.parquet")
_LAYOUT_BY_COLUMN = {"client_id": "Common Voice", "audio_filepath": "NeMo", "file_name": "audiofolder"}

# Of Common Voice Spontaneous. Its other columns hold the question that was answered, votes and measurements.
_SPONTANEOUS_COLUMNS = ("audio_file", "transcription", "client_id", "age", "gender", "accents", "variant", "split")


def read_tables(source: ImportSource) -> Listing | None:
    """A file that is named is taken for a table, whatever its suffix, unless it is known to be something else."""
    path = source.path
    if not source.is_folder and (is_audio_name(path) or path.suffix.lower() in SUBTITLE_SUFFIXES or audio_column(path)):
        return None
    listings = [_read_table(table, source) for table in (_tables_in(source) if source.is_folder else [path])]
    if not listings:
        return None
    return Listing(listings[0].layout, [item for listing in listings for item in listing.items], listings[0].notes)


def _tables_in(source: ImportSource) -> list[Path]:
    tables = [path for path in source.top_files if path.suffix.lower() in _SUFFIXES]
    tables = [path for path in tables if path.suffix.lower() != ".json" or _lists_audio(path)]
    usual = [path for path in tables if path.stem.lower() in _USUAL_NAMES]
    tables = usual or [path for path in tables if _lists_audio(path)]
    if len(tables) > 1:
        names = ", ".join(path.name for path in tables)
        raise AsrsnapError(f"{source.path} has several manifests: {names}. Name one.")
    # An audiofolder may have a metadata file in each split's folder.
    return tables or [path for path in source.files if path.name in _AUDIOFOLDER_NAMES and not audio_column(path)]


def _lists_audio(path: Path) -> bool:
    """A folder of recordings may hold other tables, such as a list of speakers."""
    with path.open("rb") as file:
        opening = file.read(4000).decode(errors="replace").lower()
    return any(suffix in opening for suffix in AUDIO_SUFFIXES) and any(name in opening for name in ALIASES["audio"])


def _read_table(path: Path, source: ImportSource) -> Listing:
    text = "" if is_parquet(path) else read_maybe_gzipped(path)
    if _is_ljspeech(text):
        return _read_ljspeech(path, text)
    rows = _with_audio(read_rows(path), path) if is_parquet(path) else _parse_rows(text, path)
    layout = next((layout for column, layout in _LAYOUT_BY_COLUMN.items() if rows and column in rows[0]), "table")
    rows, notes = renamed(rows, source.text_column, path)
    return Listing(layout, clips_in_rows(rows, folder=path.parent, top=source.folder), notes)


def _parse_rows(text: str, path: Path) -> list[Cells]:
    """The rows of JSON Lines, or of delimited text with its empty cells kept."""
    if text.lstrip().startswith(("{", "[")):
        records = parse_objects(text, str(path))
        return _with_audio([cells_of_record(record, f"{path}, line {line}") for line, record in records], path)
    header = find_header(split_lines(text), needs=ALIASES["audio"], knows=KNOWN_COLUMNS)
    if header is None:
        raise NoAudioListed(f"{path}: no header row. It needs one of the columns {', '.join(ALIASES['audio'])}.")
    # Common Voice does not quote its cells, so a quotation mark in a sentence is just that.
    is_common_voice = header.is_plain_tsv and "client_id" in header.columns
    table = parse_table(text, str(path), needs=ALIASES["audio"], knows=KNOWN_COLUMNS, literal_quotes=is_common_voice)
    return [dict.fromkeys(table.columns, "") | row.cells for row in table.rows]


def _with_audio(rows: list[Cells], path: Path) -> list[Cells]:
    if not any(column in row for row in rows for column in ALIASES["audio"]):
        raise NoAudioListed(f"{path}: no entry has audio. It needs one of the keys {', '.join(ALIASES['audio'])}.")
    return rows


def _is_ljspeech(text: str) -> bool:
    """Whether it has bars between its cells, and no header."""
    first_line = next(iter(split_lines(text.lstrip()[:10_000])), "")
    is_header = any(column_name(cell) in ("text", *ALIASES["audio"]) for cell in first_line.split("|"))
    return re.match(r"[^\s,;|]+\|", first_line) is not None and not is_header


def _read_ljspeech(path: Path, text: str) -> Listing:
    items = []
    for entry in parse_barred(filled_lines(split_lines(text)), str(path)):
        audio = entry.id if is_audio_name(entry.id) else f"{entry.id}.wav"
        cells = {"text": entry.text, "speaker": entry.speaker}
        items.append(locate(_name_of(entry.id), audio, near=path.parent, cells=cells))
    return Listing("LJSpeech", items)


def _name_of(written: str) -> str:
    """Some lists give the audio's whole path on the machine where they were made."""
    name = without_audio_suffix(written).replace("\\", "/").removeprefix("./")
    return name.rpartition("/")[2] if leaves_its_folder(name) else name


def read_spontaneous(source: ImportSource) -> Listing | None:
    """Common Voice Spontaneous Speech: `ss-corpus-XX.tsv` beside the folder `audios`."""
    items: list[FoundClip] = []
    for path in source.files:
        if found := re.fullmatch(r"ss-corpus-(.+)\.tsv", path.name):
            rows = _parse_rows(read_text(path), path)
            if not source.text_column:
                rows = [{name: cell for name, cell in row.items() if name in _SPONTANEOUS_COLUMNS} for row in rows]
            # The table's own `language` is a name, which for a small language nobody may know.
            rows, _ = renamed([row | {"language": found[1]} for row in rows], source.text_column, path)
            items += clips_in_rows(rows, folder=path.parent, top=path.parent)
    return Listing("Common Voice Spontaneous", items) if items else None
