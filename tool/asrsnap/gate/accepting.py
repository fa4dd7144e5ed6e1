"""Writing updates. pytest's update, `review`, `accept` and `stability --record` all write through here."""

from collections.abc import Collection, Sequence
from pathlib import Path

from asrsnap.errors import AsrsnapError
from asrsnap.gate.planning import Update
from asrsnap.gate.receipts import receipt
from asrsnap.project import Project
from asrsnap.revisions import ignored
from asrsnap.snapshots.sets import read_folder
from asrsnap.snapshots.writing import FileChanges, file_changes, write_changes
from asrsnap.transactions.changing import transaction
from asrsnap.wording import listing, printable


def write_updates(project: Project, updates: Sequence[Update]) -> list[str]:
    """Write all of them or none. Returns the lines that tell the user what was done."""
    changes: FileChanges = {}
    effective = []
    for update in updates:
        own_changes = file_changes(project.snapshots / update.state.name, update.state.stored, update.after)
        if own_changes:
            changes |= own_changes
            effective.append(update)
    if not effective:
        return ["Nothing to accept; no snapshot was written."]
    with transaction(project.root) as files:
        for update in effective:
            _require_unchanged(project, update)
        write_changes(files, changes)
    lines = [line for update in effective for line in receipt(update)]
    had_snapshots = any(update.state.stored for update in updates)
    next_step = (
        "Review with `asrsnap diff HEAD`, then commit." if had_snapshots else "Look through snapshots/, then commit."
    )
    return [*lines, *_ignored_notes(project, changes), next_step]


def _require_unchanged(project: Project, update: Update) -> None:
    """Another command, or a checkout, may have changed the snapshots since they were judged."""
    name = update.state.name
    if read_folder(project.snapshots / name) != update.state.stored:
        raise AsrsnapError(f"snapshots/{name} changed meanwhile, so nothing was written. Try again.")


def _ignored_notes(project: Project, written: Collection[Path]) -> list[str]:
    needed = {project.manifest, *written}
    ignored_files = ignored(project.root, "clips.csv", "snapshots")
    lost = [printable(name) for name in ignored_files if project.root / name in needed]
    if not lost:
        return []
    return [f"git ignores these, so a commit would leave them out. Edit .gitignore:\n{listing(lost)}"]
