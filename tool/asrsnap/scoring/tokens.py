"""Tokens: words where a script has spaces, characters where it has none, and numbers and signs.

A stretch of tokens may be a known phrase (`Phrases`), and may have a meaning apart from its spelling (`Reading`).
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import regex

Tokens = tuple[str, ...]
Value = TypeVar("Value")

WORDS_REMEMBERED = 2**18  # by each cache that has an entry for every word; a large corpus's vocabulary fits

# Classes for the `regex` package's version 1: the scripts that put no space between words, and one letter of them.
UNSPACED_SCRIPTS = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
UNSPACED = rf"[{UNSPACED_SCRIPTS}&&[\p{{L}}\p{{Nl}}]]"


class Tied(str):
    """A token that was written as one word with the next, as the 5 of "5%" is. It equals the plain token."""

    __slots__ = ()


class BeforeHyphen(Tied):
    """A token that a hyphen ties to the next."""

    __slots__ = ()


class Memo(dict[str, Value]):
    """A table that fills itself in from a function, for what is asked of every word in a corpus.

    `lru_cache` reorders its entries at each look-up, which makes `python -m benchmarks scoring` slower.
    """

    def __init__(self, work_out: Callable[[str], Value]) -> None:
        self._work_out = work_out

    def __missing__(self, word: str) -> Value:
        if len(self) >= WORDS_REMEMBERED:
            self.clear()
        value = self[word] = self._work_out(word)
        return value


@cache
def compiled(pattern: str) -> regex.Pattern[str]:
    """A pattern with Unicode properties, compiled at first use: plain English text needs few of them."""
    return regex.compile(pattern, regex.V1)


def as_written(text: str) -> Tokens:
    """A text's tokens, with its case and punctuation left on."""
    if text.isascii():
        return tuple(text.split())
    return tuple(compiled(rf"{UNSPACED}\p{{M}}*|[\S--{UNSPACED}]+").findall(text))


@lru_cache(WORDS_REMEMBERED)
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


class Occurrence(NamedTuple):
    start: int
    end: int
    label: str


class Phrases:
    """Phrases of one or more tokens, each with one label or several. A search costs the same however many there are."""

    def __init__(self, labelled: Iterable[tuple[Tokens, str]]) -> None:
        self._labels: dict[Tokens, list[str]] = {}
        self._lengths: dict[str, set[int]] = {}  # of the phrases that start with each token
        for phrase, label in labelled:
            self._labels.setdefault(phrase, []).append(label)
            self._lengths.setdefault(phrase[0], set()).add(len(phrase))

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Phrases":
        """Phrases that are each labelled with their own text."""
        return cls((as_written(text), text) for text in texts)

    def starting_at(self, tokens: Tokens, start: int) -> list[Occurrence]:
        lengths = self._lengths.get(tokens[start], ()) if start < len(tokens) else ()
        ends = [start + length for length in lengths if start + length <= len(tokens)]
        return [Occurrence(start, end, label) for end in ends for label in self._labels.get(tokens[start:end], ())]

    def find(self, tokens: Tokens) -> list[Occurrence]:
        if self._lengths.keys().isdisjoint(tokens):
            return []
        return [
            Occurrence(start, start + length, label)
            for start, token in enumerate(tokens)
            if token in self._lengths
            for length in self._lengths[token]
            if start + length <= len(tokens)
            for label in self._labels.get(tokens[start : start + length], ())
        ]

    def places(self, tokens: Tokens) -> set[int]:
        """The place of every token that is within a phrase."""
        return {at for found in self.find(tokens) for at in range(found.start, found.end)}


class Reading(NamedTuple):
    """One thing that a stretch of tokens may mean.

    Two stretches with the same meaning are equal if both are exact, or if either is notation.
    So "25" equals any words that can be read as 25, but "two thirty" and "half past two" stay different words.
    """

    start: int
    end: int
    meaning: str
    exact: bool = False  # the only way to read these tokens
    notation: bool = False  # it has digits, or is a unit's abbreviation
