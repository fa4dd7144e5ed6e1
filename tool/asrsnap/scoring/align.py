"""Where two token sequences agree and where they part."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from asrsnap.records.counts import Counts
from asrsnap.scoring.tokens import BeforeHyphen, Tied

_TIES = frozenset([Tied, BeforeHyphen])


class Edit(NamedTuple):
    """Tokens `old` of one sequence stand where the other has tokens `new`. Either may be empty."""

    old: range
    new: range


def edits(old: Sequence[str], new: Sequence[str]) -> list[Edit]:
    """The stretches between matching tokens, in order."""
    found: list[Edit] = []
    follows_an_edit = False
    for kind, old_start, old_end, new_start, new_end in Levenshtein.opcodes(old, new).as_list():
        if kind != "equal":
            if follows_an_edit:
                previous = found.pop()
                old_start, new_start = previous.old.start, previous.new.start
            found.append(Edit(range(old_start, old_end), range(new_start, new_end)))
        follows_an_edit = kind != "equal"
    return found


def matches(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """For the place of each token of `old` that survives, its place in `new`."""
    blocks = Levenshtein.opcodes(old, new).as_matching_blocks()
    return {block.a + step: block.b + step for block in blocks for step in range(block.size)}


def occurrences(phrase: Sequence[str], tokens: Sequence[str]) -> list[range]:
    """Each place where a phrase stands among tokens. An empty phrase stands nowhere."""
    if not phrase or phrase[0] not in tokens:
        return []
    return [
        range(at, at + len(phrase))
        for at, token in enumerate(tokens)
        if token == phrase[0] and tokens[at : at + len(phrase)] == phrase
    ]


def columns(middle: Sequence[str], *others: Sequence[str]) -> list[tuple[str, ...]]:
    """Several sequences in columns, each aligned to `middle`, which comes first. A gap is an empty string."""
    rows = [_by_column(middle, row) for row in (middle, *others)]
    return [tuple(row.get(column, "") for row in rows) for column in sorted(set().union(*rows))]


def _by_column(middle: Sequence[str], other: Sequence[str]) -> dict[tuple[int, int], str]:
    """Column (n, 0) is that of the middle's token n. Tokens inserted after it go in (n, 1), (n, 2) and so on."""
    row = {}
    for kind, start, _, other_start, other_end in Levenshtein.opcodes(middle, other).as_list():
        for step, token in enumerate(other[other_start:other_end]):
            row[(start - 1, step + 1) if kind == "insert" else (start + step, 0)] = token
    return row


def count(reference: Sequence[str], transcript: Sequence[str]) -> Counts:
    """The fewest substitutions, deletions and insertions that turn a reference into a transcript.

    Tokens that were written as one word count as one, as they do in published error rates.
    """
    if not isinstance(reference, str) and not _TIES.isdisjoint(map(type, chain(reference, transcript))):
        reference, transcript = as_written_words(reference, transcript)
    if reference == transcript:
        return Counts(len(reference))
    kinds = [operation[0] for operation in Levenshtein.editops(reference, transcript).as_list()]
    return Counts(len(reference), kinds.count("replace"), kinds.count("delete"), kinds.count("insert"))


def as_written_words(reference: Sequence[str], transcript: Sequence[str]) -> tuple[list[str], list[str]]:
    """Both texts with their tied tokens as one. Where the two agree, the reference says which are tied."""
    like_reference = list(transcript)
    in_reference = matches(transcript, reference)
    for at, reference_at in in_reference.items():
        if in_reference.get(at + 1) == reference_at + 1:
            like_reference[at] = reference[reference_at]
    return _tie(reference), _tie(like_reference)


def _tie(tokens: Sequence[str]) -> list[str]:
    words: list[str] = []
    follows_a_tie = False
    for token in tokens:
        words.append(f"{words.pop()} {token}" if follows_a_tie else token)
        follows_a_tie = isinstance(token, Tied)
    return words
