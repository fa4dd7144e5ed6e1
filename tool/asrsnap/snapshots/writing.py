"""The one place where snapshots are written or deleted."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from asrsnap.records.ids import file_stem
from asrsnap.records.noise_floor import FLOOR
from asrsnap.records.snapshot import RECORD, Snapshot, SnapshotSet
from asrsnap.snapshots.floor_file import render_floor
from asrsnap.snapshots.format import render
from asrsnap.snapshots.model_record import render_record
from asrsnap.snapshots.sets import SUFFIX

if TYPE_CHECKING:
    from asrsnap.transactions.changing import Transaction

FileChanges = dict[Path, bytes | None]  # new bytes by path; None deletes the file


def file_changes(folder: Path, old: SnapshotSet, new: SnapshotSet) -> FileChanges:
    """What turns one set on disk into the other. A file that would read the same is left out."""
    # Deletions come first: where case is ignored, a renamed clip's new file is also its old one.
    changes: FileChanges = {folder / old.files[clip]: None for clip in deleted_clips(old, new)}
    for clip in rewritten_clips(old, new):
        name = old.files.get(clip) or file_stem(clip) + SUFFIX
        changes[folder / name] = render(new.snapshots[clip]).encode()
    if new.provenance != old.provenance:
        changes[folder / RECORD] = render_record(new.provenance).encode() if new.provenance else None
    if new.floor != old.floor:
        changes[folder / FLOOR] = render_floor(new.floor).encode() if new.floor else None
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
    return old is new or (old.transcript.text == new.transcript.text and render(old) == render(new))


def write_changes(files: "Transaction", changes: Mapping[Path, bytes | None]) -> None:
    for path, data in changes.items():
        if data is None:
            files.delete(path)
    files.write_all({path: data for path, data in changes.items() if data is not None})
