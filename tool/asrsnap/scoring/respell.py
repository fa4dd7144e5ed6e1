"""Making a transcript spell things as its reference does, wherever the two mean the same.

Converting each text alone would damage ordinary words, such as German "gib acht". So the texts are aligned first.
Around each difference, both get their possible readings, and stretches with one meaning in one place are equal.
A reading is that of a quantity, of a phrase with an equivalent, or of a word written in parts ("b b c" for "bbc").
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from asrsnap.scoring.align import Edit, edits, matches
from asrsnap.scoring.lexicon import Lexicon, Spacing
from asrsnap.scoring.numbers.quantities import number_test, read_quantities
from asrsnap.scoring.tokens import BeforeHyphen, Phrases, Reading, Tokens

_CONTEXT = 8  # tokens on each side of a difference; a number or phrase may reach that far into matching text
_NEAR = 2  # tokens; a number this close to a difference may be behind it, as in "5 percent" and "5 %"

_WORD = "word "  # begins the meaning of a word that may be written whole or in parts
_LONGEST_WORD = 80  # letters
_MOST_TOKENS_SEARCHED = 40  # in one difference; searching more costs more than it saves


class _Window(NamedTuple):
    """A difference, or several close together, with the matching text around it."""

    reference: slice
    transcript: slice
    spacing: bool  # a word in it may be written whole in one text and in parts in the other


class Respeller:
    def __init__(self, lexicon: Lexicon | None, groups: Iterable[Iterable[Tokens]]) -> None:
        """Each group's phrases are equal. With no lexicon, numbers and spacing are compared as written."""
        self._lexicon = lexicon
        self._is_number = number_test(lexicon) if lexicon else lambda _: False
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
                wanted, written = reference[window.reference], transcript[window.transcript]
                spelling = self._in_spelling_of(wanted, written, spacing=window.spacing, reverse=reverse_meanings)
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
        both_have_numbers = self._has_a_number(reference) and self._has_a_number(transcript)
        windows: list[_Window] = []
        for edit in edits(reference, transcript):
            differing = reference[edit.old.start : edit.old.stop] + transcript[edit.new.start : edit.new.stop]
            spacing = self._lexicon is not None and _may_differ_in_spacing(edit, reference, transcript)
            may_be_a_phrase = not self._telltales.isdisjoint(differing)
            may_be_a_number = both_have_numbers and self._has_a_number(
                reference[_widened(edit.old, _NEAR)] + transcript[_widened(edit.new, _NEAR)]
            )
            if spacing or may_be_a_phrase or may_be_a_number:
                old, new = _widened(edit.old, _CONTEXT), _widened(edit.new, _CONTEXT)
                if windows and new.start < windows[-1].transcript.stop:
                    earlier = windows.pop()
                    old, new = slice(earlier.reference.start, old.stop), slice(earlier.transcript.start, new.stop)
                    spacing |= earlier.spacing
                windows.append(_Window(old, new, spacing))
        return windows

    def _has_a_number(self, tokens: Tokens) -> bool:
        return any(map(self._is_number, tokens))

    def _in_spelling_of(self, reference: Tokens, transcript: Tokens, *, spacing: bool, reverse: bool) -> Tokens | None:
        """The transcript, with the reference's tokens for each stretch that means the same in the same place.

        It is None if the two share no meaning. `reverse` turns the choice between readings of one stretch.
        """
        in_reference, in_transcript = self._readings(reference, transcript, spacing=spacing)
        shared = _shared_meanings(in_reference, in_transcript)
        if not shared:
            return None
        wanted, wanted_readings = _condensed(reference, in_reference, shared, reverse=reverse)
        written, written_readings = _condensed(transcript, in_transcript, shared, reverse=reverse)
        in_written = matches(wanted, written)
        tokens = list(transcript)
        for at, one in reversed(wanted_readings.items()):  # from the end, so that the places before still hold
            if at in in_written:
                other = written_readings[in_written[at]]
                if (one.exact and other.exact) or one.notation or other.notation:
                    tokens[other.start : other.end] = reference[one.start : one.end]
        return tuple(tokens)

    def _readings(self, reference: Tokens, transcript: Tokens, *, spacing: bool) -> tuple[list[Reading], list[Reading]]:
        in_reference = [Reading(*found, exact=True) for found in self._phrases.find(reference)]
        in_transcript = [Reading(*found, exact=True) for found in self._phrases.find(transcript)]
        if self._lexicon and self._has_a_number(reference) and self._has_a_number(transcript):
            in_reference += read_quantities(reference, self._lexicon)
            in_transcript += read_quantities(transcript, self._lexicon)
        if self._lexicon and spacing:
            in_reference += _words_in_parts(reference, transcript, self._lexicon)
            in_transcript += _words_in_parts(transcript, reference, self._lexicon)
            meanings = {reading.meaning for reading in in_reference + in_transcript}
            in_reference += _whole_words(reference, meanings)
            in_transcript += _whole_words(transcript, meanings)
        return in_reference, in_transcript


def _telltales(group: list[Tokens]) -> set[str]:
    """Tokens of which a difference must have one, if it is between two of these phrases. The shortest comes first."""
    shorter = group[:-1]
    if shorter and all(len(phrase) == 1 and phrase[0] not in group[-1] for phrase in shorter):
        return set().union(*shorter)  # "it's" is enough, and "it" and "is" are in too many plain errors
    return set().union(*group)


def _widened(places: range, tokens: int) -> slice:
    return slice(max(0, places.start - tokens), places.stop + tokens)


def _shared_meanings(one_side: list[Reading], other_side: list[Reading]) -> set[str]:
    """The meanings that both sides can have, and that at least one reading is sure enough of."""
    sure = {reading.meaning for reading in one_side + other_side if reading.exact or reading.notation}
    return sure & {reading.meaning for reading in one_side} & {reading.meaning for reading in other_side}


def _condensed(
    tokens: Tokens, readings: list[Reading], meanings: set[str], *, reverse: bool
) -> tuple[list[str], dict[int, Reading]]:
    """The tokens with each chosen reading as one item, so that two texts can be aligned; and those readings by place.

    From left to right, the longest reading with one of these meanings is chosen at each place.
    """
    readings = [reading for reading in readings if reading.meaning in meanings]
    readings.sort(key=attrgetter("meaning"), reverse=reverse)
    readings.sort(key=attrgetter("start", "end", "exact"))
    longest = {reading.start: reading for reading in readings}
    items: list[str] = []
    chosen, done = {}, 0
    for start, reading in longest.items():
        if start >= done:
            items += tokens[done:start]
            chosen[len(items)] = reading
            items.append(f"\n{reading.meaning}")  # no token has a line break, so none can match this
            done = reading.end
    return [*items, *tokens[done:]], chosen


def _may_differ_in_spacing(edit: Edit, reference: Tokens, transcript: Tokens) -> bool:
    """A quick test on a difference: does a word on either side hold two neighbouring tokens of the other?"""
    if len(edit.old) + len(edit.new) > _MOST_TOKENS_SEARCHED:
        return True
    for old_at in edit.old:
        old = reference[old_at]
        for new_at in edit.new:
            new = transcript[new_at]
            if old in new and _holds_with_a_neighbour(new, reference, old_at):
                return True
            if new in old and _holds_with_a_neighbour(old, transcript, new_at):
                return True
    return False


def _holds_with_a_neighbour(word: str, tokens: Tokens, at: int) -> bool:
    letters = word.replace("'", "")
    pairs = pairwise(tokens[max(0, at - 1) : at + 2])
    return any((first + second).replace("'", "") in letters for first, second in pairs)


def _whole_words(tokens: Tokens, meanings: set[str]) -> list[Reading]:
    places = [at for at, token in enumerate(tokens) if _WORD + token in meanings]
    return [Reading(at, at + 1, _WORD + tokens[at], exact=True) for at in places]


def _words_in_parts(tokens: Tokens, other_text: Tokens, lexicon: Lexicon) -> Iterator[Reading]:
    """The runs of tokens that spell one word of the other text."""
    words = set(other_text)
    beginnings = {word[:length] for word in words for length in range(2, min(len(word), _LONGEST_WORD))}
    in_addresses = _beside_address_signs(other_text, lexicon)
    for start, word in enumerate(tokens[:-1]):
        if not word[0].isalpha():
            continue
        with_apostrophe = f"{word}'{tokens[start + 1]}"
        if with_apostrophe in words:
            yield Reading(start, start + 2, _WORD + with_apostrophe, exact=True)
        for end in range(start + 2, len(tokens) + 1):
            word += tokens[end - 1]
            if word in in_addresses or (word in words and _is_one_word(tokens[start:end], lexicon)):
                yield Reading(start, end, _WORD + word, exact=True)
            if word not in beginnings:
                break


def _beside_address_signs(tokens: Tokens, lexicon: Lexicon) -> set[str]:
    """The names in an address, which run any words together: "johnsmith@example.org"."""
    signs = ("@", lexicon.address_signs.get("."))
    names = {before for before, token in pairwise(tokens) if token in signs}
    return names | {after for token, after in pairwise(tokens) if token in signs}


def _is_one_word(parts: Tokens, lexicon: Lexicon) -> bool:
    word = "".join(parts)
    if word in lexicon.compounds or all(len(part.removesuffix("'s")) == 1 for part in parts):
        return True
    if word in lexicon.solid_words:
        return False
    return all(_may_close_up(left, right, lexicon) for left, right in pairwise(parts))


def _may_close_up(left: str, right: str, lexicon: Lexicon) -> bool:
    if lexicon.spacing is Spacing.FREE or isinstance(left, BeforeHyphen) or left in lexicon.prefixes:
        return True
    if lexicon.spacing is Spacing.COMPOUNDS:
        return all(len(part) > 1 and part not in lexicon.loose_words for part in (left, right))
    return False
