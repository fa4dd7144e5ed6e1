"""From text to tokens: fold away what is only form, then cut into words, characters, numbers and signs."""

import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import regex

Tokens = tuple[str, ...]

_UNSPACED = r"[[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]&&[\p{L}\p{Nl}]]"
_LETTER = rf"[\p{{L}}--{_UNSPACED}]"
_WORD = rf"{_LETTER}[{_LETTER}\p{{M}}]*"
_SIGN = r"[[\p{Sc}\p{Sm}\p{So}\p{No}\p{Nl}%‰&@#§]--[<>|~]]"
_IS_UNSPACED = regex.compile(_UNSPACED, regex.V1)
_AS_WRITTEN = regex.compile(rf"{_UNSPACED}\p{{M}}*|[\S--{_UNSPACED}]+", regex.V1)

# NFKC would turn 10² into 102 and ½ into three tokens, so those signs are passed over.
_COMPATIBLE = regex.compile(r"[^\p{No}™]+")
_LOOKALIKES = str.maketrans("’‘ʼ´′−–‐‑٫٬٪\u200b", "'''''----.,% ")
_LIST_COMMA = regex.compile(r"，(?!\d{3}(?!\d))")
# Invisible characters, Arabic's stretching stroke, and the vowel points that Arabic and Hebrew usually leave out.
_OPTIONAL = regex.compile(r"[\p{Cf}\p{Variation_Selector}\u0640\u064b-\u0652\u0670\u0591-\u05bd\u05c1\u05c2]")
_FOREIGN_DIGIT = regex.compile(r"[\d--[0-9]]", regex.V1)
_INITIALS = regex.compile(r"(?<![\w'.])(?:[a-z]\.)+[a-z](?![\w'])")
_SIGNED_MONEY = regex.compile(r"(?<![\w-])-(\p{Sc})(?=\d)")
_HAN = regex.compile(r"\p{Han}")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")


def fold(text: str, letters: dict[int, str]) -> str:
    """One spelling for case, width, Unicode form and digits. `letters` are the language's own replacements."""
    if not text.isascii():
        text = _LIST_COMMA.sub("、", text).translate(_LOOKALIKES)
        text = _COMPATIBLE.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text).translate(_LOOKALIKES)
        text = unicodedata.normalize("NFC", _OPTIONAL.sub("", text))
        text = _FOREIGN_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0], digit[0])), text)
    text = text.translate(letters).lower().translate(letters)
    if "." in text:
        text = _INITIALS.sub(lambda initials: initials[0].replace(".", ""), text)
    return unicodedata.normalize("NFC", _SIGNED_MONEY.sub(r"\1-", text))


def token_pattern(*, suffixes: Sequence[str], elides: bool, decimal_comma: bool) -> regex.Pattern[str]:
    comma = r",\d+" if decimal_comma else r",\d{3}(?!\d)|,\d\d(?=,\d{3}|,\d\d,\d{3})"
    endings = "|".join(suffixes) or "(?!)"
    sign = rf"(?:(?<![{_LETTER}\p{{M}}\d%-])-)?"
    number = rf"{sign}(?:\d+|(?<![\w.])(?=\.\d))(?:[.:/]\d+|{comma})*(?:(?:{endings})(?![{_LETTER}\p{{M}}']))?"
    word = _WORD if elides else rf"{_WORD}(?:'{_WORD})*"
    return regex.compile(rf"{word}|{_UNSPACED}\p{{M}}*|{number}|{_SIGN}|^[<>]$|[<>](?=[\d=])(?<![a-z].)", regex.V1)


def as_written(text: str) -> Tokens:
    """Tokens with nothing folded."""
    return tuple(text.split() if text.isascii() else _AS_WRITTEN.findall(text))


@lru_cache(maxsize=2**16)
def is_unspaced(token: str) -> bool:
    return _IS_UNSPACED.match(token) is not None


def join(tokens: Sequence[str]) -> str:
    """Tokens as text, with no space between two characters of a script that uses none."""
    text = " ".join(tokens)
    if text.isascii():
        return text
    return "".join(
        token if not at or (is_unspaced(token) and is_unspaced(tokens[at - 1])) else f" {token}"
        for at, token in enumerate(tokens)
    )


@cache
def _converter() -> Any:
    import opencc

    return opencc.OpenCC("t2s")


def is_chinese(text: str) -> bool:
    return not text.isascii() and _HAN.search(text) is not None and _KANA.search(text) is None


def simplified(text: str) -> str:
    """Traditional Chinese as simplified. Japanese is left alone, since its kanji would be altered too."""
    if not is_chinese(text):
        return text
    return "".join(map(_simplified_character, text))


@cache
def _simplified_character(character: str) -> str:
    # One character at a time: by phrase, OpenCC would spell a character differently when its neighbour changes.
    if not _HAN.match(character):
        return character
    simpler: str = _converter().convert(character)
    return character if simpler == character else _simplified_character(simpler)
