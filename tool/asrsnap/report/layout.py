"""Tables and aligned texts for a terminal, where some characters are two cells wide."""

import shutil
from collections.abc import Iterator, Mapping, Sequence

from wcwidth import wcswidth

from asrsnap.judge.comparison import Column
from asrsnap.scoring.tokens import is_unspaced
from asrsnap.wording import printable, shortened

_LONGEST_TOKEN = 60


def cells(text: str) -> int:
    return len(text) if text.isascii() else max(0, wcswidth(text))


def pad(text: str, width: int, *, right: bool = False) -> str:
    space = " " * (width - cells(text))
    return space + text if right else text + space


def table(rows: Sequence[Sequence[str]], left: Sequence[int] = (0,)) -> list[str]:
    """Numbers go to the right; the columns in `left` are text."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cells, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(pad(cell, widths[at], right=at not in left) for at, cell in enumerate(row) if widths[at]).rstrip()
        for row in rows
    ]


def aligned(columns: Sequence[Column], labels: Mapping[str, str]) -> Iterator[str]:
    """One line for each labelled field of Column, wrapped to the terminal, with carets under what changed."""
    margin = max(map(cells, labels.values())) + 2
    room = max(30, shutil.get_terminal_size((110, 24)).columns - margin - 6)
    blocks: list[list[list[str]]] = [[]]
    used, was_unspaced = 0, False
    for column in columns:
        tokens = [printable(shortened(getattr(column, field), _LONGEST_TOKEN)) for field in labels]
        width, unspaced = max(1, *map(cells, tokens)), all(is_unspaced(token) for token in tokens if token)
        if used + width > room:
            blocks.append([])
            used = 0
        gap = " " if used and not (unspaced and was_unspaced) else ""
        mark = "^" if column.old != column.new else " "
        blocks[-1].append([gap + pad(token, width) for token in tokens] + [gap + mark * width])
        used, was_unspaced = used + len(gap) + width, unspaced
    for block in filter(None, blocks):
        for label, row in zip([*labels.values(), ""], zip(*block, strict=True), strict=True):
            yield (pad(label, margin) + "".join(row)).rstrip()
