"""A three-way merge of clips.csv by id and cell, where git's by line would conflict on any two additions."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

from asrsnap.corpus.manifest import clips_of, parse_manifest, row_id
from asrsnap.corpus.table import Row, Table, render_table
from asrsnap.errors import AsrsnapError
from asrsnap.wording import listing, printable

V = TypeVar("V")


def merge_keys(base: Mapping[str, V], ours: Mapping[str, V], theirs: Mapping[str, V]) -> tuple[dict[str, V], list[str]]:
    """The merged mapping, and the keys that both sides changed differently. For those it holds our value."""
    merged, conflicts = {}, []
    for key in {**ours, **theirs}:
        was, mine, other = base.get(key), ours.get(key), theirs.get(key)
        if was != mine and was != other and mine != other:
            conflicts.append(key)
        if (value := other if mine == was else mine) is not None:
            merged[key] = value
    return merged, conflicts


def merge_manifests(base: str, ours: str, theirs: str) -> str:
    tables = [parse_manifest(text) if text.strip() else Table([]) for text in (base, ours, theirs)]
    for table in tables:
        clips_of(table)
    sides: list[dict[str, Any]] = [{row_id(row.cells): row.cells for row in table.rows} for table in tables]
    rows, contested = merge_keys(*sides)
    problems = []
    for clip in contested:
        if clip not in sides[1] or clip not in sides[2]:
            problems.append(f"{clip}: removed on one side and edited on the other")
            continue
        rows[clip], columns = merge_keys(*(side.get(clip, {}) for side in sides))
        problems += [f"{clip}: both sides changed {column}" for column in columns]
    if problems:
        raise AsrsnapError(f"clips.csv needs a person to choose:\n{listing(list(map(printable, problems)))}")
    kept, _ = merge_keys(*(dict.fromkeys(table.columns, True) for table in tables))
    columns = list(dict.fromkeys([*kept, *(column for cells in rows.values() for column in cells)]))
    merged = replace(tables[1], columns=columns, rows=[Row(line, cells) for line, cells in enumerate(rows.values(), 2)])
    clips_of(merged)  # two additions may collide by case
    return render_table(merged)
