"""Reading a model's snapshots from a folder or a revision, and the one place where they are written."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from asrsnap.errors import AsrsnapError
from asrsnap.records.ids import file_stem, id_of_stem
from asrsnap.records.snapshot import FLOOR, RECORD, Snapshot, SnapshotSet
from asrsnap.revisions import read_files
from asrsnap.snapshots import format as formats
from asrsnap.transactions import Transaction
from asrsnap.wording import printable

SUFFIX = ".snap"
_SIGN_OF_OURS = b"\nnormalized:"  # Jest and other tools write .snap files too

FileChanges = dict[Path, bytes | None]  # new bytes by path; None deletes the file


def parse_set(model: str, files: Iterable[tuple[str, bytes]]) -> SnapshotSet:
    """The set that these files hold. Each is given as its path within the model's folder, and its bytes."""
    stored = SnapshotSet()
    for name, data in files:
        place = f"snapshots/{model}/{name}"
        if name == RECORD:
            stored = replace(stored, provenance=formats.parse_record(data, place))
        elif name == FLOOR:
            try:
                stored = replace(stored, floor=formats.parse_floor(data, place))
            except formats.Unreadable as error:
                stored = replace(stored, floor_damage=str(error))
        else:
            _add_snapshot(stored, name=name, data=data, place=place)
    return stored


def _is_part_of_a_set(name: str) -> bool:
    return name.endswith(SUFFIX) or name in (RECORD, FLOOR)


def _add_snapshot(stored: SnapshotSet, *, name: str, data: bytes, place: str) -> None:
    clip = id_of_stem(name.removesuffix(SUFFIX))
    stored.files[clip] = name
    try:
        stored.snapshots[clip] = formats.parse(data.decode().removeprefix("\ufeff"))
    except formats.NewerFormat as error:
        raise AsrsnapError(f"{place} is of a newer format: {error}. {formats.UPGRADE}") from None
    except (formats.Unreadable, UnicodeDecodeError) as error:
        why = str(error) if isinstance(error, formats.Unreadable) else "it is not UTF-8"
        damaged = stored.unreadable if _SIGN_OF_OURS in data else stored.foreign
        damaged[clip] = f"{place}, {why}"


def model_folders(snapshots: Path) -> list[str]:
    """The names of the folders under snapshots/."""
    if not snapshots.is_dir():
        return []
    return sorted(path.name for path in snapshots.iterdir() if path.is_dir() and not path.name.startswith("."))


def read_folder(folder: Path) -> SnapshotSet:
    """One model's set. It is empty if there is no such folder."""
    try:
        return parse_set(folder.name, _read_files(str(folder)))
    except OSError as error:
        raise AsrsnapError(f"{error.filename} cannot be read: {error.strerror}.") from None


def _read_files(folder: str) -> Iterator[tuple[str, bytes]]:
    # Paths are plain strings here: with 100,000 files, pathlib would take longer than the reading.
    for parent, folder_names, file_names in os.walk(folder, onerror=_raise_unless_missing):
        subfolder = parent.removeprefix(folder).replace(os.sep, "/")
        for link in filter(Path.is_symlink, (Path(parent, name) for name in folder_names)):
            # git keeps only the link, so a review would not see the snapshots behind it, which may be another model's.
            raise AsrsnapError(
                f"{printable(str(link))} is a link to a folder, which a model's snapshots cannot hold. "
                "Put the folder itself there."
            )
        for file_name in sorted(file_names):
            name = f"{subfolder}/{file_name}".removeprefix("/")
            if _is_part_of_a_set(name):
                with open(f"{parent}/{file_name}", "rb", buffering=0) as file:  # noqa: PTH123
                    yield name, file.read()


def _raise_unless_missing(error: OSError) -> None:
    """The snapshots in a folder that was passed over would look new, and an update would replace them unseen."""
    if not isinstance(error, FileNotFoundError) or os.path.lexists(error.filename):
        raise error


def read_revision(root: Path, commit: str, model: str = "") -> dict[str, SnapshotSet]:
    """The sets that a commit holds, by model: every model's, unless one is named."""
    files: dict[str, list[tuple[str, bytes]]] = {}
    for path, data in read_files(root, commit, f"snapshots/{model}").items():
        folder, _, name = path.removeprefix("snapshots/").partition("/")
        if _is_part_of_a_set(name):
            files.setdefault(folder, []).append((name, data))
    return {folder: stored for folder, own in files.items() if (stored := parse_set(folder, own))}


def file_changes(folder: Path, old: SnapshotSet, new: SnapshotSet) -> FileChanges:
    """What turns one set on disk into the other. A file that would read the same is left out."""
    # Deletions come first: where case is ignored, a renamed clip's new file is also its old one.
    changes: FileChanges = {folder / old.files[clip]: None for clip in deleted_clips(old, new)}
    for clip in rewritten_clips(old, new):
        name = old.files.get(clip) or file_stem(clip) + SUFFIX
        changes[folder / name] = formats.render(new.snapshots[clip]).encode()
    if new.provenance != old.provenance:
        changes[folder / RECORD] = formats.render_record(new.provenance).encode() if new.provenance else None
    if new.floor != old.floor:
        changes[folder / FLOOR] = formats.render_floor(new.floor).encode() if new.floor else None
    return changes


def deleted_clips(old: SnapshotSet, new: SnapshotSet) -> list[str]:
    """The clips that have a file in the old set and none in the new."""
    had_file = old.snapshots.keys() | old.unreadable.keys()
    has_file = new.snapshots.keys() | new.unreadable.keys()
    return sorted(had_file - has_file)


def rewritten_clips(old: SnapshotSet, new: SnapshotSet) -> list[str]:
    """The clips whose file is new, or reads otherwise than it did."""
    return [clip for clip, snapshot in new.snapshots.items() if not _reads_the_same(old.snapshots.get(clip), snapshot)]


def _reads_the_same(old: Snapshot | None, new: Snapshot) -> bool:
    if old is None:
        return False
    # Times are rounded in the file, so two snapshots with the same text may differ in memory and not there.
    return old is new or (old.transcript.text == new.transcript.text and formats.render(old) == formats.render(new))


def write_changes(files: Transaction, changes: Mapping[Path, bytes | None]) -> None:
    for path, data in changes.items():
        if data is None:
            files.delete(path)
    files.write_all({path: data for path, data in changes.items() if data is not None})
