"""Parquet files, which may have the audio inside them, as Hugging Face stores data sets."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from asrsnap.audio.decoders import AudioError
from asrsnap.audio.samples import encode
from asrsnap.commands.add.columns import cells_of_record, renamed
from asrsnap.commands.add.listing import FoundClip, ImportSource, Listing, locate
from asrsnap.corpus.table import MAX_ROWS, Cells, column_name
from asrsnap.errors import AsrsnapError
from asrsnap.wording import cause

# The audio is the clip alone, so any times are from a longer recording that is not here.
_NOT_CELLS = ("id", "audio", "start", "end", "duration")


def read_packed(source: ImportSource) -> Listing | None:
    """A clip's id is the table's, or else its audio's name, if these tell the rows apart. Otherwise it is numbered."""
    read_group = lru_cache(maxsize=1)(_read_group)  # one row group at a time, so a file may be larger than memory
    rows, sounds, audio_names, numbers = [], [], [], []
    for file in source.files:
        if column := audio_column(file):
            name = file.relative_to(source.folder).with_suffix("").as_posix()
            for number, (cells, (group, index)) in enumerate(zip(read_rows(file), _places(file), strict=False), 1):
                audio_names.append(PurePosixPath(cells.pop(column_name(column), "").replace("\\", "/")).stem)
                numbers.append(f"{name}/{number}")
                sounds.append(partial(_audio_at, index, partial(read_group, file, column, group), file))
                rows.append(cells)
    if not rows:
        return None
    rows, notes = renamed(rows, source.text_column, source.path)
    choices = ([row["id"] for row in rows], audio_names, numbers)
    ids = next(names for names in choices if all(names) and len(set(names)) == len(names))
    labels = [{column: cell for column, cell in row.items() if column not in _NOT_CELLS} for row in rows]
    return Listing("Parquet", list(map(FoundClip, ids, sounds, labels)), notes)


def _places(path: Path) -> list[tuple[int, int]]:
    """For each row, its row group and its place within that."""
    with _opened(path) as file:
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
    return [(group, index) for group, size in enumerate(sizes) for index in range(size)]


def _read_group(path: Path, column: str, group: int) -> Any:
    with _opened(path) as file:
        return file.read_row_group(group, columns=[column]).column(column)


def _audio_at(index: int, read_values: Callable[[], Any], file: Path) -> bytes:
    match read_values()[index].as_py():
        case bytes(data) | {"bytes": bytes(data)}:
            return data
        case {"array": list(samples), "sampling_rate": int(rate)} if rate > 0:
            try:
                return encode(np.array(samples, np.float32), "WAV", "FLOAT", rate)
            except (ValueError, TypeError, OverflowError, RuntimeError):
                raise AudioError("is an array, but not one of samples") from None
        case {"path": str(path)} if isinstance(beside := locate("", path, near=file.parent, cells={}).audio, Path):
            return beside.read_bytes()
    raise AudioError(f"is neither in {file.name} nor beside it")


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def audio_column(path: Path) -> str | None:
    """The column that holds audio itself, and not just its path. None too for a file that is not Parquet."""
    if not is_parquet(path):
        return None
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


def _is_audio(kind: Any) -> bool:
    return str(kind) in ("binary", "large_binary") or not {"bytes", "array"}.isdisjoint(_fields_of(kind))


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
