"""Every way to read the numbers in a text: amounts, decimals, dates, times, money, units and codes.

A lexicon's `patterns` map a wording to a meaning, as in "half past {h}" = "{h}:30". In a wording, `a|b` is either
word, and an underscore is a space within such a choice. The slots are listed in `_SLOTS`. A meaning may also use
{g}, the hour before {h}, and {money}, the sum of {n} and {c}.
"""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cache, lru_cache
from itertools import chain, groupby, product

from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.numbers.amounts import PLAIN_AMOUNT, YEAR, Amounts, ReadAmount, code_readings, plain
from asrsnap.scoring.numbers.dates import date_readings
from asrsnap.scoring.numbers.values import has_digits, may_be_in_a_number, value_of
from asrsnap.scoring.tokens import Memo, Reading, Tokens, as_written

UNIT = "unit "  # begins the meaning of a unit that follows an amount

_LONGEST_WORD = 40  # letters
_MOST_WORDS_BEFORE = 8  # in the same number

_SLOTS = {
    "{n}": PLAIN_AMOUNT,  # any amount
    "{i}": re.compile(r"\d+"),  # a whole number
    "{j}": re.compile(r"\d+"),  # another
    "{d}": re.compile(r"\d"),  # one digit
    "{h}": re.compile(r"[01]?\d|2[0-4]"),  # an hour
    "{m}": re.compile(r"[0-5]?\d"),  # minutes
    "{mm}": re.compile(r"\d\d"),  # two digits
    "{t}": re.compile(r"\d?\d[:.][0-5]\d"),  # a time in digits
    "{hmm}": re.compile(r"1?\d[0-5]\d"),  # the same with nothing between: 715
    "{c}": re.compile(r"\d?\d"),  # cents
}


def read_quantities(tokens: Tokens, lexicon: Lexicon) -> list[Reading]:
    """The readings of a text's numbers.

    No reading crosses an ordinary word, so each run of other tokens is read alone. The same runs come up often.
    """
    readings, offset = [], 0
    for is_in_quantity, grouped in groupby(tokens, key=_quantity_test(lexicon)):
        run = tuple(grouped)
        if is_in_quantity:
            for start, end, meaning, exact, notation in _read_run(lexicon, *run):
                readings.append(Reading(start + offset, end + offset, meaning, exact, notation))
        offset += len(run)
    return readings


@cache
def _quantity_test(lexicon: Lexicon) -> Callable[[str], bool]:
    """A test of whether a token can be part of a quantity, or bear on one."""
    if lexicon.number_endings:
        return lambda _: True  # where endings cling to numbers, any word may be one
    phrases = [
        *lexicon.joiners,
        *lexicon.scales,
        *lexicon.repeaters,
        *lexicon.minus,
        *lexicon.point,
        *lexicon.months,
        *lexicon.short_months,
        *lexicon.date_words,
        lexicon.address_signs["."],
        *lexicon.units,
        *chain.from_iterable(lexicon.units.values()),
        YEAR,
    ]
    words, is_number = set().union(*_wordings(lexicon), *map(as_written, phrases)), number_test(lexicon)
    return lambda token: token in words or is_number(token)


@lru_cache(maxsize=2**12, typed=True)  # typed, since a hyphen after a token shows only in its type
def _read_run(lexicon: Lexicon, *tokens: str) -> list[Reading]:
    amounts = Amounts(tokens, lexicon)
    readings = [
        *_amount_readings(amounts),
        *_pattern_readings(amounts),
        *code_readings(amounts),
        *date_readings(amounts),
        *_ending_readings(tokens, lexicon),
    ]
    return [one._replace(notation=_is_notation(tokens[one.start : one.end], one.meaning)) for one in readings]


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
                yield Reading(start, amount.end + 1, _with_ending(amount.value, tokens[amount.end]))


def _is_exact(start: int, amount: ReadAmount, amounts: Amounts) -> bool:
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


@cache
def number_test(lexicon: Lexicon) -> Callable[[str], bool]:
    """A quick test of whether a token may be a number or a part of one. Most tokens are neither."""
    return Memo(lambda token: may_be_in_a_number(token, lexicon) or bool(split_ending(token, lexicon))).__getitem__


def split_ending(token: str, lexicon: Lexicon) -> tuple[tuple[str, str], ...]:
    """Each way to cut a token into a number word and an ending, in a language where endings cling."""
    if not lexicon.number_endings or not token.isalpha() or len(token) > _LONGEST_WORD:
        return ()
    return tuple((token[:cut], token[cut:]) for cut in range(1, len(token)) if value_of((token[:cut],), lexicon))


def _with_ending(value: str, ending: str) -> str:
    """The meaning of a number and the ending or word after it."""
    return f"{value}+{ending}"


def _ending_readings(tokens: Tokens, lexicon: Lexicon) -> Iterator[Reading]:
    """The readings of the numbers whose last word has an ending."""
    for last, token in enumerate(tokens):
        for word, ending in split_ending(token, lexicon):
            for start in range(last, max(-1, last - _MOST_WORDS_BEFORE - 1), -1):
                if start < last and not may_be_in_a_number(tokens[start], lexicon):
                    break
                value = value_of((*tokens[start:last], word), lexicon)
                if value:
                    yield Reading(start, last + 1, _with_ending(value, ending))


def _pattern_readings(amounts: Amounts) -> Iterator[Reading]:
    """The reading of each stretch of a text that fits one of its language's wordings."""
    wordings, numerals = _wordings(amounts.lexicon), amounts.numerals

    def follow(start: int, at: int, wording: Tokens, slots: dict[str, str]) -> Iterator[Reading]:
        """The tokens from `start` up to `at` fit this beginning of a wording, with these values in its slots."""
        if wordings[wording] and at not in amounts.inside:
            # With no word to hold them together, only spoken numbers join up: "3 25" is not 3.25.
            has_a_word = any(part not in _SLOTS for part in wording)
            if has_a_word or all(numerals[place].spoken for place in range(start, at) if place in numerals):
                yield from (Reading(start, at, _fill(meaning, slots)) for meaning in wordings[wording])
        if at < len(amounts.tokens) and (*wording, amounts.tokens[at]) in wordings:
            yield from follow(start, at + 1, (*wording, amounts.tokens[at]), slots)
        for (end, value), slot in product(amounts.by_start.get(at, ()), _SLOTS):
            if (*wording, slot) in wordings and _SLOTS[slot].fullmatch(value):
                yield from follow(start, end, (*wording, slot), slots | {slot.strip("{}"): value})

    for start in range(len(amounts.tokens)):
        if start not in amounts.inside:
            yield from follow(start, start, (), {})


@cache
def _wordings(lexicon: Lexicon) -> dict[Tokens, list[str]]:
    """The meanings of each wording. Each beginning of one is there too, with none."""
    wordings: dict[Tokens, list[str]] = {}
    for pattern, meaning in ({"{n} %": "{n} %"} | dict(lexicon.patterns) | _prices(lexicon)).items():
        for choice in product(*(part.split("|") for part in pattern.split())):
            wording = as_written(" ".join(choice).replace("_", " "))
            for length in range(len(wording) + 1):
                wordings.setdefault(wording[:length], [])
            wordings[wording].append(meaning)
    return wordings


def _prices(lexicon: Lexicon) -> dict[str, str]:
    """The wordings of "$5", "five dollars", "five dollars and fifty cents" and "fifty cents"."""
    wordings = {}
    cents, joiner = "|".join(lexicon.cents), "|".join(lexicon.joiners)
    changes = ["{c}", f"{{c}} {cents}", f"{joiner} {{c}} {cents}", f"{joiner} {{c}}"] if cents else []
    for sign, names in lexicon.currencies.items():
        name = "|".join([sign, *names])
        for wording in [f"{sign} {{n}}", f"{{n}} {name}", *(f"{{n}} {name} {change}" for change in changes)]:
            wordings[wording] = f"{{money}} {sign}"
    if cents:
        first_currency = next(iter(lexicon.currencies))
        wordings[f"{{c}} {cents}"] = f"{{money}} {first_currency}"
    return wordings


def _fill(meaning: str, slots: dict[str, str]) -> str:
    values = dict(slots)
    if "h" in slots:
        hour = int(slots["h"])
        values |= {"h": str(hour), "g": str(hour - 1 or 12)}
    if "m" in slots:
        values["m"] = slots["m"].zfill(2)
    if "t" in slots:
        values["t"] = slots["t"].replace(".", ":")
    if "hmm" in slots:
        values["hmm"] = f"{slots['hmm'][:-2]}:{slots['hmm'][-2:]}"
    if "money" in meaning:
        amount, cents = Decimal(slots.get("n", 0)), Decimal(slots.get("c", 0))
        values["money"] = plain(amount + (cents / 100).copy_sign(amount))
    return meaning.format_map(values)
