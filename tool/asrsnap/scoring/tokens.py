"""Tokens: words where a script has spaces, characters where it has none, and numbers and signs."""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

import regex

Tokens = tuple[str, ...]

# One letter of a script that puts no space between words.
UNSPACED = r"[[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]&&[\p{L}\p{Nl}]]"


class Tied(str):
    """A token that was written as one word with the next, as the 5 of "5%" is. It equals the plain token."""

    __slots__ = ()


class BeforeHyphen(Tied):
    """A token that a hyphen ties to the next."""

    __slots__ = ()


@cache
def compiled(pattern: str) -> regex.Pattern[str]:
    """A pattern with Unicode properties, compiled at first use: plain English text needs few of them."""
    return regex.compile(pattern, regex.V1)


def as_written(text: str) -> Tokens:
    """A text's tokens, with its case and punctuation left on."""
    if text.isascii():
        return tuple(text.split())
    return tuple(compiled(rf"{UNSPACED}\p{{M}}*|[\S--{UNSPACED}]+").findall(text))


@lru_cache(maxsize=2**16)
def is_unspaced(token: str) -> bool:
    """Whether a token is in a script that puts no space between words, such as Chinese or Thai."""
    return not token.isascii() and compiled(UNSPACED).match(token) is not None


def join(tokens: Sequence[str]) -> str:
    """Tokens as text, with no space between two characters of a script that uses none."""
    text = " ".join(tokens)
    if text.isascii():
        return text
    pieces = [tokens[0]]
    for previous, token in pairwise(tokens):
        if not (is_unspaced(previous) and is_unspaced(token)):
            pieces.append(" ")
        pieces.append(token)
    return "".join(pieces)


def is_chinese(text: str) -> bool:
    """Whether a text has Chinese characters, and none of the kana that would make it Japanese."""
    if text.isascii() or not compiled(r"\p{Han}").search(text):
        return False
    return not compiled(r"[\p{Hiragana}\p{Katakana}]").search(text)


def simplified(text: str) -> str:
    """Traditional Chinese as simplified. Japanese is left alone, since its kanji would be altered too."""
    if not is_chinese(text):
        return text
    # One character at a time: by phrase, OpenCC would spell a character differently when its neighbour changes.
    return "".join(map(_simplified_character, text))


@cache
def _simplified_character(character: str) -> str:
    if not is_chinese(character):
        return character
    simpler: str = _converter().convert(character)
    return character if simpler == character else _simplified_character(simpler)


@cache
def _converter() -> Any:
    import opencc

    return opencc.OpenCC("t2s")
