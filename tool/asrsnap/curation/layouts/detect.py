"""Telling which layout a path has."""

from pathlib import Path

from asrsnap.corpus.audio import SUFFIXES
from asrsnap.curation.layouts.folders import is_ljspeech, read_audio_files, read_librispeech, read_ljspeech
from asrsnap.curation.layouts.found import Listing, read_maybe_gzipped, walk
from asrsnap.curation.layouts.kaldi import read_kaldi
from asrsnap.curation.layouts.lhotse import lhotse_kind, read_lhotse
from asrsnap.curation.layouts.tables import AUDIO_COLUMNS, read_rows, read_table
from asrsnap.errors import AsrsnapError

_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".json")
_USUAL_TABLES = ("validated", "clips", "manifest", "metadata")


def read_layout(path: Path, text_column: str | None = None) -> Listing:
    if path.is_dir():
        return _folder(path, text_column)
    if path.suffix.lower() in SUFFIXES:
        return read_audio_files(path.parent, [path, *filter(Path.is_file, map(path.with_suffix, (".lab", ".txt")))])
    if path.name in ("wav.scp", "segments", "text"):
        return read_kaldi(path.parent)
    if path.name.endswith(".trans.txt"):
        return read_librispeech([path])
    if _is_lhotse(path):
        return read_lhotse([path])
    return _table(path, text_column, path.parent)


def _is_lhotse(path: Path) -> bool:
    """The name alone is not enough: recordings.jsonl is a natural name for any manifest."""
    start = read_maybe_gzipped(path)[:20_000] if lhotse_kind(path) else ""
    return any(f'"{key}"' in start for key in ("recording_id", "sources", "supervisions", "tracks"))


def _table(path: Path, text_column: str | None, top: Path) -> Listing:
    text = read_maybe_gzipped(path)
    return read_ljspeech(path, text) if is_ljspeech(text) else read_table(path, read_rows(path, text), text_column, top)


def _folder(folder: Path, text_column: str | None) -> Listing:
    if (folder / "wav.scp").is_file():
        return read_kaldi(folder)
    files = list(walk(folder))
    own = [path for path in files if path.parent == folder]
    if manifests := [path for path in own if _is_lhotse(path)]:
        return read_lhotse([path for path in manifests if lhotse_kind(path) != "recordings"] or manifests)
    if chapters := [path for path in files if path.name.endswith(".trans.txt")]:
        return read_librispeech(chapters)
    tables = [path for path in own if path.suffix.lower() in _TABLE_SUFFIXES]
    tables = [path for path in tables if path.suffix.lower() != ".json" or _lists_audio(path)]
    tables = [path for path in tables if path.stem.lower() in _USUAL_TABLES] or list(filter(_lists_audio, tables))
    if len(tables) > 1:
        raise AsrsnapError(f"{folder} has several manifests: {', '.join(path.name for path in tables)}. Name one.")
    # An audiofolder may have a metadata file in each split's folder.
    if tables := tables or [path for path in files if path.name in ("metadata.csv", "metadata.jsonl")]:
        parts = [_table(path, text_column, folder) for path in tables]
        return Listing(parts[0].layout, [item for part in parts for item in part.items], parts[0].notes)
    return read_audio_files(folder, files)


def _lists_audio(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(4000).decode(errors="replace").lower()
    return any(suffix in start for suffix in SUFFIXES) and any(column in start for column in AUDIO_COLUMNS)
