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

_LONGEST_WORD = 80  # letters
_MOST_TOKENS_SEARCHED = 40  # in one difference; searching more costs more than it saves


class _Window(NamedTuple):
    """A difference, or several close together, with the matching text around it."""

    reference: slice
    transcript: slice
    spacing: bool  # a word in it may be written whole in one text and in parts in the other


class _ReadText(NamedTuple):
    tokens: Tokens
    readings: list[Reading]


class _Condensed(NamedTuple):
    """A text in which each chosen reading stands as one item, so that it can be aligned with another."""

    items: list[str]
    readings: dict[int, Reading]  # by place among the items


class Respeller:
    def __init__(self, lexicon: Lexicon | None, groups: Iterable[Iterable[Tokens]]) -> None:
        """Each group's phrases are equal. With no lexicon, numbers and spacing are compared as written."""
        self._lexicon = lexicon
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
                spelling = _in_spelling_of(wanted, written, reverse_meanings=reverse_meanings)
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
            spacing = self._lexicon is not None and _may_differ_in_spacing(edit, reference, transcript)
            may_be_a_phrase = not self._telltales.isdisjoint(differing)
            may_be_a_number = both_have_numbers and self._is_near_a_number(edit, reference, transcript)
            if spacing or may_be_a_phrase or may_be_a_number:
                window = _Window(_widened(edit.old, _CONTEXT), _widened(edit.new, _CONTEXT), spacing=spacing)
                if windows and window.transcript.start < windows[-1].transcript.stop:
                    window = _spanning(windows.pop(), window)
                windows.append(window)
        return windows

    def _has_a_number(self, tokens: Tokens) -> bool:
        return self._lexicon is not None and any(map(number_test(self._lexicon), tokens))

    def _both_have_numbers(self, reference: Tokens, transcript: Tokens) -> bool:
        return self._has_a_number(reference) and self._has_a_number(transcript)

    def _is_near_a_number(self, edit: Edit, reference: Tokens, transcript: Tokens) -> bool:
        return self._has_a_number(reference[_widened(edit.old, _NEAR)] + transcript[_widened(edit.new, _NEAR)])

    def _read(self, reference: Tokens, transcript: Tokens, window: _Window) -> tuple[_ReadText, _ReadText]:
        in_reference, in_transcript = self._phrase_readings(reference), self._phrase_readings(transcript)
        if self._lexicon and self._both_have_numbers(reference, transcript):
            in_reference += read_quantities(reference, self._lexicon)
            in_transcript += read_quantities(transcript, self._lexicon)
        if self._lexicon and window.spacing:
            words_in_reference, words_in_transcript = _spacing_readings(reference, transcript, self._lexicon)
            in_reference += words_in_reference
            in_transcript += words_in_transcript
        return _ReadText(reference, in_reference), _ReadText(transcript, in_transcript)

    def _phrase_readings(self, tokens: Tokens) -> list[Reading]:
        return [Reading(found.start, found.end, found.label, exact=True) for found in self._phrases.find(tokens)]


def _telltales(group: list[Tokens]) -> set[str]:
    """Tokens of which a difference must have one, if it is between two of these phrases. The shortest comes first."""
    shorter = group[:-1]
    if shorter and all(len(phrase) == 1 and phrase[0] not in group[-1] for phrase in shorter):
        return set().union(*shorter)  # "it's" is enough, and "it" and "is" are in too many plain errors
    return set().union(*group)


def _widened(places: range, tokens: int) -> slice:
    return slice(max(0, places.start - tokens), places.stop + tokens)


def _spanning(first: _Window, last: _Window) -> _Window:
    return _Window(
        reference=slice(first.reference.start, last.reference.stop),
        transcript=slice(first.transcript.start, last.transcript.stop),
        spacing=first.spacing or last.spacing,
    )


def _in_spelling_of(reference: _ReadText, transcript: _ReadText, *, reverse_meanings: bool) -> Tokens | None:
    """The transcript, with the reference's tokens for each stretch that means the same in the same place.

    It is None if the two share no meaning. `reverse_meanings` turns the choice between readings of one stretch.
    """
    shared = _shared_meanings(reference.readings, transcript.readings)
    if not shared:
        return None
    wanted, written = _condense(reference, shared, reverse_meanings), _condense(transcript, shared, reverse_meanings)
    in_transcript = matches(wanted.items, written.items)
    tokens = list(transcript.tokens)
    for at, one in reversed(wanted.readings.items()):  # from the end, so that the places before still hold
        if at not in in_transcript:
            continue
        other = written.readings[in_transcript[at]]
        if (one.exact and other.exact) or one.notation or other.notation:
            tokens[other.start : other.end] = reference.tokens[one.start : one.end]
    return tuple(tokens)


def _shared_meanings(one_side: list[Reading], other_side: list[Reading]) -> set[str]:
    """The meanings that both sides can have, and that at least one reading is sure enough of."""
    sure = {reading.meaning for reading in one_side + other_side if reading.exact or reading.notation}
    return sure & {reading.meaning for reading in one_side} & {reading.meaning for reading in other_side}


def _condense(text: _ReadText, meanings: set[str], reverse_meanings: bool) -> _Condensed:
    """From left to right, the longest reading with one of these meanings is chosen at each place."""
    readings = [reading for reading in text.readings if reading.meaning in meanings]
    readings.sort(key=attrgetter("meaning"), reverse=reverse_meanings)
    readings.sort(key=attrgetter("start", "end", "exact"))
    longest = {reading.start: reading for reading in readings}
    condensed, done = _Condensed(items=[], readings={}), 0
    for start, reading in longest.items():
        if start >= done:
            condensed.items.extend(text.tokens[done:start])
            condensed.readings[len(condensed.items)] = reading
            condensed.items.append(f"\n{reading.meaning}")  # no token has a line break, so none can match this
            done = reading.end
    condensed.items.extend(text.tokens[done:])
    return condensed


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


def _spacing_readings(reference: Tokens, transcript: Tokens, lexicon: Lexicon) -> tuple[list[Reading], list[Reading]]:
    """The readings of each text for the words that one has in parts and the other has whole."""
    apart_in_reference = list(_words_in_parts(reference, transcript, lexicon))
    apart_in_transcript = list(_words_in_parts(transcript, reference, lexicon))
    meanings = {reading.meaning for reading in apart_in_reference + apart_in_transcript}
    return (
        apart_in_reference + _whole_words(reference, meanings),
        apart_in_transcript + _whole_words(transcript, meanings),
    )


def _word_meaning(word: str) -> str:
    return f"word {word}"


def _whole_words(tokens: Tokens, meanings: set[str]) -> list[Reading]:
    if not meanings:
        return []
    readings = (Reading(at, at + 1, _word_meaning(token), exact=True) for at, token in enumerate(tokens))
    return [reading for reading in readings if reading.meaning in meanings]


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
            yield Reading(start, start + 2, _word_meaning(with_apostrophe), exact=True)
        for end in range(start + 2, len(tokens) + 1):
            word += tokens[end - 1]
            if word in in_addresses or (word in words and _is_one_word(tokens[start:end], lexicon)):
                yield Reading(start, end, _word_meaning(word), exact=True)
            if word not in beginnings:
                break


def _beside_address_signs(tokens: Tokens, lexicon: Lexicon) -> set[str]:
    """The names in an address, which run any words together: "johnsmith@example.org"."""
    signs = ("@", lexicon.address_signs.get("."))
    names = {before for before, token in pairwise(tokens) if token in signs}
    return names | {after for token, after in pairwise(tokens) if token in signs}


def _is_one_word(parts: Tokens, lexicon: Lexicon) -> bool:
    word = "".join(parts)
    if word in lexicon.compounds or all(_is_letter(part) for part in parts):
        return True
    if word in lexicon.solid_words:
        return False
    return all(_may_close_up(left, right, lexicon) for left, right in pairwise(parts))


def _is_letter(token: str) -> bool:
    return len(token.removesuffix("'s")) == 1


def _may_close_up(left: str, right: str, lexicon: Lexicon) -> bool:
    if lexicon.spacing is Spacing.FREE or isinstance(left, BeforeHyphen) or left in lexicon.prefixes:
        return True
    if lexicon.spacing is Spacing.COMPOUNDS:
        return all(len(part) > 1 and part not in lexicon.loose_words for part in (left, right))
    return False
