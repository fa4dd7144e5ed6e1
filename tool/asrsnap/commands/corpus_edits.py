"""For the commands that change corpus/, corpus.dvc and clips.csv: one step that happens whole or not at all."""

import filecmp
import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, TypeVar

import click
from tqdm import tqdm

from asrsnap.audio.suffixes import is_audio_name
from asrsnap.commands.shared import _MOST_IDS, _MOST_REASONS
from asrsnap.corpus.jsonlines import require_unicode
from asrsnap.corpus.manifest import cells_of, clips_of, items_of, parse_manifest, row_id, without_empty
from asrsnap.corpus.table import Row, render_table
from asrsnap.corpus.tracking import ignore_corpus, require_pulled, uses_dvc
from asrsnap.errors import AsrsnapError
from asrsnap.files import encode_like, read_text
from asrsnap.programs import dvc
from asrsnap.project import Project
from asrsnap.records.clip import Clip
from asrsnap.records.ids import collisions, file_stem
from asrsnap.transactions import Transaction, transaction
from asrsnap.wording import listing, plural, printable, quoted

if TYPE_CHECKING:
    pass


T = TypeVar("T")

Cells = dict[str, str]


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

    def add(self, clip: Clip, source: Path | bytes | None) -> None:
        """`clip.audio` is the name wished for its audio, if it has any."""
        for column, cell in cells_of(clip).items():
            require_unicode(cell, f"its {column}")
            require_unicode(column, "the column")
        stored = clip if source is None else replace(clip, audio=self.store.put(source, clip.audio))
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
        if result.uses_dvc and (any(clip.audio for clip in result.added) or lacks_used_audio):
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


class AudioStore:
    """It never replaces a file. One with the same bytes is used again, and otherwise the name gets a number."""

    def __init__(self, corpus: Path, files: Transaction, taken: Iterable[str]) -> None:
        self._corpus = corpus
        self._files = files
        self._spellings = {name.casefold(): name for name in taken}

    def name_of(self, source: Path) -> str | None:
        """The name of a file that is in corpus/ already."""
        path, corpus = source.resolve(), self._corpus.resolve()
        return path.relative_to(corpus).as_posix() if path.is_relative_to(corpus) else None

    def put(self, source: Path | bytes, wished_name: str) -> str:
        """Returns the name that the audio has in corpus/."""
        known = self.name_of(source) if isinstance(source, Path) else None
        if known:
            return known
        name = self._free_or_same(source, PurePosixPath(file_stem(wished_name)))
        path = self._corpus / name
        if path.exists():
            return name
        if isinstance(source, bytes):
            self._files.write(path, source)
        else:
            self._files.copy(source, path)
        return name

    def _free_or_same(self, source: Path | bytes, wished: PurePosixPath) -> str:
        name = str(wished)
        for number in count(2):
            differs_by_case = self._spellings.setdefault(name.casefold(), name) != name
            path = self._corpus / name
            if not differs_by_case and (not path.exists() or has_same_bytes(path, source)):
                break
            name = str(wished.with_stem(f"{wished.stem}-{number}"))
        return name


def has_same_bytes(path: Path, source: Path | bytes) -> bool:
    if not path.is_file():
        return False
    if isinstance(source, bytes):
        return path.read_bytes() == source
    return filecmp.cmp(path, source, shallow=False)


def track_corpus(root: Path, files: Transaction) -> None:
    """Make corpus.dvc describe corpus/ as the transaction leaves it. Call `require_pulled` before changing it."""
    ignore_corpus(root, files)
    # Relinking would delete each file and put it back, and a kill in between would lose it from corpus/.
    files.finish_with(lambda: dvc(root, "add", "--no-relink", "corpus"), writes=root / "corpus.dvc")


def rewrite_rows(root: Path, files: Transaction, change: Callable[[list[Cells]], list[Cells]]) -> None:
    """Apply a change to clips.csv as it is now. Do this last, so that an edit that was saved meanwhile is kept."""
    path = root / "clips.csv"
    while True:
        before = read_text(path, path.name)
        after = _changed(before, change)
        if read_text(path, path.name) == before:
            break
    if after != before:
        files.write(path, encode_like(path, after))


def _changed(text: str, change: Callable[[list[Cells]], list[Cells]]) -> str:
    table = parse_manifest(text)
    before = [row.cells for row in table.rows]
    after = [without_empty(cells) for cells in change(before)]
    if after == before:
        return text
    for cells in after:
        for column, cell in cells.items():
            require_unicode(cell, f"clips.csv: {column}")
    columns = dict.fromkeys([*table.columns, *(column for cells in after for column in cells if column)])
    changed = render_table(replace(table, columns=list(columns), rows=[Row(0, cells) for cells in after]))
    clips_of(parse_manifest(changed, "clips.csv as it would be"), "clips.csv as it would be")  # it must read back
    has_windows_line_ends = text.partition("\n")[0].endswith("\r")
    return changed.replace("\n", "\r\n") if has_windows_line_ends else changed


def retag(root: Path, tag: str, *, add: Collection[str] = (), remove: Collection[str] = ()) -> None:
    """Give the tag to the clips whose ids are in `add`, and take it from those in `remove`."""
    wanted = dict.fromkeys(remove, False) | dict.fromkeys(add, True)
    with transaction(root) as files:
        rewrite_rows(root, files, lambda rows: [_retagged(cells, tag, wanted) for cells in rows])


def _retagged(cells: Cells, tag: str, wanted: Mapping[str, bool]) -> Cells:
    tags = items_of(cells.get("tags", ""))
    has_tag = tag in tags
    should_have_tag = wanted.get(row_id(cells), has_tag)
    if has_tag == should_have_tag:
        return cells
    others = [other for other in tags if other != tag]
    return cells | {"tags": ";".join([*others, tag] if should_have_tag else others)}


def seeded_order(name: str, seed: int) -> bytes:
    """A sort key that shuffles."""
    return hashlib.sha256(f"{seed} {name}".encode(errors="replace")).digest()


def print_additions(additions: "Additions") -> None:

    for line in addition_lines(additions):
        click.echo(line)
    if not additions.added and not additions.present:
        raise AsrsnapError("There was nothing to add.")


def addition_lines(additions: Additions) -> list[str]:
    lines = [_summary(additions), *_skipped_lines(additions.skipped)]
    if additions.strays:
        lines += [
            "corpus.dvc now also tracks audio that no clip uses:",
            listing([printable(name) for name in additions.strays]),
            "If another branch left it, delete it and run `dvc add corpus` before you push.",
        ]
    if additions.added or additions.completed:
        lines.append(f"Next: {_refresh(additions.uses_dvc)} && pytest --snapshot-update")
    return lines


def _refresh(uses_dvc: bool) -> str:
    return "dvc repro" if uses_dvc else "asrsnap run"


def _summary(additions: Additions) -> str:
    counts = {
        "with no reference": sum(not clip.text for clip in additions.added),
        "already there": additions.present,
        "of those had empty cells filled in": len(additions.completed),
    }
    details = "".join(f"; {count:,} {what}" for what, count in counts.items() if count)
    return f"Added {plural(len(additions.added), 'clip')}{details}."


def _skipped_lines(skipped: dict[str, list[str]]) -> list[str]:
    reasons = list(skipped)
    lines = []
    for why in reasons[:_MOST_REASONS]:
        clips = skipped[why]
        some = ", ".join(clips[:_MOST_IDS])
        if len(clips) > _MOST_IDS:
            some += f" and {len(clips) - _MOST_IDS:,} more"
        lines.append(printable(f"Skipped {len(clips):,} ({some}): {why}."))
    rest = sum(len(skipped[why]) for why in reasons[_MOST_REASONS:])
    if rest:
        lines.append(f"Skipped {rest:,} more, for other reasons.")
    return lines
