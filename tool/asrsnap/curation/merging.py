"""A three-way merge of clips.csv by id and cell. Git's, by line, would conflict on any two additions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from asrsnap.corpus.manifest import clips_of, parse_manifest, row_id
from asrsnap.corpus.table import Row, Table, render_table
from asrsnap.curation.rows import Cells
from asrsnap.errors import AsrsnapError
from asrsnap.wording import listing, printable

V = TypeVar("V")


@dataclass(frozen=True)
class Merged(Generic[V]):
    values: dict[str, V]
    conflicts: list[str]  # the keys that both sides changed differently; `values` has ours


def merge_keys(base: Mapping[str, V], ours: Mapping[str, V], theirs: Mapping[str, V]) -> Merged[V]:
    merged: Merged[V] = Merged({}, [])
    for key in {**ours, **theirs}:
        we_changed = ours.get(key) != base.get(key)
        they_changed = theirs.get(key) != base.get(key)
        if we_changed and they_changed and ours.get(key) != theirs.get(key):
            merged.conflicts.append(key)
        winner = ours if we_changed else theirs
        if key in winner:
            merged.values[key] = winner[key]
    return merged


def merge_manifests(base: str, ours: str, theirs: str) -> str:
    """The text of the merged file. A side that has no such file is empty."""
    base_table, our_table, their_table = tables = [_checked_table(text) for text in (base, ours, theirs)]
    rows = _merge_rows(_rows_by_id(base_table), _rows_by_id(our_table), _rows_by_id(their_table))
    kept_columns = merge_keys(*(dict.fromkeys(table.columns, True) for table in tables)).values
    columns = dict.fromkeys([*kept_columns, *(column for cells in rows for column in cells)])
    merged = replace(our_table, columns=list(columns), rows=[Row(line, cells) for line, cells in enumerate(rows, 2)])
    clips_of(merged)  # two additions may collide by case
    return render_table(merged)


def _checked_table(text: str) -> Table:
    table = parse_manifest(text) if text.strip() else Table([])
    clips_of(table)
    return table


def _rows_by_id(table: Table) -> dict[str, Cells]:
    return {row_id(row.cells): row.cells for row in table.rows}


def _merge_rows(base: dict[str, Cells], ours: dict[str, Cells], theirs: dict[str, Cells]) -> list[Cells]:
    rows = merge_keys(base, ours, theirs)
    problems = []
    for clip in rows.conflicts:
        if clip in ours and clip in theirs:
            cells = merge_keys(base.get(clip, {}), ours[clip], theirs[clip])
            rows.values[clip] = cells.values
            problems += [f"{clip}: both sides changed {column}" for column in cells.conflicts]
        else:
            problems.append(f"{clip}: removed on one side and edited on the other")
    if problems:
        raise AsrsnapError(f"clips.csv needs a person to choose:\n{listing([printable(one) for one in problems])}")
    return list(rows.values.values())
