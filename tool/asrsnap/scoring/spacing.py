"""Words that one text writes apart and the other together: "b b c" and "bbc", "co-operate" and "cooperate"."""

from collections.abc import Iterator
from itertools import pairwise

from asrsnap.scoring.align import Edit
from asrsnap.scoring.lexicon import Lexicon, Spacing
from asrsnap.scoring.readings import Reading
from asrsnap.scoring.tokens import BeforeHyphen, Tokens

_LONGEST_WORD = 80  # letters
_MOST_TOKENS_SEARCHED = 40  # in one difference; searching more costs more than it saves


def may_differ_in_spacing(edit: Edit, reference: Tokens, transcript: Tokens) -> bool:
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


def spacing_readings(reference: Tokens, transcript: Tokens, lexicon: Lexicon) -> tuple[list[Reading], list[Reading]]:
    """The readings of each text for the words that one has in parts and the other has whole."""
    apart_in_reference = list(_words_in_parts(reference, transcript, lexicon))
    apart_in_transcript = list(_words_in_parts(transcript, reference, lexicon))
    meanings = {reading.meaning for reading in apart_in_reference + apart_in_transcript}
    return (
        apart_in_reference + _whole_words(reference, meanings),
        apart_in_transcript + _whole_words(transcript, meanings),
    )


def _meaning(word: str) -> str:
    return f"word {word}"


def _whole_words(tokens: Tokens, meanings: set[str]) -> list[Reading]:
    if not meanings:
        return []
    readings = (Reading(at, at + 1, _meaning(token), exact=True) for at, token in enumerate(tokens))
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
            yield Reading(start, start + 2, _meaning(with_apostrophe), exact=True)
        for end in range(start + 2, len(tokens) + 1):
            word += tokens[end - 1]
            if word in in_addresses or (word in words and _is_one_word(tokens[start:end], lexicon)):
                yield Reading(start, end, _meaning(word), exact=True)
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
