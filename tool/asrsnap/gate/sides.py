"""One side of a diff: the run, a folder's snapshots, or a git revision's."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from asrsnap.bench.baselines import Baseline, baselines_at, baselines_in
from asrsnap.corpus.manifest import clips_of, parse_manifest
from asrsnap.errors import AsrsnapError
from asrsnap.files import decode
from asrsnap.project import Project
from asrsnap.records.clip import Clip
from asrsnap.records.snapshot import SnapshotSet
from asrsnap.revisions import find_commit, read_files
from asrsnap.settings.yaml import parse_yaml
from asrsnap.snapshots.sets import model_folders, read_folder, read_revision
from asrsnap.wording import quoted

RUN, SNAPSHOTS = "run", "snapshots"


@dataclass(frozen=True)
class Source:
    label: str
    root: Path
    commit: str | None = None  # None for the files on disk
    is_run: bool = False
    model: str | None = None  # if the side names one

    @cached_property
    def sets(self) -> Mapping[str, SnapshotSet]:
        if self.commit:
            return read_revision(self.root, self.commit)
        folder = self.root / SNAPSHOTS
        return {name: found for name in model_folders(folder) if (found := read_folder(folder / name))}

    @cached_property
    def baselines(self) -> Mapping[tuple[str, str], Baseline]:
        return baselines_at(self.root, self.commit) if self.commit else baselines_in(self.root / SNAPSHOTS)

    @cached_property
    def clips(self) -> list[Clip]:
        text, place = self.text("clips.csv")
        return clips_of(parse_manifest(text, place), place) if text else []

    @cached_property
    def params(self) -> dict[str, Any]:
        """As written, and not checked: an old revision's settings need only be compared."""
        document = parse_yaml(*self.text("params.yaml"))
        return document if isinstance(document, dict) else {}

    def text(self, name: str) -> tuple[str, str]:
        """The file's text, empty if it is not there, and how to refer to it."""
        if self.commit:
            data, place = read_files(self.root, self.commit, name).get(name, b""), f"{name} at {self.label}"
        else:
            data, place = (self.root / name).read_bytes() if (self.root / name).is_file() else b"", name
        return decode(data, place), place


def parse_side(project: Project, written: str) -> Source:
    """`run`, `snapshots`, a revision, another project's folder or a model; the first four may end in `:MODEL`."""
    if source := _place(project, written):
        return source
    if written in project.settings.models:
        return Source(f"run:{written}", project.root, is_run=True, model=written)
    place, _, model = written.rpartition(":")
    if model and place and (source := _place(project, place)):
        return replace(source, label=written, model=model)
    raise AsrsnapError(
        f"{quoted(written)} is not `run`, `snapshots`, a git revision, a project's folder or a model. "
        "In a shallow clone, fetch the history first."
    )


def _place(project: Project, written: str) -> Source | None:
    if written in (RUN, SNAPSHOTS):
        return Source(written, project.root, is_run=written == RUN)
    if commit := find_commit(project.root, written):
        return Source(
            f"{written} ({commit[:8]})" if not commit.startswith(written) else commit[:8], project.root, commit
        )
    folder = Path(written).resolve()
    for root in (folder, *([folder.parent] if folder.name == SNAPSHOTS else [])):
        if (root / SNAPSHOTS).is_dir():
            return Source(written, root)
    return None
