"""Editing the rows of clips.csv in place. Its delimiter, title, order, line ends and byte order mark are kept."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path

from asrsnap.corpus.jsonlines import require_unicode
from asrsnap.corpus.manifest import clips_of, items_of, parse_manifest, row_id, without_empty
from asrsnap.corpus.table import Row, render_table
from asrsnap.files import encode_like, read_text
from asrsnap.transactions.changing import Transaction, transaction

Cells = dict[str, str]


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
