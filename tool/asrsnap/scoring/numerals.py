"""Finding single numbers among tokens. "twenty five" is one numeral; "ten thirty" is two."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from text_to_num import alpha2digit

from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.tokens import Tokens

ORDINAL = "#"  # ends the value of an ordinal: "21#"
_LONGEST = 24  # tokens in one numeral
_HAN_DIGITS = dict(zip("零〇一幺二两三四五六七八九", "0011223456789", strict=True))
_HAN_SCALES = frozenset("十廿卅百千万亿億兆")
_WRITTEN = re.compile(r"(-?)([\d.,:/]*\d)(\D*)")
_CONVERTED = re.compile(r"(\d+)([^\d ]*)")


class Numeral(NamedTuple):
    end: int
    value: str
    spoken: bool  # in words, not digits


def find_numerals(tokens: Tokens, lexicon: Lexicon) -> dict[int, Numeral]:
    """Numerals by their first token, each as long as it can be."""
    found, at = {}, 0
    while at < len(tokens):
        candidates = list(_starting_at(at, tokens, lexicon))
        # In "one hundred and two hundred", stopping after "two" would strand a "hundred".
        whole = (one for one in candidates if one.end == len(tokens) or tokens[one.end] not in lexicon.scales)
        if candidates:
            found[at] = next(whole, candidates[0])
        at = found[at].end if candidates else at + 1
    return found


def _starting_at(at: int, tokens: Tokens, lexicon: Lexicon) -> Iterator[Numeral]:
    end = at
    while end < min(len(tokens), at + _LONGEST) and (
        is_numeric(tokens[end], lexicon) or tokens[end] in lexicon.joiners
    ):
        end += 1
    for stop in range(end, at, -1):
        if value := value_of(tokens[at:stop], lexicon):
            yield Numeral(stop, value, not any(map(has_digits, tokens[at:stop])))


def has_digits(token: str) -> bool:
    return _WRITTEN.match(token) is not None


@lru_cache(maxsize=2**17)
def is_numeric(token: str, lexicon: Lexicon) -> bool:
    return bool(value_of((token,), lexicon))


def value_of(tokens: Tokens, lexicon: Lexicon) -> str:
    """The number that these tokens spell, in plain digits, or "" if they spell none."""
    if len(tokens) == 1:
        if tokens[0] in lexicon.values:
            return lexicon.values[tokens[0]]
        if written := _WRITTEN.fullmatch(tokens[0]):
            return _from_digits(written[1], written[2], written[3], lexicon)
    for parser in lexicon.parsers:
        if value := _from_han(tokens, parser) if parser in ("zh", "ja") else _from_words(tokens, parser, lexicon):
            return value
    return ""


def _from_digits(sign: str, digits: str, suffix: str, lexicon: Lexicon) -> str:
    group, point = (".", ",") if lexicon.decimal_comma else (",", ".")
    if re.fullmatch(rf"[1-9]\d{{0,2}}(\{group}\d{{2,3}})*\{group}\d{{3}}(\{point}\d+)?", digits):
        digits = digits.replace(group, "")
    digits = re.sub(r"^\.", "0.", re.sub(r"^0(?=\d:)", "", digits.replace(point, ".")))
    return sign + digits + ("s" if suffix in ("s", "'s") else ORDINAL if suffix else "")


def _from_words(tokens: Tokens, language: str, lexicon: Lexicon) -> str:
    if tokens[-1] in lexicon.joiners or any(map(has_digits, tokens)):
        return ""
    if tokens[0] in lexicon.joiners and not (tokens[0] in lexicon.aliases and tokens[1] in lexicon.scales):
        return ""
    if any(token in lexicon.joiners and token in lexicon.aliases for token in tokens[1:]):
        return ""
    converted = _CONVERTED.fullmatch(alpha2digit(" ".join(lexicon.aliases.get(t, t) for t in tokens), language, 0))
    if not converted or (converted[1].startswith("0") and len(tokens) > 1) or converted[2].endswith("s"):
        return ""
    return converted[1] + (ORDINAL if converted[2] else "")


def _from_han(tokens: Tokens, language: str) -> str:
    if len(tokens) == 1 and tokens[0] in _HAN_DIGITS:
        return _HAN_DIGITS[tokens[0]]
    scaled = [token in _HAN_SCALES for token in tokens]
    plain = [token in _HAN_DIGITS or token.isdecimal() for token in tokens]
    if not any(scaled) or sum(scaled) + sum(plain) < len(tokens):
        return ""
    # 两三百 is "two or three hundred", which the libraries would read as one number.
    if any(plain[at] and plain[at + 1] and tokens[at] not in "零〇" for at in range(len(tokens) - 1)):
        return ""
    text = re.sub("^(?=[百千万亿億兆]$)", "一", "".join(tokens))
    try:
        if language == "ja":
            from kanjize import kanji2number

            return str(kanji2number(text))
        from cn2an import cn2an

        text = text.replace("卅", "三十").replace("〇", "零")
        return str(int(cn2an(text, "smart" if any(map(has_digits, tokens)) else "normal")))
    except (ValueError, KeyError, TypeError, OverflowError):
        return ""
