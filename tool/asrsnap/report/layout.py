"""Cutting a clip's two texts down to the changes that a reader needs, and laying them out for a terminal."""

import shutil
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import regex

from asrsnap.judge.changes import Column
from asrsnap.judge.results import ClipResult, Finding
from asrsnap.scoring import align
from asrsnap.scoring.tokens import is_unspaced, join
from asrsnap.wording import printable, shortened

_ELLIPSIS = Column("…", "…", "…")
ABOUT_THE_WRITING = ("formatting", "formatting_drift", "script_flips")  # the normalizer takes their evidence away
_CHARACTERS_PER_TOKEN = 5

_LONGEST_TOKEN = 40
_USUAL_TERMINAL = (110, 24)
_NARROWEST = 30  # cells for the text, however narrow the terminal
_INDENT = 6  # the most cells that callers put before a line


class Room(NamedTuple):
    """How much of a clip a format can show, in tokens."""

    context: int  # on each side of a difference
    run: int  # of tokens that were only added or only lost, such as a loop's
    whole: int


class Excerpt(NamedTuple):
    columns: list[Column]
    hidden: int  # the number of changes that it leaves out
    is_all_causes: bool = False  # it shows every change of the clip, and each of them fired a rule
    as_written: bool = False  # a column is one character of the raw texts, and not a normalized token


class Stretch(NamedTuple):
    """Neighbouring columns that all differ, or all agree, as text."""

    differs: bool
    old: str
    new: str


class _Spot(NamedTuple):
    """Where one change is."""

    columns: range
    tokens: range  # among the old ones, as a cause's place is


def excerpts(
    clip: ClipResult, room: Room, of_set: Finding | None = None, *, every_change: bool = False
) -> list[Excerpt]:
    """The changed words, and the changed characters where the words would not show what is wrong.

    If words fired a rule, the clip's own or the set's that it is an example of, other changes are only counted.
    """
    found = [_of_words(clip, room, of_set, every_change)] if clip.change else []
    rules = [finding.rule for finding in (*clip.findings, *clip.waived, of_set) if finding]
    if clip.old and clip.new and (not found or any(rule in ABOUT_THE_WRITING for rule in rules)):
        old, new = clip.old.transcript.text.strip(), clip.new.transcript.text.strip()
        if old != new:
            found.append(_of_characters(old, new, room))
    return found


def _of_words(clip: ClipResult, room: Room, of_set: Finding | None, every_change: bool) -> Excerpt:
    assert clip.change
    columns, spots = clip.change.columns, _spots(clip.change.columns)
    at_token = {token: spot for spot in spots for token in range(spot.tokens.start, spot.tokens.stop + 1)}
    causes = [cause for finding in (*clip.findings, *clip.waived) for cause in finding.causes]
    guilty = [at_token[at] for one in causes for at in range(one.place.start, one.place.stop + 1) if at in at_token]
    if of_set and of_set.causes:
        words = {(cause.old, cause.new) for cause in of_set.causes}
        for spot, swap in zip(spots, clip.change.swaps, strict=False):
            if swap in words or any(columns[at][:2] in words for at in spot.columns):
                guilty.append(spot)
    guilty = list(dict.fromkeys(guilty))
    cut = _cut(columns, spots, wanted=guilty + spots if every_change or not guilty else guilty, room=room)
    # A cause may be a mark that the normalizer takes away, such as an emoji.
    new_text = join([column.new for column in columns if column.new])
    is_plain = len(guilty) == len(spots) and not cut.hidden and all(cause.new in new_text for cause in causes)
    return cut._replace(is_all_causes=is_plain)


def _of_characters(old: str, new: str, room: Room) -> Excerpt:
    """A space that changed is drawn, since a mark under nothing would be a riddle."""
    columns = [
        Column(then, now) if then == now else Column(then.replace(" ", "␣"), now.replace(" ", "␣"))
        for then, now in align.columns(regex.findall(r"\X", old), regex.findall(r"\X", new))
    ]
    spots = _spots(columns)

    def changes_letters(spot: _Spot) -> bool:
        then, now = ("".join(columns[at][side] for at in spot.columns).lower() for side in (0, 1))
        return list(filter(str.isalpha, then)) != list(filter(str.isalpha, now))

    marks_first = sorted(spots, key=changes_letters)
    in_characters = Room(*(_CHARACTERS_PER_TOKEN * size for size in room))
    return _cut(columns, spots, wanted=marks_first, room=in_characters)._replace(as_written=True)


def _spots(columns: Sequence[Column]) -> list[_Spot]:
    spots, token = [], 0
    written = (at for at, column in enumerate(columns) if column.old or column.new)
    for differs, group in groupby(written, key=lambda at: _differs(columns[at])):
        places = list(group)
        first, token = token, token + sum(bool(columns[at].old) for at in places)
        if differs:
            spots.append(_Spot(range(places[0], places[-1] + 1), range(first, token)))
    return spots


def _cut(columns: Sequence[Column], spots: list[_Spot], *, wanted: list[_Spot], room: Room) -> Excerpt:
    """The wanted changes with the words around them. They get the room in the order given. A short clip is whole."""
    is_short = len(columns) <= 3 * room.context
    near = set(range(len(columns))) if is_short else set()
    used = 0
    for spot in wanted:
        around = range(max(0, spot.columns.start - room.context), min(len(columns), spot.columns.stop + room.context))
        added = [columns[at] for at in around if at not in near]
        used += len(_with_short_runs(added, room.run)) + (around.start not in near)  # with an ellipsis before it
        if near and used > room.whole:
            break
        near.update(around)
    kept: list[Column] = []
    for is_near, places in groupby(range(len(columns)), key=near.__contains__):
        run = [columns[at] for at in places]
        is_one_word = len(run) == 1 and not _differs(run[0])
        kept += _with_short_runs(run, room.run) if is_near or is_one_word else [_ELLIPSIS]
    if len(kept) > room.whole:
        kept[room.whole :] = [_ELLIPSIS]
    return Excerpt(kept, hidden=sum(near.isdisjoint(spot.columns) for spot in spots))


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


def stretches(columns: Sequence[Column], joined: Callable[[list[str]], str] = join) -> list[Stretch]:
    found = []
    for differs, group in groupby(columns, key=_differs):
        some = list(group)
        old = joined([column.old for column in some if column.old])
        new = joined([column.new for column in some if column.new])
        if old or new:
            found.append(Stretch(differs, old, new))
    return found


def _differs(column: Column) -> bool:
    return column.old != column.new


def cells(text: str) -> int:
    """How wide the text is on a terminal."""
    if text.isascii() or text == "…":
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


def aligned(columns: Sequence[Column], labels: Mapping[str, str], *, as_written: bool = False) -> list[str]:
    """One line for each labelled field of Column, wrapped to the terminal, with carets under what changed."""
    margin = max(map(cells, labels.values())) + 2
    room = max(_NARROWEST, shutil.get_terminal_size(_USUAL_TERMINAL).columns - margin - _INDENT)
    blocks: list[list[str]] = []  # each has a line for each label, and then the line of carets
    was_unspaced = False
    for column in columns:
        tokens = [printable(shortened(getattr(column, field), _LONGEST_TOKEN)) for field in labels]
        width = max(1, *map(cells, tokens))
        pieces = [*(_pad(token, width) for token in tokens), ("^" if _differs(column) else " ") * width]
        unspaced = as_written or all(is_unspaced(token) for token in tokens if token)
        if blocks and len(blocks[-1][-1]) + width <= room:
            gap = "" if was_unspaced and unspaced else " "
            blocks[-1] = [line + gap + piece for line, piece in zip(blocks[-1], pieces, strict=True)]
        else:
            blocks.append(pieces)
        was_unspaced = unspaced
    while len(blocks) > 1 and "^" not in blocks[-1][-1]:
        blocks.pop()  # what follows the last difference is not worth lines of its own
    margins = [_pad(label, margin) for label in (*labels.values(), "")]
    return [(label + line).rstrip() for block in blocks for label, line in zip(margins, block, strict=True)]


def _pad(text: str, width: int) -> str:
    return text + " " * (width - cells(text))
