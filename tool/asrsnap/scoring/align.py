"""Where two token sequences agree and where they part."""

from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from asrsnap.records.counts import Counts


class Edit(NamedTuple):
    """Tokens `old` of one sequence stand where the other has tokens `new`. Either may be empty."""

    old: range
    new: range


def edits(old: Sequence[str], new: Sequence[str]) -> list[Edit]:
    """The stretches between matching tokens."""
    found: list[Edit] = []
    for kind, old_start, old_end, new_start, new_end in Levenshtein.opcodes(old, new).as_list():
        if kind == "equal":
            continue
        if found and (found[-1].old.stop, found[-1].new.stop) == (old_start, new_start):
            last = found.pop()
            old_start, new_start = last.old.start, last.new.start
        found.append(Edit(range(old_start, old_end), range(new_start, new_end)))
    return found


def matches(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """For each token of `old` that survives, its place in `new`."""
    blocks = Levenshtein.opcodes(old, new).as_matching_blocks()
    return {block.a + step: block.b + step for block in blocks for step in range(block.size)}


def occurrences(phrase: Sequence[str], tokens: Sequence[str]) -> list[range]:
    size = len(phrase)
    if not size or phrase[0] not in tokens:
        return []
    return [
        range(at, at + size)
        for at, token in enumerate(tokens)
        if token == phrase[0] and tokens[at : at + size] == phrase
    ]


def columns(middle: Sequence[str], *others: Sequence[str]) -> list[tuple[str, ...]]:
    """Several sequences in columns, each aligned to `middle`, which comes first. A gap is an empty string."""
    rows: list[dict[tuple[int, int, int], str]] = [{(at, 1, 0): token for at, token in enumerate(middle)}]
    for other in others:
        row = {}
        for kind, start, _, other_start, other_end in Levenshtein.opcodes(middle, other).as_list():
            for step, token in enumerate(other[other_start:other_end]):
                row[(start, 0, step) if kind == "insert" else (start + step, 1, 0)] = token
        rows.append(row)
    return [tuple(row.get(place, "") for row in rows) for place in sorted(set().union(*rows))]


def count(reference: Sequence[str], transcript: Sequence[str]) -> Counts:
    if reference == transcript:
        return Counts(len(reference))
    kinds = [edit[0] for edit in Levenshtein.editops(reference, transcript).as_list()]
    return Counts(len(reference), kinds.count("replace"), kinds.count("delete"), kinds.count("insert"))
