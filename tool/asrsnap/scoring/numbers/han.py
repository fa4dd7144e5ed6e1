"""The value of a number in Chinese characters, by cn2an for Chinese and kanjize for Japanese."""

from itertools import pairwise

from asrsnap.scoring.tokens import Tokens

_DIGITS = dict(zip("零〇一幺二两三四五六七八九", "0011223456789", strict=True))
_SCALES = frozenset("十廿卅百千万亿億兆")
_MEAN_ONE_ALONE = frozenset("百千万亿億兆")  # the libraries want 一百 for a lone 百


def han_value(tokens: Tokens, language: str) -> str:
    """The number that these characters spell, or "". Digits may stand among them: 3万5000."""
    if len(tokens) == 1 and tokens[0] in _DIGITS:
        return _DIGITS[tokens[0]]
    if _SCALES.isdisjoint(tokens) or not all(token in _SCALES or _is_digit(token) for token in tokens):
        return ""
    # 两三百 is "two or three hundred", which the libraries would read as one number.
    if any(_is_digit(first) and _is_digit(second) and first not in "零〇" for first, second in pairwise(tokens)):
        return ""
    text = "".join(tokens)
    if text in _MEAN_ONE_ALONE:
        text = f"一{text}"
    try:
        return _japanese(text) if language == "ja" else _chinese(text)
    except (ValueError, KeyError, TypeError, OverflowError):
        return ""


def _is_digit(token: str) -> bool:
    return token in _DIGITS or token.isdecimal()


def _japanese(text: str) -> str:
    from kanjize import kanji2number

    return str(kanji2number(text))


def _chinese(text: str) -> str:
    from cn2an import cn2an

    mode = "smart" if any(map(str.isdecimal, text)) else "normal"
    return str(int(cn2an(text.replace("卅", "三十").replace("〇", "零"), mode)))
