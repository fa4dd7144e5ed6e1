"""Codes and phone numbers: strings of digits that may be grouped in any way, or read out with "double"."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from asrsnap.scoring.numbers.amounts import LONGEST_SEQUENCE, Amounts
from asrsnap.scoring.numbers.values import scale_of, value_of
from asrsnap.scoring.readings import Reading
from asrsnap.scoring.tokens import BeforeHyphen, is_unspaced

_SHORTEST_PHONE_NUMBER = 7  # digits
_SHORTEST_IN_TWO_GROUPS = 4  # digits; "20 5" is two numbers
_PUNCTUATED = re.compile(r"(?=(?:\D?\d){9})\d+(?:(?:\.\d+){2,}|(?:/\d+)+)")  # nine digits, or it may be a date
_IP_ADDRESS = re.compile(r"(?:(?:1?\d?\d|2[0-5]\d)\.){3}(?:1?\d?\d|2[0-5]\d)")


class _Group(NamedTuple):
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


def _groups(amounts: Amounts) -> dict[int, _Group]:
    groups = {}
    for start, (end, value, spoken) in amounts.numerals.items():
        token = amounts.tokens[start]
        if _PUNCTUATED.fullmatch(token) and not _IP_ADDRESS.fullmatch(token):
            groups[start] = _Group(end, re.sub(r"\D", "", token), spoken=False, special=True)
        elif value.isdecimal() and (token == value or (spoken and not is_unspaced(token))):
            groups[start] = _Group(end, value, spoken)
            times = amounts.lexicon.repeaters.get(amounts.tokens[start - 1]) if start else None
            if times and len(value) == 1:
                groups[start - 1] = _Group(end, value * times, spoken=True, special=True)
    return groups


def _cut_after_hundreds(groups: dict[int, _Group], amounts: Amounts) -> dict[int, _Group]:
    """The groups of each numeral that has more after a scale word, when it is cut there."""
    cut_groups = {}
    for start, group in groups.items():
        for cut in range(start + 2, group.end):
            if scale_of(amounts.tokens[cut - 1], amounts.lexicon):
                head = value_of(amounts.tokens[start:cut], amounts.lexicon)
                tail = value_of(amounts.tokens[cut : group.end], amounts.lexicon)
                if head and tail:
                    cut_groups[start] = _Group(group.end, head + tail, spoken=True, special=True)
    return cut_groups


def _runs(groups: dict[int, _Group], amounts: Amounts, shortest: int) -> Iterator[Reading]:
    for start in groups:
        run: list[_Group] = []
        end, digits = start, ""
        while end in groups and len(run) < LONGEST_SEQUENCE:
            run.append(groups[end])
            end, digits = run[-1].end, digits + run[-1].digits
            if (
                len(digits) >= shortest
                and _is_a_code(run, amounts.tokens[start])
                and not amounts.is_measured(start, end)
            ):
                yield Reading(start, end, digits)


def _is_a_code(run: list[_Group], first_token: str) -> bool:
    if any(group.special for group in run):
        return True
    if len(run) == 1 or all(group.spoken for group in run):
        return False  # it is an amount already
    if len(run) > 2 or run[0].digits.startswith("0"):
        return True
    may_be_a_range = isinstance(first_token, BeforeHyphen)  # 10-15
    shortest = _SHORTEST_PHONE_NUMBER if may_be_a_range else _SHORTEST_IN_TWO_GROUPS
    return sum(len(group.digits) for group in run) >= shortest
