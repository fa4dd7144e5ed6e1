"""Every way to read the numbers in a text: amounts, decimals, years, times, money, units and codes."""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import chain, groupby

from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.memo import Memo
from asrsnap.scoring.numbers.amounts import YEAR, Amount, Amounts
from asrsnap.scoring.numbers.codes import code_readings
from asrsnap.scoring.numbers.endings import ending_readings, with_ending
from asrsnap.scoring.numbers.patterns import pattern_readings, pattern_words
from asrsnap.scoring.numbers.values import has_digits, may_be_in_a_number
from asrsnap.scoring.readings import Reading
from asrsnap.scoring.tokens import Tokens, as_written

UNIT = "unit "  # begins the meaning of a unit that follows an amount


def read_quantities(tokens: Tokens, lexicon: Lexicon) -> list[Reading]:
    """The readings of a text's numbers.

    No reading crosses an ordinary word, so each run of other tokens is read alone. The same runs come up often.
    """
    readings, offset = [], 0
    for is_in_quantity, grouped in groupby(tokens, key=_quantity_words(lexicon).__getitem__):
        run = tuple(grouped)
        if is_in_quantity:
            readings += [
                Reading(start + offset, end + offset, meaning, exact=exact, notation=notation)
                for start, end, meaning, exact, notation in _read_run(lexicon, *run)
            ]
        offset += len(run)
    return readings


@cache
def _quantity_words(lexicon: Lexicon) -> Memo[bool]:
    """For each token, whether it can be part of a quantity or bear on one."""
    if lexicon.number_endings:
        return Memo(lambda _: True)  # any word may be a number's ending
    phrases = [
        *lexicon.joiners,
        *lexicon.scales,
        *lexicon.repeaters,
        *lexicon.minus,
        *lexicon.point,
        *lexicon.months,
        *lexicon.units,
        *chain.from_iterable(lexicon.units.values()),
        YEAR,
    ]
    words = pattern_words(lexicon).union(*map(as_written, phrases))
    return Memo(lambda token: token in words or may_be_in_a_number(token, lexicon))


@lru_cache(maxsize=2**12, typed=True)  # typed, since a hyphen after a token shows only in its type
def _read_run(lexicon: Lexicon, *tokens: str) -> list[Reading]:
    amounts = Amounts(tokens, lexicon)
    readings = [*_amount_readings(amounts), *pattern_readings(amounts)]
    if lexicon.regroups_digits:
        readings += code_readings(amounts)
    if lexicon.number_endings:
        readings += ending_readings(tokens, lexicon)
    return [
        Reading(start, end, meaning, exact=exact, notation=_is_notation(tokens[start:end], meaning))
        for start, end, meaning, exact, _ in readings
    ]


def _amount_readings(amounts: Amounts) -> Iterator[Reading]:
    tokens = amounts.tokens
    for start, found in amounts.by_start.items():
        if start in amounts.inside:
            continue
        for amount in found:
            yield Reading(start, amount.end, amount.value, exact=_is_exact(start, amount, amounts))
            for unit in amounts.signs.units.starting_at(tokens, amount.end):
                yield Reading(unit.start, unit.end, UNIT + unit.label)
            if amounts.lexicon.number_endings and amount.end < len(tokens) and tokens[amount.end].isalpha():
                yield Reading(start, amount.end + 1, with_ending(amount.value, tokens[amount.end]))


def _is_exact(start: int, amount: Amount, amounts: Amounts) -> bool:
    """Whether an amount is one whole numeral, which other words of that value equal: "a hundred", "one hundred"."""
    numeral = amounts.numerals.get(start)
    if not numeral or (numeral.end, numeral.value) != amount:
        return False
    if not amounts.lexicon.parsers:
        return False  # CLDR's words for one value are its genders and cases, which are different words
    # One short word against another (un, une) is a difference of words too.
    return amount.end - start > 1 or len(amount.value) > 2


def _is_notation(tokens: Tokens, meaning: str) -> bool:
    return any(map(has_digits, tokens)) or meaning == UNIT + " ".join(tokens)
