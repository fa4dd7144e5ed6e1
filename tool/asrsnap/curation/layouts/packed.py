"""Parquet files with the audio inside them, as Hugging Face stores data sets."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np

from asrsnap.corpus.audio import AudioError, encode
from asrsnap.corpus.table import column_name
from asrsnap.curation.layouts import parquet
from asrsnap.curation.layouts.columns import Cells, read_columns
from asrsnap.curation.layouts.found import Found, Listing, Source, locate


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
    rows: list[_Row] = []
    for file in filter(parquet.is_parquet, source.files):
        column = parquet.audio_column(file)
        if column:
            rows += [_Row(file, column, number, cells) for number, cells in enumerate(parquet.read_rows(file))]
    if not rows:
        return None
    texts = [{name: cell for name, cell in row.cells.items() if name != column_name(row.column)} for row in rows]
    columns = read_columns(texts, source.text_column, source.path)
    all_cells = [columns.cells(text) for text in texts]
    ids = _ids(rows, [cells["id"] for cells in all_cells], source.folder)
    reader = parquet.ValueReader()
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


def _audio_of(row: _Row, reader: parquet.ValueReader) -> bytes:
    match reader.read(row.file, row.column, row.number):
        case bytes(data) | {"bytes": bytes(data)}:
            return data
        case {"array": list(samples), "sampling_rate": int(rate)} if rate > 0:
            try:
                return encode(np.array(samples, np.float32), "WAV", "FLOAT", rate)
            except (ValueError, RuntimeError):
                raise AudioError("is an array, but not one of samples") from None
        case {"path": str(path)}:
            beside = locate("", path, near=row.file.parent, cells={}).audio
            if isinstance(beside, Path):
                return beside.read_bytes()
    raise AudioError(f"is neither in {row.file.name} nor beside it")
