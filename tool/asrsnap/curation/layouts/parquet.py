"""Parquet files, which may hold the audio itself. They are read through pyarrow, which is an extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from asrsnap.corpus.audio import encode
from asrsnap.corpus.decoders import AudioError
from asrsnap.corpus.table import MAX_ROWS, column_name
from asrsnap.curation.layouts.columns import Cells, cells_of_record, read_columns
from asrsnap.curation.layouts.found import Found, Listing, Source, locate
from asrsnap.errors import AsrsnapError
from asrsnap.wording import cause

_AUDIO_FIELDS = ("bytes", "array")  # of the struct in which Hugging Face's datasets keep audio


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
    if "audio" in names:
        return "audio"
    return names[0] if names else None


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
            self._load(path, column, row)
        return self._values[row - self._rows.start].as_py()

    def _load(self, path: Path, column: str, row: int) -> None:
        with _opened(path) as file:
            rows = range(0)
            for group in range(file.num_row_groups):
                rows = range(rows.stop, rows.stop + file.metadata.row_group(group).num_rows)
                if row in rows:
                    self._values = file.read_row_group(group, columns=[column]).column(column)
                    self._column, self._rows = (path, column), rows
                    return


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
