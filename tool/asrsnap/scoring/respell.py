"""Making a transcript spell things as its reference does, wherever the two mean the same.

Converting each text alone would damage ordinary words, such as German "gib acht". So the texts are aligned first.
Around each difference, both get their possible readings, and stretches with one meaning in one place are equal.
"""

from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from asrsnap.scoring.align import Edit, edits, matches
from asrsnap.scoring.lexicon import Lexicon, Spacing
from asrsnap.scoring.numbers.quantities import read_quantities
from asrsnap.scoring.numbers.spotter import NumberSpotter
from asrsnap.scoring.phrases import Phrases
from asrsnap.scoring.readings import Reading
from asrsnap.scoring.spacing import may_differ_in_spacing, spacing_readings
from asrsnap.scoring.tokens import Tokens

_CONTEXT = 8  # tokens on each side of a difference; a number or phrase may reach that far into matching text
_NEAR = 2  # tokens; a number this close to a difference may be behind it, as in "5 percent" and "5 %"


class _Window(NamedTuple):
    """A difference, or several close together, with the matching text around it."""

    reference: slice
    transcript: slice


class Respeller:
    def __init__(self, lexicon: Lexicon | None, groups: Iterable[Iterable[Tokens]]) -> None:
        """Each group's phrases are equal. With no lexicon, numbers and spacing are compared as written."""
        self._lexicon = lexicon
        self._numbers = NumberSpotter(lexicon)
        self._spacing_varies = lexicon is not None and lexicon.spacing is not Spacing.EXACT
        members = [sorted(set(group) - {()}, key=lambda phrase: (len(phrase), len(phrase[0]))) for group in groups]
        self._phrases = Phrases((phrase, f"phrase {n}") for n, group in enumerate(members) for phrase in group)
        self._telltales = {token for group in members for token in _telltales(group)}

    def respell(self, reference: Tokens, transcript: Tokens) -> Tokens:
        """The transcript, with the reference's tokens in place of each stretch that only writes them another way."""
        # "it's" may stand near both "it is" and "it has", so a second pass prefers the other meaning.
        for reverse_meanings in (False, True):
            windows = self._windows(reference, transcript) if reference != transcript else []
            if not windows:
                break
            tokens: list[str] = []
            done = 0
            for window in windows:
                tokens += transcript[done : window.transcript.start]
                tokens += self._respell_window(
                    reference[window.reference], transcript[window.transcript], reverse_meanings
                )
                done = window.transcript.stop
            respelled = (*tokens, *transcript[done:])
            if Levenshtein.distance(reference, respelled) <= Levenshtein.distance(reference, transcript):
                transcript = respelled
        return transcript

    def _windows(self, reference: Tokens, transcript: Tokens) -> list[_Window]:
        """The differences that may be a matter of form. Reading is slow, and most differences are plain errors."""
        both_have_numbers = self._numbers.any_in(reference) and self._numbers.any_in(transcript)
        windows: list[_Window] = []
        for edit in edits(reference, transcript):
            old, new = reference[edit.old.start : edit.old.stop], transcript[edit.new.start : edit.new.stop]
            may_be_form = (
                not self._telltales.isdisjoint(old + new)
                or (self._spacing_varies and may_differ_in_spacing(old, new))
                or (both_have_numbers and self._is_near_a_number(edit, reference, transcript))
            )
            if not may_be_form:
                continue
            window = _Window(_widened(edit.old, _CONTEXT), _widened(edit.new, _CONTEXT))
            if windows and window.transcript.start < windows[-1].transcript.stop:
                window = _spanning(windows.pop(), window)
            windows.append(window)
        return windows

    def _is_near_a_number(self, edit: Edit, reference: Tokens, transcript: Tokens) -> bool:
        return self._numbers.any_in(reference[_widened(edit.old, _NEAR)] + transcript[_widened(edit.new, _NEAR)])

    def _respell_window(self, reference: Tokens, transcript: Tokens, reverse_meanings: bool) -> Tokens:
        in_reference, in_transcript = self._readings(reference, transcript)
        shared = _shared_meanings(in_reference, in_transcript)
        if not shared:
            return transcript
        wanted = _pieces(reference, [one for one in in_reference if one.meaning in shared], reverse_meanings)
        written = _pieces(transcript, [one for one in in_transcript if one.meaning in shared], reverse_meanings)
        spellings = [transcript[piece.start : piece.end] for piece in written]
        same_meaning = matches([piece.meaning for piece in wanted], [piece.meaning for piece in written])
        for wanted_at, written_at in same_meaning.items():
            one, other = wanted[wanted_at], written[written_at]
            if (one.exact and other.exact) or one.notation or other.notation:
                spellings[written_at] = reference[one.start : one.end]
        return tuple(token for spelling in spellings for token in spelling)

    def _readings(self, reference: Tokens, transcript: Tokens) -> tuple[list[Reading], list[Reading]]:
        in_reference, in_transcript = self._phrase_readings(reference), self._phrase_readings(transcript)
        if self._lexicon and self._numbers.any_in(reference) and self._numbers.any_in(transcript):
            in_reference += read_quantities(reference, self._lexicon)
            in_transcript += read_quantities(transcript, self._lexicon)
        if self._lexicon and self._spacing_varies:
            words_in_reference, words_in_transcript = spacing_readings(reference, transcript, self._lexicon)
            in_reference += words_in_reference
            in_transcript += words_in_transcript
        return in_reference, in_transcript

    def _phrase_readings(self, tokens: Tokens) -> list[Reading]:
        return [Reading(found.start, found.end, found.label, exact=True) for found in self._phrases.find(tokens)]


def _telltales(group: list[Tokens]) -> set[str]:
    """Tokens of which a difference must have one, if it is between two of these phrases. The shortest comes first."""
    if len(group) == 2 and len(group[0]) == 1 and group[0][0] not in group[1]:
        return set(group[0])  # "it's" is enough, and "it" and "is" are in too many plain errors
    return set().union(*group)


def _widened(places: range, tokens: int) -> slice:
    return slice(max(0, places.start - tokens), places.stop + tokens)


def _spanning(first: _Window, last: _Window) -> _Window:
    return _Window(
        reference=slice(first.reference.start, last.reference.stop),
        transcript=slice(first.transcript.start, last.transcript.stop),
    )


def _shared_meanings(one_side: list[Reading], other_side: list[Reading]) -> set[str]:
    """The meanings that both sides can have, and that at least one reading is sure enough of."""
    sure = {reading.meaning for reading in one_side + other_side if reading.exact or reading.notation}
    return sure & {reading.meaning for reading in one_side} & {reading.meaning for reading in other_side}


def _pieces(tokens: Tokens, readings: list[Reading], reverse_meanings: bool) -> list[Reading]:
    """The tokens from left to right, with the longest reading at each place as one piece, and other tokens alone."""
    by_meaning = sorted(readings, key=attrgetter("meaning"), reverse=reverse_meanings)
    longest = {reading.start: reading for reading in sorted(by_meaning, key=attrgetter("end", "exact"))}
    pieces, at = [], 0
    while at < len(tokens):
        # The leading space keeps a plain token apart from any meaning.
        pieces.append(longest.get(at) or Reading(at, at + 1, f" {tokens[at]}"))
        at = pieces[-1].end
    return pieces
