"""A model's snapshots and their record, read from a folder or a git revision."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path

from pydantic import TypeAdapter

from asrsnap.errors import AsrsnapError
from asrsnap.records.ids import id_of_stem
from asrsnap.records.provenance import Provenance
from asrsnap.records.snapshot import RECORD, SnapshotSet
from asrsnap.revisions import list_blobs, read_blobs
from asrsnap.snapshots.format import NewerFormat, Unreadable, parse

FORMAT = 1
SUFFIX = ".snap"
_UPGRADE = "Upgrade asrsnap; nothing was changed."


def render_record(provenance: Provenance) -> str:
    return json.dumps({"format": FORMAT, **asdict(provenance)}, indent=2, sort_keys=True, ensure_ascii=False) + "\n"


def parse_set(model: str, files: Iterable[tuple[str, bytes]]) -> SnapshotSet:
    found, provenance = SnapshotSet(), None
    for name, data in files:
        place = f"snapshots/{model}/{name}"
        if name == RECORD:
            provenance = _parse_record(data, place)
            continue
        clip = id_of_stem(name.removesuffix(SUFFIX))
        found.files[clip] = name
        try:
            found.snapshots[clip] = parse(data.decode("utf-8-sig"))
        except NewerFormat as error:
            raise AsrsnapError(f"{place} is of a newer format: {error}. {_UPGRADE}") from None
        except (Unreadable, UnicodeDecodeError) as error:
            why = error if isinstance(error, Unreadable) else "it is not UTF-8"
            (found.unreadable if b"\nnormalized:" in data else found.foreign)[clip] = f"{place}, {why}"
    return SnapshotSet(found.snapshots, found.unreadable, found.foreign, found.files, provenance)


def _parse_record(data: bytes, place: str) -> Provenance | None:
    # Searched for, not parsed: a newer record must be respected even inside a merge conflict.
    if (newest := max(map(int, re.findall(rb'(?m)^(?:  |\{ ?)"format": ?(\d+)', data)), default=0)) > FORMAT:
        raise AsrsnapError(f"{place} is of a newer format ({newest}; this asrsnap reads {FORMAT}). {_UPGRADE}")
    try:
        record = json.loads(data)
        if record["format"] != FORMAT:
            raise AsrsnapError(f"{place} is of format {record['format']}; this asrsnap reads {FORMAT}. {_UPGRADE}")
        return TypeAdapter(Provenance).validate_python(record)
    except (ValueError, TypeError, KeyError, RecursionError):
        return None


def model_folders(folder: Path) -> list[str]:
    return (
        sorted(path.name for path in folder.iterdir() if path.is_dir() and path.name[0] != ".")
        if folder.is_dir()
        else []
    )


def read_folder(folder: Path) -> SnapshotSet:
    try:
        return parse_set(folder.name, _files_in(str(folder)))
    except OSError as error:
        raise AsrsnapError(f"{error.filename} cannot be read: {error.strerror}.") from None


def _files_in(folder: str) -> Iterator[tuple[str, bytes]]:
    # Plain strings: with 100,000 files, pathlib would take longer than the reading.
    for parent, _, names in os.walk(folder):
        prefix = f"{parent[len(folder) + 1 :]}/".replace(os.sep, "/").lstrip("/")
        for name in sorted(names):
            if name.endswith(SUFFIX) or prefix + name == RECORD:
                with open(f"{parent}/{name}", "rb", buffering=0) as file:  # noqa: PTH123
                    yield prefix + name, file.read()


def read_revision(root: Path, commit: str, model: str = "") -> dict[str, SnapshotSet]:
    """By model; every model unless one is named."""
    blobs: dict[str, dict[str, str]] = {}
    for path, blob in list_blobs(root, commit, f"snapshots/{model}").items():
        folder, _, name = path.removeprefix("snapshots/").partition("/")
        if name.endswith(SUFFIX) or name == RECORD:
            blobs.setdefault(folder, {})[name] = blob
    sets = {
        folder: parse_set(folder, zip(names, read_blobs(root, list(names.values())), strict=True))
        for folder, names in blobs.items()
    }
    return {folder: found for folder, found in sets.items() if found}
