"""Adding clips to corpus/, clips.csv and corpus.dvc as one step that happens whole or not at all."""

import filecmp
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from pathlib import Path, PurePosixPath

from filelock import FileLock

from asrsnap.corpus.audio import SUFFIXES
from asrsnap.corpus.manifest import clips_of, parse_manifest, row_id, with_clips
from asrsnap.corpus.table import render_table
from asrsnap.corpus.tracking import require_pulled
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text, remove_empty_folders, replace_all, rewrite_text
from asrsnap.programs import dvc
from asrsnap.records.clip import Clip
from asrsnap.records.ids import collisions, file_stem
from asrsnap.wording import quoted


@dataclass
class CorpusEdit:
    corpus: Path
    clips: dict[str, Clip]  # by id in folded case, those there before and those added
    added: list[Clip] = field(default_factory=list)
    present: int = 0  # asked for, and already there
    completed: dict[str, dict[str, str]] = field(default_factory=dict)  # for those, cells that were empty
    skipped: dict[str, list[str]] = field(default_factory=dict)  # ids by reason
    written: list[Path] = field(default_factory=list)
    strays: list[str] = field(default_factory=list)  # audio that corpus.dvc has just taken in, and no clip uses
    _names: dict[str, str] = field(default_factory=dict)  # every file's name, by its folded case

    def existing(self, clip: str) -> Clip | None:
        return self.clips.get(clip.casefold())

    def uses(self, source: Path, clip: Clip) -> bool:
        """Whether this part of a file in corpus/ was a clip already, under another id."""
        return (source.resolve(), clip.start, clip.end, clip.channel) in self._parts

    @cached_property
    def _parts(self) -> set[tuple[object, ...]]:
        corpus = self.corpus.resolve()
        return {(corpus / clip.audio, clip.start, clip.end, clip.channel) for clip in self.clips.values()}

    def skip(self, clip: str, why: str) -> None:
        self.skipped.setdefault(why, []).append(clip)

    def add(self, clip: Clip, source: Path | bytes) -> None:
        """`clip.audio` is the name wished for. No file is ever replaced."""
        self.added.append(replace(clip, audio=self._store(PurePosixPath(file_stem(clip.audio)), source)))
        self.clips[clip.id.casefold()] = self.added[-1]

    def _store(self, wished: PurePosixPath, source: Path | bytes) -> str:
        if isinstance(source, Path) and source.resolve().is_relative_to(self.corpus.resolve()):
            return source.resolve().relative_to(self.corpus.resolve()).as_posix()
        self._names = self._names or {clip.audio.casefold(): clip.audio for clip in self.clips.values()}
        for attempt in count(1):
            name = str(wished if attempt == 1 else wished.with_stem(f"{wished.stem}-{attempt}"))
            path = self.corpus / name
            if self._names.setdefault(name.casefold(), name) != name:
                continue
            if not path.exists():
                break
            if path.read_bytes() == source if isinstance(source, bytes) else filecmp.cmp(path, source, shallow=False):
                return name
        path.parent.mkdir(parents=True, exist_ok=True)
        self.written.append(path)
        if isinstance(source, bytes):
            path.write_bytes(source)
        else:
            shutil.copyfile(source, path)
        return name


@contextmanager
def editing(root: Path, lock: Path) -> Iterator[CorpusEdit]:
    with FileLock(lock):
        table = parse_manifest(read_text(root / "clips.csv", "clips.csv"))
        edit = CorpusEdit(root / "corpus", {clip.id.casefold(): clip for clip in clips_of(table)})
        untracked = require_pulled(root)
        paths = [root / name for name in ("clips.csv", "corpus.dvc", ".gitignore")]
        before = {path: path.read_bytes() if path.exists() else None for path in paths}
        try:
            yield edit
            ids = [clip.id for clip in edit.clips.values()]
            for at, _, why in collisions(ids):
                raise AsrsnapError(f"id {quoted(ids[at])} {why}. Nothing was added; give a --prefix.")
            if edit.added or edit.completed:
                rows = [row._replace(cells=row.cells | edit.completed.get(row_id(row.cells), {})) for row in table.rows]
                rewrite_text(root / "clips.csv", render_table(with_clips(replace(table, rows=rows), edit.added)))
            if edit.added:
                dvc(root, "add", "--quiet", "corpus")
                used = {f"corpus/{clip.audio}" for clip in edit.clips.values()}
                edit.strays = [name for name in untracked if name not in used and Path(name).suffix.lower() in SUFFIXES]
        except BaseException:
            replace_all(before)
            for path in edit.written:
                path.unlink(missing_ok=True)
            for folder in {edit.corpus / path.relative_to(edit.corpus).parts[0] for path in edit.written}:
                remove_empty_folders(folder)
            raise
