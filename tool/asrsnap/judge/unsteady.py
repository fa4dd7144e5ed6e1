"""Setting aside the edits that only repeat what a nudge did to the accepted model."""

from collections.abc import Sequence
from typing import NamedTuple

from asrsnap.judge.alignment import Alignment
from asrsnap.scoring.align import Edit
from asrsnap.scoring.critical import negation_places, number_places
from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.tokens import Tokens

_SLACK = 2  # tokens by which an edit may be longer than any that a nudge made in its place


class _Flip(NamedTuple):
    places: range  # in the old transcript
    written: Tokens  # there, under the nudge


def without_unsteady_edits(words: Alignment, nudged: Sequence[Alignment], lexicon: Lexicon) -> Alignment:
    """`nudged` line up the same old transcript with what each nudge gave."""
    flips = [_Flip(edit.old, one.added(edit)) for one in nudged for edit in one.edits]
    return words.undoing(edit for edit in words.edits if _is_unsteady(words, edit, flips=flips, lexicon=lexicon))


def _is_unsteady(words: Alignment, edit: Edit, *, flips: list[_Flip], lexicon: Lexicon) -> bool:
    """Whether an edit changes only words that a nudge changed too, and puts much the same in their place."""
    near = [flip for flip in flips if flip.places.start <= edit.old.stop and edit.old.start <= flip.places.stop]
    flipped_places = {place for flip in near for place in flip.places}
    if not near or not flipped_places.issuperset(edit.old):
        return False
    seen_there = [words.removed(edit), *(flip.written for flip in near)]
    if len(edit.new) > max(map(len, seen_there)) + _SLACK:
        return False
    # That "the" can become "these" does not excuse "no", or "fifty".
    for find in (number_places, negation_places):
        if find(words.added(edit), lexicon) and not any(find(tokens, lexicon) for tokens in seen_there):
            return False
    return True
