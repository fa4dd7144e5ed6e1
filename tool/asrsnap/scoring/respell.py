"""Making a transcript spell things as its reference does, wherever the two mean the same.

Converting each text alone would damage ordinary words, such as German "gib acht". So the texts are aligned first.
Around each difference, both get their possible readings, and stretches with one meaning in one place are equal.
"""

from collections.abc import Iterable
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from asrsnap.scoring.align import Edit, edits
from asrsnap.scoring.lexicon import Lexicon, Spacing
from asrsnap.scoring.numbers.quantities import read_quantities
from asrsnap.scoring.numbers.spotter import NumberSpotter
from asrsnap.scoring.phrases import Phrases
from asrsnap.scoring.readings import Reading, ReadText, in_spelling_of
from asrsnap.scoring.spacing import may_differ_in_spacing, spacing_readings
from asrsnap.scoring.tokens import Tokens

_CONTEXT = 8  # tokens on each side of a difference; a number or phrase may reach that far into matching text
_NEAR = 2  # tokens; a number this close to a difference may be behind it, as in "5 percent" and "5 %"


class _Window(NamedTuple):
    """A difference, or several close together, with the matching text around it."""

    reference: slice
    transcript: slice
    spacing: bool  # a word in it may be written whole in one text and in parts in the other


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
            tokens: list[str] = []
            done = 0
            for window in self._windows(reference, transcript):
                wanted, written = self._read(reference[window.reference], transcript[window.transcript], window)
                spelling = in_spelling_of(wanted, written, reverse_meanings=reverse_meanings)
                if spelling is not None:
                    tokens += transcript[done : window.transcript.start] + spelling
                    done = window.transcript.stop
            if not done:
                break
            respelled = (*tokens, *transcript[done:])
            if Levenshtein.distance(reference, respelled) <= Levenshtein.distance(reference, transcript):
                transcript = respelled
        return transcript

    def _windows(self, reference: Tokens, transcript: Tokens) -> list[_Window]:
        """The differences that may be a matter of form. Reading is slow, and most differences are plain errors."""
        if reference == transcript:
            return []
        both_have_numbers = self._both_have_numbers(reference, transcript)
        windows: list[_Window] = []
        for edit in edits(reference, transcript):
            differing = reference[edit.old.start : edit.old.stop] + transcript[edit.new.start : edit.new.stop]
            spacing = self._spacing_varies and may_differ_in_spacing(edit, reference, transcript)
            may_be_a_phrase = not self._telltales.isdisjoint(differing)
            may_be_a_number = both_have_numbers and self._is_near_a_number(edit, reference, transcript)
            if spacing or may_be_a_phrase or may_be_a_number:
                window = _Window(_widened(edit.old, _CONTEXT), _widened(edit.new, _CONTEXT), spacing=spacing)
                if windows and window.transcript.start < windows[-1].transcript.stop:
                    window = _spanning(windows.pop(), window)
                windows.append(window)
        return windows

    def _both_have_numbers(self, reference: Tokens, transcript: Tokens) -> bool:
        return self._numbers.any_in(reference) and self._numbers.any_in(transcript)

    def _is_near_a_number(self, edit: Edit, reference: Tokens, transcript: Tokens) -> bool:
        return self._numbers.any_in(reference[_widened(edit.old, _NEAR)] + transcript[_widened(edit.new, _NEAR)])

    def _read(self, reference: Tokens, transcript: Tokens, window: _Window) -> tuple[ReadText, ReadText]:
        in_reference, in_transcript = self._phrase_readings(reference), self._phrase_readings(transcript)
        if self._lexicon and self._both_have_numbers(reference, transcript):
            in_reference += read_quantities(reference, self._lexicon)
            in_transcript += read_quantities(transcript, self._lexicon)
        if self._lexicon and window.spacing:
            words_in_reference, words_in_transcript = spacing_readings(reference, transcript, self._lexicon)
            in_reference += words_in_reference
            in_transcript += words_in_transcript
        return ReadText(reference, in_reference), ReadText(transcript, in_transcript)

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
        spacing=first.spacing or last.spacing,
    )
