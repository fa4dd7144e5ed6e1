"""For the commands that change corpus/, corpus.dvc and clips.csv: one step that happens whole or not at all."""

import filecmp
import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path, PurePosixPath
from typing import TypeVar

import click
from tqdm import tqdm

from asrsnap.audio.decoders import AudioError
from asrsnap.audio.suffixes import is_audio_name
from asrsnap.corpus.jsonlines import require_unicode
from asrsnap.corpus.manifest import cells_of, clips_of, parse_manifest, row_id, without_empty
from asrsnap.corpus.table import Cells, TableRow, render_table
from asrsnap.corpus.tracking import ignore_corpus, require_pulled, uses_dvc
from asrsnap.errors import AsrsnapError
from asrsnap.files import encode_like, read_text
from asrsnap.programs import dvc
from asrsnap.project import Project
from asrsnap.records.clip import Clip
from asrsnap.records.ids import collisions, file_stem
from asrsnap.transactions import Transaction, transaction
from asrsnap.wording import a_few, listing, plural, printable, quoted

_MOST_REASONS = 30
_MOST_IDS = 5

T = TypeVar("T")


class CorpusEdit:
    """It never replaces a file in corpus/. One with the same bytes is used again, or else the name gets a number."""

    def __init__(self, project: Project, files: Transaction) -> None:
        self.corpus = project.corpus
        self.added: list[Clip] = []
        self.present = 0  # how many of those asked for were there already
        self.completed: dict[str, Cells] = {}  # for those, by id, the empty cells that are filled in
        self._skipped: dict[str, list[str]] = {}  # ids by reason
        self._files = files
        self._clips = {clip.id.casefold(): clip for clip in project.clips}
        self._spellings = {clip.audio.casefold(): clip.audio for clip in project.clips}
        self._earlier_parts = {(clip.audio, clip.part) for clip in project.clips}

    @property
    def clips(self) -> list[Clip]:
        """Those that were there, and those added so far."""
        return list(self._clips.values())

    def existing(self, clip: str) -> Clip | None:
        return self._clips.get(clip.casefold())

    def was_a_clip(self, source: Path, clip: Clip) -> bool:
        """Whether this part of a file in corpus/ was a clip already, under any id."""
        return (self._name_in_corpus(source), clip.part) in self._earlier_parts

    def add(self, clip: Clip, source: Path | bytes | None) -> None:
        """`clip.audio` is the name wished for its audio, if it has any."""
        for column, cell in cells_of(clip).items():
            require_unicode(f"{column}: {cell}", "its cell")
        if source is not None:
            clip = replace(clip, audio=self._name_in_corpus(source) or self._store(source, clip.audio))
        self._clips[clip.id.casefold()] = clip
        self.added.append(clip)

    def skip(self, clip: str, why: str | AsrsnapError) -> None:
        reason = f"its audio {why}" if isinstance(why, AudioError) else str(why)
        self._skipped.setdefault(reason.rstrip("."), []).append(clip)

    def summary(self) -> Iterator[str]:
        counts = {
            "with no reference": sum(not clip.text for clip in self.added),
            "already there": self.present,
            "of those had empty cells filled in": len(self.completed),
        }
        details = "".join(f"; {count:,} {what}" for what, count in counts.items() if count)
        yield f"Added {plural(len(self.added), 'clip')}{details}."
        skipped = list(self._skipped.items())
        for why, clips in skipped[:_MOST_REASONS]:
            yield printable(f"Skipped {len(clips):,} ({a_few(clips, _MOST_IDS)}): {why}.")
        if rest := sum(len(clips) for _, clips in skipped[_MOST_REASONS:]):
            yield f"Skipped {rest:,} more, for other reasons."

    def _name_in_corpus(self, source: Path | bytes) -> str | None:
        if isinstance(source, bytes) or not source.resolve().is_relative_to(self.corpus.resolve()):
            return None
        return source.resolve().relative_to(self.corpus.resolve()).as_posix()

    def _store(self, source: Path | bytes, wished_name: str) -> str:
        """Returns the name that the audio has got."""
        wished = PurePosixPath(file_stem(wished_name))
        for number in count(1):
            name = str(wished if number == 1 else wished.with_stem(f"{wished.stem}-{number}"))
            path = self.corpus / name
            differs_by_case = self._spellings.setdefault(name.casefold(), name) != name
            if not differs_by_case and (not path.exists() or has_same_bytes(path, source)):
                break
        if not path.exists():
            self._files.write(path, source)
        return name


@contextmanager
def editing(root: Path) -> Iterator[CorpusEdit]:
    """When the block ends, its clips go into clips.csv and their audio to DVC, and the user is told what was done."""
    with transaction(root) as files:
        edit, is_tracked, strays = CorpusEdit(Project(root), files), uses_dvc(root), []
        untracked = require_pulled(root) if is_tracked else []
        yield edit
        _refuse_collisions([clip.id for clip in edit.clips])
        used = {f"corpus/{clip.audio}" for clip in edit.clips}
        lacks_used_audio = edit.present and not used.isdisjoint(untracked)
        if is_tracked and (any(clip.audio for clip in edit.added) or lacks_used_audio):
            track_corpus(root, files)
            strays = [printable(name) for name in untracked if name not in used and is_audio_name(name)]
        if edit.added or edit.completed:
            added = [cells_of(clip) for clip in edit.added]
            rewrite_rows(root, files, lambda rows: [edit.completed.get(row_id(row), {}) | row for row in rows + added])
    click.echo("\n".join(edit.summary()))
    if strays:
        click.echo(f"corpus.dvc now also tracks audio that no clip uses:\n{listing(strays)}")
        click.echo("If another branch left it, delete it and run `dvc add corpus` before you push.")
    if edit.added or edit.completed:
        click.echo(f"Next: {'dvc repro' if is_tracked else 'asrsnap run'} && pytest --snapshot-update")
    elif not edit.present:
        raise AsrsnapError("There was nothing to add.")


def with_progress(items: Iterable[T], total: int | None = None) -> Iterable[T]:
    """Draws a bar if standard error is a terminal."""
    return tqdm(items, total=total, unit="clip", disable=None, leave=False)


def _refuse_collisions(ids: list[str]) -> None:
    if collision := next(collisions(ids), None):
        raise AsrsnapError(f"id {quoted(ids[collision.position])} {collision.why}. Nothing was added; give a --prefix.")


def has_same_bytes(path: Path, source: Path | bytes) -> bool:
    if isinstance(source, bytes):
        return path.is_file() and path.read_bytes() == source
    return path.is_file() and filecmp.cmp(path, source, shallow=False)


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
        require_unicode(",".join(cells.values()), "clips.csv: the row")
    columns = dict.fromkeys([*table.columns, *(column for cells in after for column in cells if column)])
    changed = render_table(replace(table, columns=list(columns), rows=[TableRow(0, cells) for cells in after]))
    clips_of(parse_manifest(changed, "clips.csv as it would be"), "clips.csv as it would be")  # it must read back
    has_windows_line_ends = text.partition("\n")[0].endswith("\r")
    return changed.replace("\n", "\r\n") if has_windows_line_ends else changed


def seeded_order(name: str, seed: int) -> bytes:
    """A sort key that shuffles."""
    return hashlib.sha256(f"{seed} {name}".encode(errors="replace")).digest()
