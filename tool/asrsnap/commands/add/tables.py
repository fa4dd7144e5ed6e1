"""Corpora that a table lists: CSV, TSV, JSON Lines and Parquet."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from asrsnap.audio.decoders import AudioError
from asrsnap.audio.samples import encode
from asrsnap.audio.suffixes import AUDIO_SUFFIXES, is_audio_name, without_audio_suffix
from asrsnap.commands.add.columns import ALIASES, KNOWN_COLUMNS, Cells, cells_of_record, clips_in_rows, read_columns
from asrsnap.commands.add.listing import Found, Listing, NoAudioListed, Source, locate, read_maybe_gzipped
from asrsnap.corpus.jsonlines import parse_objects
from asrsnap.corpus.subtitles import SUBTITLE_SUFFIXES
from asrsnap.corpus.table import MAX_ROWS, column_name, find_header, parse_table, split_lines
from asrsnap.corpus.text_lists import filled_lines, parse_barred
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text
from asrsnap.records.ids import leaves_its_folder
from asrsnap.wording import cause

_SUFFIXES = (".csv", ".tsv", ".jsonl", ".json")
_USUAL_NAMES = ("validated", "clips", "manifest", "metadata")
_AUDIOFOLDER_NAMES = ("metadata.csv", "metadata.jsonl", "metadata.parquet")
_LAYOUT_BY_COLUMN = {"client_id": "Common Voice", "audio_filepath": "NeMo", "file_name": "audiofolder"}

_SPONTANEOUS_PREFIX = "ss-corpus-"  # the language's code follows
# The other columns hold the question that was answered, votes and measurements. Clips are named after their files.
_SPONTANEOUS_COLUMNS = ("audio_file", "transcription", "client_id", "age", "gender", "accents", "variant", "split")

_AUDIO_FIELDS = ("bytes", "array")  # of the struct in which Hugging Face's datasets keep audio


def read_tables(source: Source) -> Listing | None:
    """A file that is named is taken for a table, whatever its suffix, unless it is known to be something else."""
    path = source.path
    if not source.is_folder and (is_audio_name(path) or path.suffix.lower() in SUBTITLE_SUFFIXES or holds_audio(path)):
        return None
    listings = [_read_table(table, source) for table in (_tables_in(source) if source.is_folder else [path])]
    if not listings:
        return None
    return Listing(listings[0].layout, [item for listing in listings for item in listing.items], listings[0].notes)


def _tables_in(source: Source) -> list[Path]:
    tables = [path for path in source.top_files if path.suffix.lower() in _SUFFIXES]
    tables = [path for path in tables if path.suffix.lower() != ".json" or _lists_audio(path)]
    usual = [path for path in tables if path.stem.lower() in _USUAL_NAMES]
    tables = usual or [path for path in tables if _lists_audio(path)]
    if len(tables) > 1:
        names = ", ".join(path.name for path in tables)
        raise AsrsnapError(f"{source.path} has several manifests: {names}. Name one.")
    # An audiofolder may have a metadata file in each split's folder.
    return tables or [path for path in source.files if path.name in _AUDIOFOLDER_NAMES and not holds_audio(path)]


def _lists_audio(path: Path) -> bool:
    """A folder of recordings may hold other tables, such as a list of speakers."""
    with path.open("rb") as file:
        opening = file.read(4000).decode(errors="replace").lower()
    return any(suffix in opening for suffix in AUDIO_SUFFIXES) and any(name in opening for name in ALIASES["audio"])


def _read_table(path: Path, source: Source) -> Listing:
    if is_parquet(path):
        rows = _with_audio(read_rows(path), path)
    else:
        text = read_maybe_gzipped(path)
        if _is_ljspeech(text):
            return _read_ljspeech(path, text)
        rows = _parse_rows(text, path)
    columns = read_columns(rows, source.text_column, path)
    items = clips_in_rows(rows, columns, folder=path.parent, top=source.folder)
    layouts = [layout for column, layout in _LAYOUT_BY_COLUMN.items() if rows and column in rows[0]]
    return Listing(layouts[0] if layouts else "table", items, columns.notes)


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


def read_spontaneous(source: Source) -> Listing | None:
    """Common Voice Spontaneous Speech: `ss-corpus-XX.tsv` beside the folder `audios`."""
    tables = [path for path in source.files if path.name.startswith(_SPONTANEOUS_PREFIX) and path.suffix == ".tsv"]
    if not tables:
        return None
    items: list[Found] = []
    for path in tables:
        rows = _parse_rows(read_text(path), path)
        if not source.text_column:
            rows = [{name: cell for name, cell in row.items() if name in _SPONTANEOUS_COLUMNS} for row in rows]
        # The table's own `language` is a name, which for a small language nobody may know.
        rows = [row | {"language": path.stem.removeprefix(_SPONTANEOUS_PREFIX)} for row in rows]
        columns = read_columns(rows, source.text_column, path)
        items += clips_in_rows(rows, columns, folder=path.parent, top=path.parent)
    return Listing("Common Voice Spontaneous", items)


@dataclass(frozen=True)
class _Row:
    file: Path
    column: str  # that holds the audio
    number: int  # from 0
    cells: Cells

    @property
    def audio_path(self) -> PurePosixPath:
        """The name that the audio had before it was packed. It is often missing."""
        return PurePosixPath(self.cells.get(column_name(self.column), "").replace("\\", "/"))


def read_packed(source: Source) -> Listing | None:
    """Parquet files with the audio inside them, as Hugging Face stores data sets."""
    rows: list[_Row] = []
    for file in filter(is_parquet, source.files):
        column = _audio_column(file)
        if column:
            rows += [_Row(file, column, number, cells) for number, cells in enumerate(read_rows(file))]
    if not rows:
        return None
    texts = [{name: cell for name, cell in row.cells.items() if name != column_name(row.column)} for row in rows]
    columns = read_columns(texts, source.text_column, source.path)
    all_cells = [columns.cells(text) for text in texts]
    ids = _ids(rows, [cells["id"] for cells in all_cells], source.folder)
    reader = _ValueReader()
    items = []
    for name, row, cells in zip(ids, rows, all_cells, strict=True):
        # The audio is the clip alone, so any times are from a longer recording that is not here.
        labels = {column: cell for column, cell in cells.items() if column not in ("id", "audio", "start", "end")}
        items.append(Found(name, partial(_audio_of, row, reader), labels))
    return Listing("Parquet", items, columns.notes)


def _ids(rows: list[_Row], written_ids: list[str], top: Path) -> list[str]:
    """The table's ids, or else the audio's names, if these tell the rows apart. Otherwise the rows are numbered."""
    for names in (written_ids, [row.audio_path.stem for row in rows]):
        if all(names) and len(set(names)) == len(names):
            return names
    return [f"{row.file.relative_to(top).with_suffix('').as_posix()}/{row.number + 1}" for row in rows]


def _audio_of(row: _Row, reader: "_ValueReader") -> bytes:
    match reader.read(row.file, row.column, row.number):
        case bytes(data) | {"bytes": bytes(data)}:
            return data
        case {"array": list(samples), "sampling_rate": int(rate)} if rate > 0:
            try:
                return encode(np.array(samples, np.float32), "WAV", "FLOAT", rate)
            except (ValueError, TypeError, OverflowError, RuntimeError):
                raise AudioError("is an array, but not one of samples") from None
        case {"path": str(path)}:
            beside = locate("", path, near=row.file.parent, cells={}).audio
            if isinstance(beside, Path):
                return beside.read_bytes()
    raise AudioError(f"is neither in {row.file.name} nor beside it")


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def holds_audio(path: Path) -> bool:
    return is_parquet(path) and _audio_column(path) is not None


def _audio_column(path: Path) -> str | None:
    """The column that holds audio itself, and not just its path."""
    with _opened(path) as file:
        names = [field.name for field in file.schema_arrow if _is_audio(field.type)]
    return "audio" if "audio" in names else next(iter(names), None)


def read_rows(path: Path) -> list[Cells]:
    """Every row as text. Of a column of audio, only the path is read."""
    with _opened(path) as file:
        if file.metadata.num_rows > MAX_ROWS:
            raise AsrsnapError(f"{path} is over the limit of {MAX_ROWS:,} rows.")
        wanted = []
        for field in file.schema_arrow:
            if not _is_audio(field.type):
                wanted.append(field.name)
            elif "path" in _fields_of(field.type):
                wanted.append(f"{field.name}.path")
        records = file.read(columns=wanted).to_pylist() if wanted else [{}] * file.metadata.num_rows
        return [cells_of_record(record, f"{path}, row {number}") for number, record in enumerate(records, 1)]


class _ValueReader:
    """Reads single values. It holds one row group at a time, so a file may be far larger than memory."""

    def __init__(self) -> None:
        self._column: tuple[Path, str] | None = None
        self._rows = range(0)
        self._values: Any = None

    def read(self, path: Path, column: str, row: int) -> Any:
        if self._column != (path, column) or row not in self._rows:
            with _opened(path) as file:
                sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
                starts = [0, *accumulate(sizes)]
                group = bisect_right(starts, row) - 1
                self._values = file.read_row_group(group, columns=[column]).column(column)
                self._column, self._rows = (path, column), range(starts[group], starts[group + 1])
        return self._values[row - self._rows.start].as_py()


def _is_audio(kind: Any) -> bool:
    return str(kind) in ("binary", "large_binary") or any(name in _AUDIO_FIELDS for name in _fields_of(kind))


def _fields_of(kind: Any) -> list[str]:
    return [kind.field(index).name for index in range(kind.num_fields)]


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise AsrsnapError(
            f"{path} is a Parquet file, which needs the extra `parquet`. Run `pip install pyarrow`."
        ) from None
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            yield file
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise AsrsnapError(f"{path} is damaged or not Parquet ({cause(error)}). Fetch it again.") from None
