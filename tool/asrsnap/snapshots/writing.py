"""The one place where snapshots are written or deleted."""

from collections.abc import Mapping
from pathlib import Path

from asrsnap.records.ids import file_stem
from asrsnap.records.snapshot import RECORD, SnapshotSet
from asrsnap.snapshots.format import render
from asrsnap.snapshots.sets import SUFFIX, render_record
from asrsnap.transactions.changing import Transaction


def file_changes(folder: Path, old: SnapshotSet, new: SnapshotSet) -> dict[Path, bytes | None]:
    """What turns one set on disk into the other, in a safe order. A file that would read the same is left out."""
    # Deletions first: where case is ignored, a renamed clip's new file is also its old one.
    gone = (old.snapshots.keys() | old.unreadable.keys()) - new.snapshots.keys() - new.unreadable.keys()
    changes: dict[Path, bytes | None] = {folder / old.files[clip]: None for clip in sorted(gone)}
    for clip, snapshot in new.snapshots.items():
        before = old.snapshots.get(clip)
        if snapshot is not before and (text := render(snapshot)) != (before and render(before)):
            changes[folder / old.files.get(clip, file_stem(clip) + SUFFIX)] = text.encode()
    # The record last: until it is written, a killed update still counts as being under other weights.
    if new.provenance != old.provenance:
        changes[folder / RECORD] = render_record(new.provenance).encode() if new.provenance else None
    return changes


def write_changes(files: Transaction, changes: Mapping[Path, bytes | None]) -> None:
    for path, data in changes.items():
        if data is None:
            files.delete(path)
        else:
            files.write(path, data)
