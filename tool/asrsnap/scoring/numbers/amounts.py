"""Amounts and codes: what several numerals make together.

An amount is a numeral with its sign, decimals and scale, or several read out one after another like a year. A code,
such as a phone number, is a string of digits that may be grouped in any way, or read out with "double".
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.numbers.spelled import ORDINAL
from asrsnap.scoring.numbers.values import find_numerals, scale_of, value_of
from asrsnap.scoring.tokens import BeforeHyphen, Phrases, Reading, Tokens, as_written, is_unspaced

PLAIN_AMOUNT = re.compile(r"-?\d{1,20}(\.\d{1,8})?")
_LONGEST_SEQUENCE = 20  # numerals read out one after another, as in a card number
YEAR = "年"
_HIGHEST_POWER = 15
_DOTTED_TIME = re.compile(r"(?P<hour>[01]?\d|2[0-4])\.(?P<minutes>[0-5]\d)")

_MOST_DOTTED_PARTS = 6
_SHORTEST_PHONE_NUMBER = 7  # digits
_SHORTEST_IN_TWO_GROUPS = 4  # digits; "20 5" is two numbers
_PUNCTUATED = re.compile(r"(?=(?:\D?\d){9})\d+(?:(?:\.\d+){2,}|(?:/\d+)+)")  # nine digits, or it may be a date
_IP_ADDRESS = re.compile(r"(?:(?:1?\d?\d|2[0-5]\d)\.){3}(?:1?\d?\d|2[0-5]\d)")


class ReadAmount(NamedTuple):
    end: int
    value: str


def plain(amount: Decimal) -> str:
    """A value with no exponent and no zeros at the end of its decimals."""
    return f"{amount.normalize():f}"


class Signs:
    """The words that go with a language's numbers, made ready for searching."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.minus = Phrases.of(lexicon.minus)
        self.point = Phrases.of(lexicon.point)
        self.dot = Phrases.of({*lexicon.point, lexicon.address_signs["."]})
        self.units = Phrases(
            (as_written(name), unit) for unit, names in lexicon.units.items() for name in [unit, *names]
        )
        self.currencies = Phrases.of(
            name.replace("_", " ") for sign, names in lexicon.currencies.items() for name in [sign, *names]
        )


_signs = cache(Signs)


class Amounts:
    """Every amount that can start at each place of one text."""

    def __init__(self, tokens: Tokens, lexicon: Lexicon) -> None:
        self.tokens, self.lexicon, self.signs = tokens, lexicon, _signs(lexicon)
        self.numerals = find_numerals(tokens, lexicon)
        self.inside = {at for start, numeral in self.numerals.items() for at in range(start + 1, numeral.end)}
        starts = {found.start for words in (self.signs.minus, self.signs.point) for found in words.find(tokens)}
        self.by_start = {
            start: [amount for amount in self._signed(start) if amount.end not in self.inside]
            for start in sorted(starts | self.numerals.keys())
        }

    def is_measured(self, start: int, end: int) -> bool:
        """Whether these tokens have a unit or a currency, and so are no time and no code."""
        if self.signs.units.starting_at(self.tokens, end) or self.signs.currencies.starting_at(self.tokens, end):
            return True
        return start > 0 and self.tokens[start - 1] in self.lexicon.currencies

    def _signed(self, start: int) -> Iterator[ReadAmount]:
        """minus five"""
        yield from self._scaled(start)
        for minus in self.signs.minus.starting_at(self.tokens, start):
            yield from (ReadAmount(end, f"-{value}") for end, value in self._scaled(minus.end))

    def _scaled(self, start: int) -> Iterator[ReadAmount]:
        """1.5 million"""
        for end, value in self._decimal(start):
            yield ReadAmount(end, value)
            power = 0
            while end < len(self.tokens) and power < _HIGHEST_POWER:
                scale = scale_of(self.tokens[end], self.lexicon)
                if not scale or not PLAIN_AMOUNT.fullmatch(value):
                    break
                end, power = end + 1, power + scale
                yield ReadAmount(end, plain(Decimal(value).scaleb(power)))

    def _decimal(self, start: int) -> Iterator[ReadAmount]:
        """three point one four, and point five"""
        wholes = list(self._whole(start))
        yield from wholes
        follows_a_numeral = start - 1 in self.inside or start - 1 in self.numerals
        if start < len(self.tokens) and not follows_a_numeral and not is_unspaced(self.tokens[start]):
            wholes.append(ReadAmount(start, "0"))
        for whole in wholes:
            if whole.value.isdecimal():
                for point in self.signs.point.starting_at(self.tokens, whole.end):
                    yield from (ReadAmount(end, f"{whole.value}.{digits}") for end, digits in self._fraction(point.end))

    def _fraction(self, start: int) -> Iterator[ReadAmount]:
        """The digits after a point, read one by one or as a number."""
        digits = ""
        for end, token in enumerate(self.tokens[start : start + _LONGEST_SEQUENCE], start + 1):
            digit = value_of((token,), self.lexicon)
            if len(digit) != 1:
                break
            digits += digit
            yield ReadAmount(end, digits)
        # In Chinese, 三点五十 is ten to four and never 3.50.
        if start < len(self.tokens) and not is_unspaced(self.tokens[start]):
            yield from (amount for amount in self._whole(start) if amount.value.isdecimal())

    def _whole(self, start: int) -> Iterator[ReadAmount]:
        """A numeral, the other values that it may stand for, and the longer numbers that start with it."""
        if start not in self.numerals:
            return
        end, value, spoken = self.numerals[start]
        yield ReadAmount(end, value)
        may_be_bare_digits = spoken and self.lexicon.dotted_ordinals
        if value.endswith(ORDINAL) and (may_be_bare_digits or self._is_beside_a_month(start, end)):
            yield ReadAmount(end, value.removesuffix(ORDINAL))
        if value.endswith(":00"):
            yield ReadAmount(end, value.removesuffix(":00"))
        if spoken:
            yield from self._sequence(start)
        else:
            yield from self._spaced_thousands(start)
            yield from self._dotted_time(start)

    def _is_beside_a_month(self, start: int, end: int) -> bool:
        neighbours = self.tokens[max(0, start - 1) : start] + self.tokens[end : end + 1]
        return any(token in self.lexicon.months for token in neighbours)

    def _sequence(self, start: int) -> Iterator[ReadAmount]:
        """nineteen ninety nine, zero zero seven, 二零二四"""
        at, digits, is_han = start, "", is_unspaced(self.tokens[start])
        for length in range(1, _LONGEST_SEQUENCE + 1):
            numeral = self.numerals.get(at)
            if not numeral or not numeral.spoken or not (digits + numeral.value).removesuffix("s").isdecimal():
                return
            if is_han and (len(numeral.value) > 1 or self.tokens[at] == "两"):
                return
            digits, at = digits + numeral.value, numeral.end
            # 三四 alone means "three or four", but 九八年 is a year.
            is_a_guess = is_han and length == 2 and "0" not in digits and self.tokens[at : at + 1] != (YEAR,)
            if length > 1 and not is_a_guess:
                yield ReadAmount(at, digits)

    def _spaced_thousands(self, start: int) -> Iterator[ReadAmount]:
        """1 500 000"""
        digits = self.tokens[start]
        if not self.lexicon.decimal_comma or not re.fullmatch(r"-?[1-9]\d{0,2}", digits):
            return
        for end, group in enumerate(self.tokens[start + 1 : start + 6], start + 2):
            if "." in digits or not re.fullmatch(r"\d{3}(,\d+)?", group):
                return
            digits += group.replace(",", ".")
            yield ReadAmount(end, digits)

    def _dotted_time(self, start: int) -> Iterator[ReadAmount]:
        """7.15"""
        time = _DOTTED_TIME.fullmatch(self.tokens[start])
        if time and not self.is_measured(start, start + 1):
            hour = str(int(time["hour"]))
            yield ReadAmount(start + 1, f"{hour}:{time['minutes']}")
            if time["minutes"] == "00":
                yield ReadAmount(start + 1, hour)


class _DigitGroup(NamedTuple):
    """The digits that one numeral, or "double" and a digit, adds to a code."""

    end: int
    digits: str
    spoken: bool
    special: bool = False  # not the numeral's plain value


def code_readings(amounts: Amounts) -> Iterator[Reading]:
    """The digits of each run of numerals that may be one code."""
    groups = _groups(amounts)
    yield from _runs(groups, amounts, shortest=1)
    # Within a phone number, "eight hundred five five five" is 800 555 and not 805 55.
    cut_groups = _cut_after_hundreds(groups, amounts)
    if cut_groups:
        yield from _runs(groups | cut_groups, amounts, shortest=_SHORTEST_PHONE_NUMBER)
    for start in amounts.numerals:
        yield from _dotted_codes(amounts, start, at=start, parts=())


def _dotted_codes(amounts: Amounts, start: int, *, at: int, parts: tuple[str, ...]) -> Iterator[Reading]:
    """A version, a section or an IP address: "three point two point one". With two parts it would be a decimal."""
    for end, value in dict.fromkeys(amounts.by_start.get(at, ())):
        if value.isdecimal():
            if len(parts) >= 2:
                yield Reading(start, end, ".".join([*parts, value]))
            if len(parts) + 1 < _MOST_DOTTED_PARTS:
                for dot in amounts.signs.dot.starting_at(amounts.tokens, end):
                    yield from _dotted_codes(amounts, start, at=dot.end, parts=(*parts, value))


def _groups(amounts: Amounts) -> dict[int, _DigitGroup]:
    groups = {}
    for start, (end, value, spoken) in amounts.numerals.items():
        token = amounts.tokens[start]
        if _PUNCTUATED.fullmatch(token) and not _IP_ADDRESS.fullmatch(token):
            groups[start] = _DigitGroup(end, re.sub(r"\D", "", token), spoken=False, special=True)
        elif value.isdecimal() and (token == value or (spoken and not is_unspaced(token))):
            groups[start] = _DigitGroup(end, value, spoken)
            times = amounts.lexicon.repeaters.get(amounts.tokens[start - 1]) if start else None
            if times and len(value) == 1:
                groups[start - 1] = _DigitGroup(end, value * times, spoken=True, special=True)
    return groups


def _cut_after_hundreds(groups: dict[int, _DigitGroup], amounts: Amounts) -> dict[int, _DigitGroup]:
    """The groups of each numeral that has more after a scale word, when it is cut there."""
    cut_groups = {}
    for start, group in groups.items():
        for cut in range(start + 2, group.end):
            if scale_of(amounts.tokens[cut - 1], amounts.lexicon):
                head = value_of(amounts.tokens[start:cut], amounts.lexicon)
                tail = value_of(amounts.tokens[cut : group.end], amounts.lexicon)
                if head and tail:
                    cut_groups[start] = _DigitGroup(group.end, head + tail, spoken=True, special=True)
    return cut_groups


def _runs(groups: dict[int, _DigitGroup], amounts: Amounts, shortest: int) -> Iterator[Reading]:
    for start in groups:
        run: list[_DigitGroup] = []
        end, digits = start, ""
        while end in groups and len(run) < _LONGEST_SEQUENCE:
            run.append(groups[end])
            end, digits = run[-1].end, digits + run[-1].digits
            if (
                len(digits) >= shortest
                and _is_a_code(run, amounts.tokens[start])
                and not amounts.is_measured(start, end)
            ):
                yield Reading(start, end, digits)


def _is_a_code(run: list[_DigitGroup], first_token: str) -> bool:
    if any(group.special for group in run):
        return True
    if len(run) == 1 or all(group.spoken for group in run):
        return False  # it is an amount already
    if len(run) > 2 or run[0].digits.startswith("0"):
        return True
    may_be_a_range = isinstance(first_token, BeforeHyphen)  # 10-15
    shortest = _SHORTEST_PHONE_NUMBER if may_be_a_range else _SHORTEST_IN_TWO_GROUPS
    return sum(len(group.digits) for group in run) >= shortest
