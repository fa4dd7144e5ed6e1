"""Every way to read the numbers in a text: amounts, decimals, years, times, money and units.

Number converters damage ordinary words, so nothing is converted. A stretch of tokens only gets a set of possible
meanings, which matter when the other text has a stretch with the same meaning in the same place.

A lexicon's patterns map a wording to a meaning. `a|b` is either word, and the slots are {n} any amount, {i} and
{j} whole numbers, {h} an hour, {m} minutes, {mm} two digits, {t} a time in digits and {c} cents. An
underscore is a space within a choice. A meaning may use {g}, the hour before {h}.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from itertools import product
from typing import NamedTuple

from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.numerals import ORDINAL, find_numerals, value_of
from asrsnap.scoring.tokens import Tokens, as_written, is_unspaced

_LONGEST_SEQUENCE = 20  # numerals read out one after another, as in a card number
_AMOUNT = re.compile(r"-?\d{1,20}(\.\d{1,8})?")
_SLOTS = {
    "{n}": _AMOUNT,
    "{i}": re.compile(r"\d+"),
    "{j}": re.compile(r"\d+"),
    "{h}": re.compile(r"[01]?\d|2[0-4]"),
    "{m}": re.compile(r"[0-5]?\d"),
    "{mm}": re.compile(r"\d\d"),
    "{t}": re.compile(r"\d?\d[:.][0-5]\d"),
    "{c}": re.compile(r"\d?\d"),
}


class Reading(NamedTuple):
    start: int
    end: int
    meaning: str
    exact: bool  # the only way to read these tokens, so it may be matched with other words, not just with digits


def read_quantities(tokens: Tokens, lexicon: Lexicon) -> list[Reading]:
    return list(_Reader(tokens, lexicon).readings())


@cache
def _patterns(lexicon: Lexicon) -> list[tuple[Tokens, str]]:
    wordings = {"{n} %": "{n} %", **lexicon.patterns}
    cents = "|".join(lexicon.cents)
    for sign, names in lexicon.currencies.items():
        name = "|".join([sign, *names])
        wordings |= {f"{sign} {{n}}": f"{{money}} {sign}", f"{{n}} {name}": f"{{money}} {sign}"}
        if cents:
            joiner = "|".join(lexicon.joiners)
            for change in ("{c}", f"{{c}} {cents}", f"{joiner} {{c}} {cents}", f"{joiner} {{c}}"):
                wordings[f"{{n}} {name} {change}"] = f"{{money}} {sign}"
    if cents:
        wordings[f"{{c}} {cents}"] = f"{{money}} {next(iter(lexicon.currencies))}"
    return [
        (tuple(token for word in choice for token in as_written(word.replace("_", " "))), meaning)
        for wording, meaning in wordings.items()
        for choice in product(*(part.split("|") for part in wording.split()))
    ]


@cache
def _units(lexicon: Lexicon) -> dict[Tokens, list[str]]:
    units: dict[Tokens, list[str]] = {}
    for unit, names in lexicon.units.items():
        for name in [unit, *names]:
            units.setdefault(as_written(name), []).append(unit)
    return units


class _Reader:
    def __init__(self, tokens: Tokens, lexicon: Lexicon) -> None:
        self.tokens, self.lexicon = tokens, lexicon
        self.numerals = find_numerals(tokens, lexicon)
        self.inside = {at for start, numeral in self.numerals.items() for at in range(start + 1, numeral.end)}
        self.amounts = [
            [(end, value) for end, value in self._signed(at) if end not in self.inside] for at in range(len(tokens) + 1)
        ]

    def readings(self) -> Iterator[Reading]:
        present = {*self.tokens, *_SLOTS}
        patterns = [pattern for pattern in _patterns(self.lexicon) if present.issuperset(pattern[0])]
        for start in range(len(self.tokens)):
            if start in self.inside:
                continue
            numeral = self.numerals.get(start)
            for end, value in self.amounts[start]:
                # One word against another (un, une) is a difference of words, not of notation.
                exact = numeral is not None and numeral[:2] == (end, value) and (end - start > 1 or len(value) > 2)
                yield Reading(start, end, value, exact)
                yield from self._units_at(end)
            for parts, meaning in patterns:
                for end, slots in self._match(parts, start, {}):
                    # With no word to hold them together, only spoken numbers join up: "3 25" is not 3.25.
                    if len(slots) < len(parts) or all(self._spoken(at) for at in range(start, end)):
                        yield Reading(start, end, _fill(meaning, slots), exact=False)

    def _spoken(self, at: int) -> bool:
        return at not in self.numerals or self.numerals[at].spoken

    def _units_at(self, start: int) -> Iterator[Reading]:
        for end in range(start + 1, min(start + 7, len(self.tokens)) + 1):
            for unit in _units(self.lexicon).get(self.tokens[start:end], ()):
                yield Reading(start, end, f"unit {unit}", exact=False)

    def _match(self, parts: Tokens, at: int, slots: dict[str, str]) -> Iterator[tuple[int, dict[str, str]]]:
        if not parts:
            if at not in self.inside:
                yield at, slots
        elif parts[0] in _SLOTS:
            for end, value in self.amounts[at]:
                if _SLOTS[parts[0]].fullmatch(value):
                    yield from self._match(parts[1:], end, slots | {parts[0][1:-1]: value})
        elif self.tokens[at : at + 1] == parts[:1]:
            yield from self._match(parts[1:], at + 1, slots)

    def _after(self, phrases: list[Tokens], at: int) -> Iterator[int]:
        return (at + len(phrase) for phrase in phrases if self.tokens[at : at + len(phrase)] == phrase)

    def _signed(self, at: int) -> Iterator[tuple[int, str]]:
        yield from self._scaled(at)
        for start in self._after([as_written(word) for word in self.lexicon.minus], at):
            yield from ((end, f"-{value}") for end, value in self._scaled(start))

    def _scaled(self, at: int) -> Iterator[tuple[int, str]]:
        """1.5 million"""
        for end, value in self._decimal(at):
            yield end, value
            power = 0
            while _AMOUNT.fullmatch(value) and power < 15 and (scale := self._scale_at(end)):
                end, power = end + 1, power + scale
                yield end, _plain(Decimal(value).scaleb(power))

    def _scale_at(self, at: int) -> int:
        return self.lexicon.scales.get(self.tokens[at], 0) if at < len(self.tokens) else 0

    def _decimal(self, at: int) -> Iterator[tuple[int, str]]:
        wholes = list(self._whole(at))
        yield from wholes
        bare = [(at, "0")] if at - 1 not in self.inside and at - 1 not in self.numerals else []
        for point, whole in [*wholes, *bare]:
            for start in self._after([as_written(word) for word in self.lexicon.point], point):
                if whole.isdecimal() and not (point == at and is_unspaced(self.tokens[at])):
                    yield from ((end, f"{whole}.{digits}") for end, digits in self._fraction(start))

    def _fraction(self, at: int) -> Iterator[tuple[int, str]]:
        digits = ""
        for end, token in enumerate(self.tokens[at : at + _LONGEST_SEQUENCE], at + 1):
            digit = value_of((token,), self.lexicon)
            if len(digit) != 1:
                break
            digits += digit
            yield end, digits
        # In Chinese, 三点五十 is ten to four and never 3.50.
        if at < len(self.tokens) and not is_unspaced(self.tokens[at]):
            yield from ((end, value) for end, value in self._whole(at) if value.isdecimal())

    def _whole(self, at: int) -> Iterator[tuple[int, str]]:
        if not (numeral := self.numerals.get(at)):
            return
        end, value, spoken = numeral
        yield end, value
        beside = {*self.tokens[max(0, at - 1) : at], *self.tokens[end : end + 1]}
        if value.endswith(ORDINAL) and (self.lexicon.dotted_ordinals or not beside.isdisjoint(self.lexicon.months)):
            yield end, value.removesuffix(ORDINAL)
        if value.endswith(":00"):
            yield end, value.removesuffix(":00")
        yield from self._sequence(at) if spoken else self._grouped(at)

    def _sequence(self, at: int) -> Iterator[tuple[int, str]]:
        """nineteen ninety nine, zero zero seven, 二零二四"""
        start, digits, han = at, "", is_unspaced(self.tokens[at])
        for count in range(_LONGEST_SEQUENCE):
            numeral = self.numerals.get(at)
            if not numeral or not numeral.spoken or not re.fullmatch(r"\d+s?", digits + numeral.value):
                return
            if han and (len(numeral.value) > 1 or self.tokens[at] == "两"):
                return
            digits, at = digits + numeral.value, numeral.end
            # 三四 alone means "three or four", but 九八年 is a year.
            roughly = han and count == 1 and "0" not in digits and self.tokens[at : at + 1] != ("年",)
            if at > self.numerals[start].end and not roughly:
                yield at, digits

    def _grouped(self, at: int) -> Iterator[tuple[int, str]]:
        """1 500 000"""
        digits = self.tokens[at]
        if self.lexicon.decimal_comma and re.fullmatch(r"-?[1-9]\d{0,2}", digits):
            for end, group in enumerate(self.tokens[at + 1 : at + 6], at + 2):
                if "." in digits or not re.fullmatch(r"\d{3}(,\d+)?", group):
                    return
                digits += group.replace(",", ".")
                yield end, digits


def _plain(amount: Decimal) -> str:
    return f"{amount.normalize():f}"


def _fill(meaning: str, slots: dict[str, str]) -> str:
    values = dict(slots)
    if "h" in slots:
        values |= {"h": str(int(slots["h"])), "g": str(int(slots["h"]) - 1 or 12)}
    if "m" in slots:
        values["m"] = slots["m"].zfill(2)
    if "t" in slots:
        values["t"] = slots["t"].replace(".", ":")
    if "money" in meaning:
        amount = Decimal(slots.get("n", 0))
        values["money"] = _plain(amount + (Decimal(slots.get("c", 0)) / 100).copy_sign(amount))
    return meaning.format_map(values)
