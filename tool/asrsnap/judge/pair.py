"""An old and a new transcript of one clip, lined up with each other and with the reference."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from asrsnap.judge.live import LiveChange
from asrsnap.records.clip import Clip
from asrsnap.records.transcript import Transcript
from asrsnap.scoring.align import Edit, edits, matches
from asrsnap.scoring.critical import filler_places
from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.normalizer import Normalizer, reference_tokens, transcript_tokens
from asrsnap.scoring.tokens import Tokens, join

_COINCIDENCE = 2  # matching tokens inside a run of changes; a common word finds a twin by accident
_WINDOW = 60  # tokens on each side of an edit that are scored with it, which keeps long clips linear


class Cause(NamedTuple):
    """Words that made a rule fire. They quote speech."""

    place: range  # among the old transcript's tokens; empty where words were added
    old: str
    new: str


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

    @property
    def right_tokens_lost(self) -> int:
        """How many fewer of the reference's tokens the new transcript has than the old."""
        return len(self._right) - len(self._right_now)

    def removed(self, edit: Edit) -> Tokens:
        return self.old[edit.old.start : edit.old.stop]

    def added(self, edit: Edit) -> Tokens:
        return self.new[edit.new.start : edit.new.stop]

    def was_right(self, place: int) -> bool:
        """Whether the old transcript's token at this place agrees with the reference."""
        return place in self._right

    def is_right(self, place: int) -> bool:
        """The same for the new transcript."""
        return place in self._right_now

    def is_lost(self, place: int) -> bool:
        """Whether the new transcript lacks the reference's token that the old one had right at this place."""
        return self._right[place] not in self._kept

    def is_extra(self, place: int) -> bool:
        """Whether the new transcript's token at this place stands where the reference has none."""
        return place in self._extra

    def only_moves_spaces(self, edit: Edit) -> bool:
        """Whether an edit only joins or splits words. Digits are not words: "1 5" is not "15"."""
        letters = "".join(self.removed(edit))
        return letters.isalpha() and letters == "".join(self.added(edit))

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

    @property
    def _truth(self) -> Tokens:
        return self.old if self.reference is None else self.reference

    @cached_property
    def _right(self) -> dict[int, int]:
        return matches(self.old, self._truth)

    @cached_property
    def _right_now(self) -> dict[int, int]:
        return matches(self.new, self._truth)

    @cached_property
    def _kept(self) -> set[int]:
        return set(self._right_now.values())

    @cached_property
    def _extra(self) -> set[int]:
        return {step.src_pos for step in Levenshtein.editops(self.new, self._truth) if step.tag == "delete"}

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


def size_of(edit: Edit) -> int:
    """How many tokens it changes."""
    return max(len(edit.old), len(edit.new))


@dataclass(frozen=True, kw_only=True)
class Pair:
    clip: Clip
    old: Transcript
    new: Transcript
    normalizer: Normalizer
    context: str = ""  # the prompt that the model was given
    duration: float | None = None  # of the audio, in seconds
    nudged: tuple[Transcript, ...] = ()  # what the accepted model wrote under the noise floor's nudges

    @cached_property
    def tokens(self) -> Alignment:
        """Every token, with the three texts in one spelling."""
        return self._aligned(self.new)

    @cached_property
    def words(self) -> Alignment:
        """The tokens that most rules judge: all but the fillers."""
        return self.tokens.without_fillers(self.normalizer.lexicon)

    @cached_property
    def seen_edits(self) -> set[Edit]:
        """The edits of `words` that a nudge made too: the same words, in the same place, for the same others."""
        flips = set()
        for transcript in self.nudged:
            nudged = self._aligned(transcript).without_fillers(self.normalizer.lexicon)
            flips |= {(edit.old.start, edit.old.stop, nudged.added(edit)) for edit in nudged.edits}
        return {edit for edit in self.words.edits if (edit.old.start, edit.old.stop, self.words.added(edit)) in flips}

    def causes(self, some_edits: Iterable[Edit]) -> tuple[Cause, ...]:
        """These edits of `words`, as a finding carries them."""
        causes = []
        for edit in some_edits:
            start = self._places_of_words[edit.old.start]
            stop = self._places_of_words[edit.old.stop - 1] + 1 if edit.old else start
            causes.append(Cause(range(start, stop), join(self.words.removed(edit)), join(self.words.added(edit))))
        return tuple(causes)

    def cause_of_mark(self, mark: str) -> Cause:
        """Some of the new text as it was written, which need not be a token, at about its place."""
        before = self.new.text[: max(0, self.new.text.lower().find(mark.lower()))]
        place = min(len(self.normalizer.tokens(before)), len(self.tokens.old))
        return Cause(range(place, place), "", mark)

    @cached_property
    def _places_of_words(self) -> list[int]:
        """Where each of the old words stands among the old tokens, and where they end."""
        fillers = set() if self.words is self.tokens else filler_places(self.tokens.old, self.normalizer.lexicon)
        return [place for place in range(len(self.tokens.old) + 1) if place not in fillers]

    @cached_property
    def live(self) -> LiveChange | None:
        """The two timelines, if both transcripts were made live."""
        if not self.old.live or not self.new.live:
            return None
        return LiveChange(self.old.live, self.new.live, self.normalizer)

    def _aligned(self, other: Transcript) -> Alignment:
        respell = self.normalizer.respell
        reference = reference_tokens(self.clip.text, self.normalizer)
        old_as_written = transcript_tokens(self.old.text, self.normalizer, reference=self.clip.text)
        new_as_written = transcript_tokens(other.text, self.normalizer, reference=self.clip.text)
        old = respell(reference, old_as_written)
        if respell(old_as_written, new_as_written) == old_as_written:
            new = old
        else:
            new = respell(old, respell(reference, new_as_written))
        return Alignment(reference if self.clip.text else None, old, new)
