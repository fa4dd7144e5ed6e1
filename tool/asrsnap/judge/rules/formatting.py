"""Rules for formatting."""

from collections.abc import Iterator

import regex

from asrsnap.judge.pair import Pair
from asrsnap.judge.results import Finding
from asrsnap.judge.rules.registry import clip_rule
from asrsnap.scoring.align import matches

_WORD_OR_MARK = regex.compile(r"\p{Han}|[\w--\p{Han}]+(?:['’.,:][\w--\p{Han}]+)*|\S", regex.V1)
_PUNCTUATION = regex.compile(r"[\p{P}--[%&#@]]", regex.V1)


@clip_rule("punctuation or case changed")
def formatting(pair: Pair, wanted: bool = False) -> Iterator[Finding]:
    old, new = _WORD_OR_MARK.findall(pair.old.text), _WORD_OR_MARK.findall(pair.new.text)
    matched = matches([piece.lower() for piece in old], [piece.lower() for piece in new])
    case_changed = any(old[old_place] != new[new_place] for old_place, new_place in matched.items())
    marks_changed = _has_other_marks(old, set(matched)) or _has_other_marks(new, set(matched.values()))
    if case_changed or marks_changed:
        yield Finding(measured="changed", allowed="no change")


def _has_other_marks(pieces: list[str], matched: set[int]) -> bool:
    return any(_PUNCTUATION.fullmatch(piece) for place, piece in enumerate(pieces) if place not in matched)
