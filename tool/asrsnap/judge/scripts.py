"""Writing systems: a transcript in the wrong one, a stray letter of another, and the two forms of Chinese."""

from collections import Counter
from functools import lru_cache

import regex

from asrsnap.scoring.tokens import Tokens, is_chinese, simplified

_FOREIGN_SHARE = 0.3  # of tokens; less is a borrowed word or a name
_FLIP_SHARE = 0.1  # of a text's characters turning traditional, or back; most characters have only one form

_NAMES = ["Latin", "Han", "Hangul", "Cyrillic", "Arabic", "Devanagari", "Thai", "Greek", "Hebrew", "Bengali", "Tamil"]
_LETTER = regex.compile(
    "|".join(
        [
            *(rf"(?P<{name}>[\p{{{name}}}&&\p{{L}}])" for name in _NAMES),
            r"(?P<Kana>[\p{Hiragana}\p{Katakana}ー])",
            r"(?P<other>[\p{L}--\p{Common}])",
        ]
    ),
    regex.V1,
)
_WORD = regex.compile(r"[\p{L}\p{M}]{2,}")
_UNIT_SIGNS = str.maketrans("", "", "μΩΩ")  # Greek letters that Latin units use
_JAPANESE = frozenset({"Han", "Kana"})
_JOINS_LATIN = _JAPANESE | {"Hangul", "Thai"}  # scripts that write a Latin name with no space beside it


def is_in_another_script(tokens: Tokens, *, usual: Tokens, language: str) -> bool:
    """Whether much of a transcript is in a script that its usual text has none of."""
    expected = _scripts_of(usual, language)
    scripts = Counter(script for script in map(_script, tokens) if script)
    foreign = sum(count for script, count in scripts.items() if script not in expected)
    return bool(expected) and foreign > _FOREIGN_SHARE * scripts.total()


def count_mixed_words(text: str, *, reference: str, usual: Tokens, language: str) -> int:
    """The number of words that have a letter of another script inside them, and are not the reference's own."""
    if text.isascii():
        return 0
    expected = _scripts_of(usual, language)
    words = _WORD.findall(text.translate(_UNIT_SIGNS).lower())
    mixed = [word for word in words if _is_mixed(word, expected)]
    reference = reference.lower()
    return sum(word not in reference for word in mixed)


def _is_mixed(word: str, expected: set[str]) -> bool:
    scripts = {script for script in map(_script, word) if script}
    if scripts & expected & _JOINS_LATIN:
        return bool(scripts - expected - {"Latin"})
    return len(scripts) > 1 and scripts != _JAPANESE


def flipped_chinese_script(old: str, new: str) -> bool | None:
    """Whether a text went from simplified to traditional Chinese, or back. None if it is not Chinese."""
    if not (is_chinese(old) and is_chinese(new)):
        return None
    if old == new:
        return False
    old_share, new_share = _traditional_share(old), _traditional_share(new)
    return abs(new_share - old_share) >= _FLIP_SHARE and min(old_share, new_share) < max(old_share, new_share) / 2


def _traditional_share(text: str) -> float:
    characters = "".join(character for character in text if _script(character) == "Han")
    traditional = sum(one != other for one, other in zip(characters, simplified(characters), strict=False))
    return traditional / max(1, len(characters))


def _scripts_of(tokens: Tokens, language: str) -> set[str]:
    scripts = {script for script in map(_script, tokens) if script}
    return scripts | _JAPANESE if language == "ja" else scripts


@lru_cache(maxsize=2**16)
def _script(text: str) -> str | None:
    """The script of the first character, if that is a letter."""
    found = _LETTER.match(text)
    return found.lastgroup if found else None
