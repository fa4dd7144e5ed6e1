"""Cutting aligned texts down to what a reader needs, and laying out tables for a terminal."""

import shutil
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from asrsnap.judge.changes import Column
from asrsnap.scoring.tokens import is_unspaced, join
from asrsnap.wording import printable, shortened

_ELLIPSIS = Column("…", "…", "…")

_LONGEST_TOKEN = 40
_USUAL_TERMINAL = (110, 24)
_NARROWEST = 30  # cells for the text, however narrow the terminal
_INDENT = 6  # the most cells that callers put before a line


@dataclass(frozen=True)
class Room:
    """How much of a clip a format can show, in tokens."""

    context: int  # on each side of a difference
    run: int  # of tokens that were only added or only lost, such as a loop's
    whole: int


@dataclass(frozen=True)
class Stretch:
    """Neighbouring columns that all differ, or all agree, as text."""

    differs: bool
    old: str
    new: str


def excerpt(columns: Sequence[Column], room: Room) -> list[Column]:
    kept = _near_differences(_with_short_runs(columns, room.run), room.context)
    if len(kept) <= room.whole:
        return kept
    return [*kept[: room.whole], _ELLIPSIS]


def stretches(columns: Sequence[Column]) -> list[Stretch]:
    found = []
    for differs, group in groupby(columns, key=_differs):
        some = list(group)
        old = join([column.old for column in some if column.old])
        new = join([column.new for column in some if column.new])
        if old or new:
            found.append(Stretch(differs, old, new))
    return found


def _differs(column: Column) -> bool:
    return column.old != column.new


def _with_short_runs(columns: Sequence[Column], most: int) -> list[Column]:
    """Of a long run that only some of the texts have, the first few tokens and a count of the rest."""
    kept: list[Column] = []
    for present, group in groupby(columns, key=lambda column: tuple(map(bool, column))):
        run = list(group)
        on_both_sides = bool(run[0].old and run[0].new)
        if on_both_sides or len(run) <= most:
            kept += run
        else:
            rest = f"[{len(run) - most // 2:,} more]"
            kept += [*run[: most // 2], Column(*(rest if is_there else "" for is_there in present))]
    return kept


def _near_differences(columns: Sequence[Column], context: int) -> list[Column]:
    is_short = len(columns) <= 3 * context
    if is_short:
        return list(columns)
    differing = [at for at, column in enumerate(columns) if _differs(column)]
    near = {place for at in differing for place in range(at - context, at + context + 1)}
    kept: list[Column] = []
    for is_near, places in groupby(range(len(columns)), key=near.__contains__):
        run = [columns[at] for at in places]
        kept += run if is_near or len(run) == 1 else [_ELLIPSIS]
    return kept


def cells(text: str) -> int:
    """How wide the text is on a terminal."""
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth  # slow to import

    return max(0, wcswidth(text))


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}".rstrip() for line in lines]


def table(rows: Sequence[Sequence[str]], text_columns: Container[int] = (0,)) -> list[str]:
    """Text columns are set to the left and the others, of numbers, to the right. An empty column is left out."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cells, column)) for column in zip(*rows, strict=True)]

    def padded(at: int, cell: str) -> str:
        space = " " * (widths[at] - cells(cell))
        return cell + space if at in text_columns else space + cell

    return ["  ".join(padded(at, cell) for at, cell in enumerate(row) if widths[at]).rstrip() for row in rows]


@dataclass(frozen=True)
class _Stack:
    """One column as it is drawn: a token for each line, then the carets. All are equally wide."""

    pieces: list[str]
    width: int
    differs: bool
    unspaced: bool  # of a script that puts no space between its tokens


def aligned(columns: Sequence[Column], labels: Mapping[str, str]) -> list[str]:
    """One line for each labelled field of Column, wrapped to the terminal, with carets under what changed."""
    margin = max(map(cells, labels.values())) + 2
    room = max(_NARROWEST, shutil.get_terminal_size(_USUAL_TERMINAL).columns - margin - _INDENT)
    blocks = _wrapped([_stack(column, labels) for column in columns], room)
    while len(blocks) > 1 and not any(stack.differs for stack in blocks[-1]):
        blocks.pop()  # what follows the last difference is not worth lines of its own
    lines = []
    for block in blocks:
        for row, label in enumerate([*labels.values(), ""]):
            lines.append((_pad(label, margin) + _joined(block, row)).rstrip())
    return lines


def _stack(column: Column, fields: Iterable[str]) -> _Stack:
    tokens = [printable(shortened(getattr(column, field), _LONGEST_TOKEN)) for field in fields]
    width = max(1, *map(cells, tokens))
    differs = column.old != column.new
    mark = "^" if differs else " "
    pieces = [*(_pad(token, width) for token in tokens), mark * width]
    unspaced = all(is_unspaced(token) for token in tokens if token)
    return _Stack(pieces=pieces, width=width, differs=differs, unspaced=unspaced)


def _wrapped(stacks: Iterable[_Stack], room: int) -> list[list[_Stack]]:
    blocks: list[list[_Stack]] = []
    used = 0
    for stack in stacks:
        if blocks and used + stack.width <= room:
            used += len(_gap(blocks[-1][-1], stack)) + stack.width
            blocks[-1].append(stack)
        else:
            blocks.append([stack])
            used = stack.width
    return blocks


def _joined(block: Sequence[_Stack], row: int) -> str:
    return block[0].pieces[row] + "".join(_gap(left, right) + right.pieces[row] for left, right in pairwise(block))


def _gap(left: _Stack, right: _Stack) -> str:
    return "" if left.unspaced and right.unspaced else " "


def _pad(text: str, width: int) -> str:
    return text + " " * (width - cells(text))
