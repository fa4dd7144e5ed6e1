"""The value of a few tokens, as plain digits: "twenty five", "1,500" and 二十 are "25", "1500" and "20"."""

import re
from functools import lru_cache

from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.numbers.han import han_value
from asrsnap.scoring.numbers.spelled import ORDINAL, spelled_numbers
from asrsnap.scoring.tokens import Tokens

_WRITTEN = re.compile(r"(?P<sign>-?)(?P<digits>[\d.,:/]*\d)(?P<suffix>\D*)")
_CONVERTED = re.compile(r"(?P<digits>\d+)(?P<suffix>[^\d ]*)")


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
        value = han_value(tokens, parser) if parser in ("zh", "ja") else _parsed_value(tokens, parser, lexicon)
        if value:
            return value
    spelled = spelled_numbers(lexicon)
    return spelled.value(tokens) if spelled else ""


@lru_cache(maxsize=2**17)
def value_of_word(token: str, lexicon: Lexicon) -> str:
    """The value of one token. Its cache is apart, so that a corpus's whole vocabulary stays in it."""
    return value_of((token,), lexicon)


@lru_cache(maxsize=2**17)
def may_be_in_a_number(token: str, lexicon: Lexicon) -> bool:
    """Whether a token is a number, or a part that is none alone, such as Indonesian "belas"."""
    if value_of_word(token, lexicon):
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
