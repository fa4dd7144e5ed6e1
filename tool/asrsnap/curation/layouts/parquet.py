"""Reading Parquet files, through pyarrow, which is an extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from asrsnap.corpus.table import MAX_ROWS
from asrsnap.curation.layouts.columns import Cells, cells_of_record
from asrsnap.errors import AsrsnapError
from asrsnap.wording import cause

_AUDIO_FIELDS = ("bytes", "array")  # of the struct in which Hugging Face's datasets keep audio


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def holds_audio(path: Path) -> bool:
    return is_parquet(path) and audio_column(path) is not None


def audio_column(path: Path) -> str | None:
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
        return [cells_of_record(record) for record in records]


class ValueReader:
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
    except (pyarrow.ArrowException, OSError) as error:
        raise AsrsnapError(f"{path} is damaged or not Parquet ({cause(error)}). Fetch it again.") from None
