"""Cutting a clip's aligned texts down to what a reader needs: the differences, and a little around them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from asrsnap.judge.changes import Column
from asrsnap.scoring.tokens import join

_ELLIPSIS = Column("…", "…", "…")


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
