"""Finding single numbers among tokens. "twenty five" is one numeral; "ten thirty" is two."""

from typing import NamedTuple

from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.numbers.values import has_digits, may_be_in_a_number, scale_of, value_of
from asrsnap.scoring.tokens import Tokens, is_unspaced

_LONGEST = 24  # tokens in one numeral
_LONGEST_IN_LETTERS = 60  # in Thai and its like, where each letter is a token


class Numeral(NamedTuple):
    end: int
    value: str
    spoken: bool  # in words, not digits


def find_numerals(tokens: Tokens, lexicon: Lexicon) -> dict[int, Numeral]:
    """Numerals by the place of their first token, each as long as it can be."""
    found, done = {}, 0
    for at, token in enumerate(tokens):
        if at >= done and _may_continue(token, lexicon):
            numeral = _longest_at(at, tokens, lexicon)
            if numeral:
                found[at], done = numeral, numeral.end
    if not any(tokens[at] in lexicon.weak_zeros for at in found):
        return found
    return _without_lone_weak_zeros(found, tokens, lexicon)


def _may_continue(token: str, lexicon: Lexicon) -> bool:
    return may_be_in_a_number(token, lexicon) or token in lexicon.joiners


def _longest_at(start: int, tokens: Tokens, lexicon: Lexicon) -> Numeral | None:
    is_in_letters = not lexicon.parsers and is_unspaced(tokens[start])
    limit = min(len(tokens), start + (_LONGEST_IN_LETTERS if is_in_letters else _LONGEST))
    run_end = start + 1
    while run_end < limit and _may_continue(tokens[run_end], lexicon):
        run_end += 1
    longest = None
    for end in range(run_end, start, -1):
        value = value_of(tokens[start:end], lexicon)
        if not value:
            continue
        numeral = Numeral(end, value, spoken=not any(map(has_digits, tokens[start:end])))
        # In "one hundred and two hundred", stopping after "two" would strand a "hundred".
        if end == len(tokens) or not scale_of(tokens[end], lexicon):
            return numeral
        longest = longest or numeral
    return longest


def _without_lone_weak_zeros(numerals: dict[int, Numeral], tokens: Tokens, lexicon: Lexicon) -> dict[int, Numeral]:
    """The numerals, less each run of "oh" that has no other number, point or "double" beside it."""
    weak = {at for at, numeral in numerals.items() if numeral.end == at + 1 and tokens[at] in lexicon.weak_zeros}
    firm = {at for start, numeral in numerals.items() for at in range(start, numeral.end)} - weak
    firm.update(at for at, token in enumerate(tokens) if token in lexicon.point or token in lexicon.repeaters)
    for at in sorted(weak):
        if at - 1 in firm:
            firm.add(at)
    for at in sorted(weak, reverse=True):
        if at + 1 in firm:
            firm.add(at)
    return {start: numeral for start, numeral in numerals.items() if start in firm}
