"""Dates, in words or in digits: "the 15th of March 2024", "March 15, 2024", "3/15/2024" and "2024-03-15".

3/4/2024 is a day in March to some readers, and a day in April to others. So it equals a date in words only if that
has its parts in the same order, and it never equals 4/3/2024.
"""

import re
from collections.abc import Iterator

from asrsnap.scoring.numbers.amounts import Amounts
from asrsnap.scoring.numbers.spelled import ORDINAL
from asrsnap.scoring.tokens import BeforeHyphen, Reading, Tokens

DATE = "date "  # begins the meaning of a date
_MONTH_FIRST, _DAY_FIRST = " month first", " day first"  # end it, where the order is part of the meaning
_MONTHS = 12
_DAY = re.compile(rf"(?:0?[1-9]|[12]\d|3[01]){ORDINAL}?")
_YEAR = re.compile(r"[12]\d{3}")
_YEAR_LAST = re.compile(r"(?P<one>\d\d?)(?P<sign>[./-])(?P<other>\d\d?)(?P=sign)(?P<year>[12]\d{3})")
# With dots or hyphens, a short year or none is more likely a version, a decimal or a range.
_SHORT_YEAR = re.compile(r"(?P<one>\d\d?)/(?P<other>\d\d?)(?:/(?P<year>\d\d))?")
_YEAR_FIRST = re.compile(r"(?P<year>[12]\d{3})(?P<sign>[./-])(?P<month>\d\d?)(?P=sign)(?P<day>\d\d?)")


def date_readings(amounts: Amounts) -> Iterator[Reading]:
    """The readings of each date in a text, with its year and without."""
    for start in range(len(amounts.tokens)):
        if start not in amounts.inside:
            yield from _in_digits(amounts.tokens, start)
            yield from _in_words(amounts, start)


def _meaning(*, year: str, month: int, day: int, order: str = "") -> str:
    return f"{DATE}{year}-{month}-{day}{order}"


def _in_digits(tokens: Tokens, start: int) -> Iterator[Reading]:
    has_hyphens = [isinstance(token, BeforeHyphen) for token in tokens[start : start + 3]] == [True, True, False]
    end = start + (3 if has_hyphens else 1)
    written = "-".join(tokens[start:end])
    if date := _YEAR_FIRST.fullmatch(written):
        yield Reading(start, end, _meaning(year=date["year"], month=int(date["month"]), day=int(date["day"])))
    elif date := _YEAR_LAST.fullmatch(written) or _SHORT_YEAR.fullmatch(written):
        one, other = int(date["one"]), int(date["other"])
        year = date["year"] or ""
        if len(year) == 2:
            year = f"20{year}"
        is_ambiguous = one != other and max(one, other) <= _MONTHS
        for month, day, order in [(one, other, _MONTH_FIRST), (other, one, _DAY_FIRST)]:
            if month <= _MONTHS:
                yield Reading(
                    start, end, _meaning(year=year, month=month, day=day, order=order if is_ambiguous else "")
                )


def _in_words(amounts: Amounts, start: int) -> Iterator[Reading]:
    for after_date, month, day, order in _days_and_months(amounts, start):
        years = amounts.by_start.get(_past_date_word(amounts, after_date), ())
        for end, year in [(after_date, ""), *(year for year in years if _YEAR.fullmatch(year.value))]:
            yield Reading(start, end, _meaning(year=year, month=month, day=day))
            yield Reading(start, end, _meaning(year=year, month=month, day=day, order=order))


def _days_and_months(amounts: Amounts, start: int) -> Iterator[tuple[int, int, int, str]]:
    """For "the 5th of May" or "May 5" from here on: its end, its month, its day and their order."""
    for after_day, day in _days(amounts, _past_date_word(amounts, start)):
        at = _past_date_word(amounts, after_day)
        if month := _month(amounts, at):
            yield at + 1, month, day, _DAY_FIRST
    if month := _month(amounts, start):
        for end, day in _days(amounts, _past_date_word(amounts, start + 1)):
            yield end, month, day, _MONTH_FIRST


def _past_date_word(amounts: Amounts, at: int) -> int:
    return at + 1 if at < len(amounts.tokens) and amounts.tokens[at] in amounts.lexicon.date_words else at


def _days(amounts: Amounts, at: int) -> set[tuple[int, int]]:
    """The end and the number of each day of a month that starts here."""
    found = amounts.by_start.get(at, ())
    return {(end, int(value.removesuffix(ORDINAL))) for end, value in found if _DAY.fullmatch(value)}


def _month(amounts: Amounts, at: int) -> int:
    """The number of the month that is named here, or 0."""
    word, lexicon = "".join(amounts.tokens[at : at + 1]), amounts.lexicon
    if word not in lexicon.months and word not in lexicon.short_months:
        return 0
    return next(number for number, name in enumerate(lexicon.months, 1) if name.startswith(word))
