"""Adding clips to corpus/, corpus.dvc and clips.csv, as one step that happens whole or not at all."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from asrsnap.corpus.jsonlines import require_unicode
from asrsnap.corpus.manifest import cells_of, row_id
from asrsnap.corpus.suffixes import is_audio_name
from asrsnap.corpus.tracking import require_pulled, uses_dvc
from asrsnap.curation.rows import Cells, rewrite_rows
from asrsnap.curation.storing import AudioStore, track_corpus
from asrsnap.errors import AsrsnapError
from asrsnap.project import Project
from asrsnap.records.clip import Clip
from asrsnap.records.ids import collisions
from asrsnap.transactions.changing import Transaction, transaction
from asrsnap.wording import quoted

T = TypeVar("T")


@dataclass
class Additions:
    """What became of the clips that were asked for."""

    added: list[Clip] = field(default_factory=list)
    present: int = 0  # were there already
    completed: dict[str, Cells] = field(default_factory=dict)  # for those, by id, the empty cells that were filled
    skipped: dict[str, list[str]] = field(default_factory=dict)  # ids by reason
    strays: list[str] = field(default_factory=list)  # audio that corpus.dvc has just taken in, and no clip uses
    uses_dvc: bool = True


class CorpusEdit:
    def __init__(self, project: Project, files: Transaction) -> None:
        self.corpus = project.corpus
        self.result = Additions(uses_dvc=uses_dvc(project.root))
        self.store = AudioStore(project.corpus, files, taken=(clip.audio for clip in project.clips))
        self._clips = {clip.id.casefold(): clip for clip in project.clips}
        self._earlier_parts = {(clip.audio, clip.part) for clip in project.clips}

    @property
    def clips(self) -> Iterable[Clip]:
        """Those that were there, and those added so far."""
        return self._clips.values()

    def existing(self, clip: str) -> Clip | None:
        return self._clips.get(clip.casefold())

    def was_a_clip(self, source: Path, clip: Clip) -> bool:
        """Whether this part of a file in corpus/ was a clip already, under any id."""
        return (self.store.name_of(source), clip.part) in self._earlier_parts

    def add(self, clip: Clip, source: Path | bytes) -> None:
        """`clip.audio` is the name wished for its audio."""
        for column, cell in cells_of(clip).items():
            require_unicode(cell, f"its {column}")
            require_unicode(column, "the column")
        stored = replace(clip, audio=self.store.put(source, clip.audio))
        self._clips[clip.id.casefold()] = stored
        self.result.added.append(stored)

    def skip(self, clip: str, why: str) -> None:
        self.result.skipped.setdefault(why, []).append(clip)


@contextmanager
def editing(root: Path) -> Iterator[CorpusEdit]:
    with transaction(root) as files:
        edit = CorpusEdit(Project(root), files)
        result = edit.result
        untracked = require_pulled(root) if result.uses_dvc else []
        yield edit
        _refuse_collisions(edit.clips)
        used = {f"corpus/{clip.audio}" for clip in edit.clips}
        lacks_used_audio = bool(result.present) and not used.isdisjoint(untracked)
        if result.uses_dvc and (result.added or lacks_used_audio):
            track_corpus(root, files)
            result.strays = [name for name in untracked if name not in used and is_audio_name(name)]
        if result.added or result.completed:
            rewrite_rows(root, files, lambda rows: _with_additions(rows, result))


def with_progress(items: Iterable[T], total: int | None = None) -> Iterable[T]:
    """Draws a bar if standard error is a terminal."""
    return tqdm(items, total=total, unit="clip", disable=None, leave=False)


def _refuse_collisions(clips: Iterable[Clip]) -> None:
    ids = [clip.id for clip in clips]
    collision = next(collisions(ids), None)
    if collision:
        raise AsrsnapError(f"id {quoted(ids[collision.position])} {collision.why}. Nothing was added; give a --prefix.")


def _with_additions(rows: list[Cells], additions: Additions) -> list[Cells]:
    all_rows = [*rows, *map(cells_of, additions.added)]
    return [additions.completed.get(row_id(cells), {}) | cells for cells in all_rows]
