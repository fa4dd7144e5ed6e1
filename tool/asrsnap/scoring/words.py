"""One spelling for each word: "colour" is "color", "can't" is "can not" and "hoà" is "hòa"."""

import re
import unicodedata
from collections.abc import Mapping
from functools import cache

from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.tokens import Tokens


def standard_words(word: str, lexicon: Lexicon) -> Tokens:
    """The standard spelling of a folded word. A contraction gives several words."""
    if word in lexicon.distinct:
        return (word,)
    word = rewrite(word.replace("ß", "ss").replace("ς", "σ"), lexicon.variants)
    if word in lexicon.words:
        return tuple(lexicon.words[word].split())
    if "'" not in word:
        return (_american(word, lexicon),)
    return _expanded(word, lexicon)


def rewrite(word: str, variants: Mapping[str, str]) -> str:
    """A word with each pattern replaced in turn. The patterns see accents and marks apart from their letters."""
    if not variants:
        return word
    word = unicodedata.normalize("NFD", word)
    for pattern, replacement in variants.items():
        word = _decomposed_pattern(pattern).sub(unicodedata.normalize("NFD", replacement), word)
    return unicodedata.normalize("NFC", word)


@cache
def _decomposed_pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(unicodedata.normalize("NFD", pattern))


def _expanded(word: str, lexicon: Lexicon) -> Tokens:
    """A word with its contracted endings written out, from the last one back: "shouldn't've"."""
    tail: list[str] = []
    while "'" in word:
        endings = [ending for ending in lexicon.endings if word.endswith(ending) and word != ending]
        if not endings:
            break
        word = word.removesuffix(endings[0]).rstrip("'")
        tail.append(lexicon.endings[endings[0]])
        if word in lexicon.words or word in lexicon.distinct:
            return (*standard_words(word, lexicon), *reversed(tail))
    return (_american(word, lexicon), *reversed(tail))


def _american(word: str, lexicon: Lexicon) -> str:
    if not lexicon.british:
        return word
    stem = word.removesuffix("'s")
    return _american_spellings().get(stem, stem) + word[len(stem) :]


@cache
def _american_spellings() -> dict[str, str]:
    from breame.data.spelling_constants import BRITISH_ENGLISH_SPELLINGS

    # The list has a few pairs that point both ways; an American form is never rewritten.
    american = set(BRITISH_ENGLISH_SPELLINGS.values())
    return {
        british: word
        for british, word in BRITISH_ENGLISH_SPELLINGS.items()
        if british not in american and word.isalpha()
    }
