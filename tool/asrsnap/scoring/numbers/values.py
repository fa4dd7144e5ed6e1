"""Numerals and their values, as plain digits: "twenty five", "1,500" and 二十 are "25", "1500" and "20".

A numeral is one number, in digits or in words: "twenty five" is one, and "ten thirty" is two.
"""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.numbers.spelled import ORDINAL, spelled_numbers
from asrsnap.scoring.tokens import WORDS_REMEMBERED, Tokens, is_unspaced

_LONGEST_NUMERAL = 24  # tokens in one numeral
_LONGEST_IN_LETTERS = 60  # in Thai and its like, where each letter is a token

_WRITTEN = re.compile(r"(?P<sign>-?)(?P<digits>[\d.,:/]*\d)(?P<suffix>\D*)")
_CONVERTED = re.compile(r"(?P<digits>\d+)(?P<suffix>[^\d ]*)")

_HAN_DIGITS = dict(zip("零〇一幺二两三四五六七八九", "0011223456789", strict=True))
_HAN_SCALES = frozenset("十廿卅百千万亿億兆")
_MEAN_ONE_ALONE = frozenset("百千万亿億兆")  # the libraries want 一百 for a lone 百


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
    limit = min(len(tokens), start + (_LONGEST_IN_LETTERS if is_in_letters else _LONGEST_NUMERAL))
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


def has_digits(token: str) -> bool:
    return _WRITTEN.match(token) is not None


@lru_cache(maxsize=2**14)
def value_of(tokens: Tokens, lexicon: Lexicon) -> str:
    """The number that these tokens spell, or "" if they spell none. An ordinal ends in `ORDINAL`, a decade in "s"."""
    if len(tokens) == 1:
        if tokens[0] in lexicon.values:
            return lexicon.values[tokens[0]]
        written = _WRITTEN.fullmatch(tokens[0])
        if written:
            return _written_value(written, lexicon)
    for parser in lexicon.parsers:
        value = _han_value(tokens, parser) if parser in ("zh", "ja") else _parsed_value(tokens, parser, lexicon)
        if value:
            return value
    spelled = spelled_numbers(lexicon)
    return spelled.value(tokens) if spelled else ""


@lru_cache(WORDS_REMEMBERED)
def may_be_in_a_number(token: str, lexicon: Lexicon) -> bool:
    """Whether a token is a number, or a part that is none alone, such as Indonesian "belas"."""
    if value_of((token,), lexicon):
        return True
    spelled = spelled_numbers(lexicon)
    return spelled is not None and spelled.is_part(token)


def scale_of(token: str, lexicon: Lexicon) -> int:
    """The power of ten by which a word such as "million" multiplies, or 0."""
    spelled = spelled_numbers(lexicon)
    return spelled.power(token) if spelled else lexicon.scales.get(token, 0)


def _written_value(written: re.Match[str], lexicon: Lexicon) -> str:
    digits = written["digits"]
    group, point = (".", ",") if lexicon.decimal_comma else (",", ".")
    if re.fullmatch(rf"[1-9]\d{{0,2}}(\{group}\d{{2,3}})*\{group}\d{{3}}(\{point}\d+)?", digits):
        digits = digits.replace(group, "")
    digits = digits.replace(point, ".")
    if re.match(r"0\d:", digits):
        digits = digits[1:]
    if digits.startswith("."):
        digits = f"0{digits}"
    if written["suffix"] in ("s", "'s"):
        return f"{written['sign']}{digits}s"
    return written["sign"] + digits + (ORDINAL if written["suffix"] else "")


def _parsed_value(tokens: Tokens, language: str, lexicon: Lexicon) -> str:
    """The value by text2num, which must take all the words as one number."""
    from text_to_num import alpha2digit

    if any(map(has_digits, tokens)) or _has_stray_joiner(tokens, lexicon):
        return ""
    text = " ".join(lexicon.aliases.get(token, token) for token in tokens)
    converted = _CONVERTED.fullmatch(alpha2digit(text, language, 0))
    if not converted:
        return ""
    is_read_digit_by_digit = converted["digits"].startswith("0") and len(tokens) > 1
    is_fraction = converted["suffix"].endswith("s")  # "thirds"
    if is_read_digit_by_digit or is_fraction:
        return ""
    return converted["digits"] + (ORDINAL if converted["suffix"] else "")


def _has_stray_joiner(tokens: Tokens, lexicon: Lexicon) -> bool:
    """A joiner belongs between number words. One that has an alias, as "a" does, belongs first and before a scale."""
    if tokens[-1] in lexicon.joiners:
        return True
    if tokens[0] in lexicon.joiners and not (tokens[0] in lexicon.aliases and tokens[1] in lexicon.scales):
        return True
    return any(token in lexicon.joiners and token in lexicon.aliases for token in tokens[1:])


def _han_value(tokens: Tokens, language: str) -> str:
    """The number that these characters spell, or "". Digits may stand among them: 3万5000."""
    if len(tokens) == 1 and tokens[0] in _HAN_DIGITS:
        return _HAN_DIGITS[tokens[0]]
    if _HAN_SCALES.isdisjoint(tokens) or not all(token in _HAN_SCALES or _is_han_digit(token) for token in tokens):
        return ""
    # 两三百 is "two or three hundred", which the libraries would read as one number.
    if any(
        _is_han_digit(first) and _is_han_digit(second) and first not in "零〇" for first, second in pairwise(tokens)
    ):
        return ""
    text = "".join(tokens)
    if text in _MEAN_ONE_ALONE:
        text = f"一{text}"
    try:
        return _japanese(text) if language == "ja" else _chinese(text)
    except (ValueError, KeyError, TypeError, OverflowError):
        return ""


def _is_han_digit(token: str) -> bool:
    return token in _HAN_DIGITS or token.isdecimal()


def _japanese(text: str) -> str:
    from kanjize import kanji2number

    return str(kanji2number(text))


def _chinese(text: str) -> str:
    from cn2an import cn2an

    mode = "smart" if any(map(str.isdecimal, text)) else "normal"
    return str(int(cn2an(text.replace("卅", "三十").replace("〇", "零"), mode)))
