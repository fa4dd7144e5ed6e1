"""The tokens of an old and a new transcript, lined up with each other and with the reference."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from rapidfuzz.distance import Levenshtein

from asrsnap.scoring.align import Edit, edits, matches
from asrsnap.scoring.critical import filler_places
from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.tokens import Tokens

_COINCIDENCE = 2  # matching tokens inside a run of changes; a common word finds a twin by accident
_WINDOW = 60  # tokens on each side of an edit that are scored with it, which keeps long clips linear


@dataclass(frozen=True)
class Alignment:
    """With no reference, the old transcript is taken to be right."""

    reference: Tokens | None
    old: Tokens
    new: Tokens

    @cached_property
    def changed(self) -> int:
        """The number of tokens that differ between old and new."""
        return Levenshtein.distance(self.old, self.new)

    @cached_property
    def edits(self) -> list[Edit]:
        return edits(self.old, self.new)

    @cached_property
    def runs(self) -> list[Edit]:
        """The edits, joined wherever only a word or two match between them."""
        runs: list[Edit] = []
        for edit in self.edits:
            if runs and edit.old.start - runs[-1].old.stop <= _COINCIDENCE:
                earlier = runs.pop()
                runs.append(Edit(range(earlier.old.start, edit.old.stop), range(earlier.new.start, edit.new.stop)))
            else:
                runs.append(edit)
        return runs

    @cached_property
    def old_errors(self) -> int:
        return Levenshtein.distance(self._truth, self.old)

    @cached_property
    def new_errors(self) -> int:
        return Levenshtein.distance(self._truth, self.new)

    @property
    def right_tokens_lost(self) -> int:
        """How many fewer of the reference's tokens the new transcript has than the old."""
        return len(self._right) - len(matches(self.new, self._truth))

    def removed(self, edit: Edit) -> Tokens:
        return self.old[edit.old.start : edit.old.stop]

    def added(self, edit: Edit) -> Tokens:
        return self.new[edit.new.start : edit.new.stop]

    def was_right(self, place: int) -> bool:
        """Whether the old transcript's token at this place agrees with the reference."""
        return place in self._right

    def errors_added(self, edit: Edit) -> int:
        """How many errors this edit alone adds to the old transcript. It is negative for a repair."""
        start = max(0, edit.old.start - _WINDOW)
        stop = min(len(self.old), edit.old.stop + _WINDOW)
        first = self._places_in_truth[start] if start else 0
        reference = self._truth[first : self._places_in_truth[stop]]
        edited = self.old[start : edit.old.start] + self.added(edit) + self.old[edit.old.stop : stop]
        return Levenshtein.distance(reference, edited) - Levenshtein.distance(reference, self.old[start:stop])

    def at_the_start(self, edit: Edit) -> bool:
        return edit.old.start == 0

    def at_the_end(self, edit: Edit) -> bool:
        return edit.old.stop == len(self.old)

    def without_fillers(self, lexicon: Lexicon) -> "Alignment":
        """The same three texts with "uh" and its kin left out."""
        if not filler_places(self.old + self.new + self._truth, lexicon):
            return self

        def kept(tokens: Tokens) -> Tokens:
            fillers = filler_places(tokens, lexicon)
            return tuple(token for at, token in enumerate(tokens) if at not in fillers)

        reference = None if self.reference is None else kept(self.reference)
        return Alignment(reference, kept(self.old), kept(self.new))

    def undoing(self, undone: Iterable[Edit]) -> "Alignment":
        """As if the new transcript had not made these edits, which are in order."""
        tokens: list[str] = []
        done = 0
        for edit in undone:
            tokens += self.new[done : edit.new.start] + self.removed(edit)
            done = edit.new.stop
        return replace(self, new=(*tokens, *self.new[done:]))

    @property
    def _truth(self) -> Tokens:
        return self.old if self.reference is None else self.reference

    @cached_property
    def _right(self) -> dict[int, int]:
        return matches(self.old, self._truth)

    @cached_property
    def _places_in_truth(self) -> list[int]:
        """For each place in the old transcript, its end included, the place in the reference that goes with it."""
        places = []
        for block in Levenshtein.opcodes(self.old, self._truth):
            for step in range(block.src_end - block.src_start):
                places.append(min(block.dest_start + step, block.dest_end))
        return [*places, len(self._truth)]


def growth(edit: Edit) -> int:
    """How many tokens longer the edit makes the transcript."""
    return len(edit.new) - len(edit.old)
