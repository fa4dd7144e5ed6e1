"""From what a layout lists to clips in the corpus."""

import filecmp
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from asrsnap.corpus.audio import AudioError, decode
from asrsnap.corpus.manifest import cells_of, clip_of
from asrsnap.corpus.table import Row, column_name
from asrsnap.curation.editing import CorpusEdit
from asrsnap.curation.layouts.found import Found
from asrsnap.errors import AsrsnapError
from asrsnap.records.clip import Clip
from asrsnap.wording import quoted, suggestion


@dataclass(frozen=True)
class Batch:
    """What the user says about all the clips of one import."""

    language: str = ""
    tags: Sequence[str] = ()
    channel: str = ""
    prefix: str = ""
    references: Mapping[str, str] | None = None
    sample: int | None = None
    balance: str | None = None
    seed: int = 0


def import_items(edit: CorpusEdit, items: Sequence[Found], top: Path, batch: Batch) -> Iterator[None]:
    """Yields once for each item looked at. Audio keeps its place below `top`."""
    for item in _drawn(items, batch) if batch.sample else items:
        # Clips already there count too, so that drawing the same sample again adds nothing.
        if len(edit.added) + edit.present == batch.sample:
            return
        try:
            _import(edit, item, top, batch)
        except AudioError as error:
            edit.skip(item.id, f"its audio {error}")
        except AsrsnapError as error:
            edit.skip(item.id, str(error).rstrip("."))
        yield


def seeded_order(name: str, seed: int) -> bytes:
    """A sort key that shuffles, and that one more item or another Python version does not disturb."""
    return hashlib.sha256(f"{seed} {name}".encode(errors="replace")).digest()


def _drawn(items: Sequence[Found], batch: Batch) -> list[Found]:
    column, columns = column_name(batch.balance or ""), {name for item in items for name in item.cells}
    if column and column not in columns:
        raise AsrsnapError(f"--balance: there is no column {quoted(column)}. {suggestion(column, columns)}")
    groups: dict[str, list[Found]] = {}
    for item in sorted(items, key=lambda item: (bool(item.problem), seeded_order(item.id, batch.seed))):
        groups.setdefault(item.cells.get(column, ""), []).append(item)
    return [item for turn in zip_longest(*groups.values()) for item in turn if item]


def _import(edit: CorpusEdit, item: Found, top: Path, batch: Batch) -> None:
    if not item.path:
        raise AsrsnapError(item.problem)
    given = {
        "id": batch.prefix + item.id,
        "language": batch.language,
        "channel": batch.channel,
        "tags": ";".join([item.cells.get("tags", ""), *batch.tags]).strip(";"),
        "text": (batch.references or {}).get(item.id, ""),
    }
    clip = clip_of(Row(0, {key: value for cells in (item.cells, given) for key, value in cells.items() if value}))
    if there := edit.existing(clip.id):
        if not _is_same(there, edit.corpus / there.audio, clip, item.path):
            raise AsrsnapError("another clip has this id; give a --prefix to keep both")
        edit.present += 1
        known = cells_of(there)
        if missing := {column: value for column, value in cells_of(clip).items() if column not in known}:
            edit.completed[there.id] = missing
        if clip.text and there.text not in ("", clip.text):
            edit.skip(clip.id, "clips.csv has another reference for it, which was kept")
        if clip.language and there.language not in ("", clip.language):
            edit.skip(clip.id, "clips.csv has another language for it, which was kept")
        return
    if edit.uses(item.path, clip):
        edit.present += 1
        return
    decode(item.path, clip.start, clip.end, clip.channel)
    within = (
        item.path.relative_to(top) if item.path.is_relative_to(top) and ".." not in item.path.parts else item.path.name
    )
    edit.add(replace(clip, audio=(Path(top.name) / within).as_posix()), item.path)


def _is_same(there: Clip, stored: Path, clip: Clip, source: Path) -> bool:
    same_part = (there.id, there.start, there.end, there.channel) == (clip.id, clip.start, clip.end, clip.channel)
    return same_part and stored.is_file() and filecmp.cmp(stored, source, shallow=False)
