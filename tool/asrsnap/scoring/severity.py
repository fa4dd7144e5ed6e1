"""How much a reader would mind a transcript's errors. It orders clips, and decides no verdict."""

import gzip
import math
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import msgpack
from rapidfuzz.distance import Levenshtein

from asrsnap.scoring.align import edits
from asrsnap.scoring.lexicon import lexicon_for
from asrsnap.scoring.tokens import Memo, Tokens, is_chinese, is_unspaced

# A word's rarity is how many powers of ten of running text it takes to meet it once: 1.3 for "the".
_RAREST = 7.0  # a word that the language's list lacks; the lists end at one in a million
_AVERAGE = 4.0  # any word of a language that has no list
_LETTERS_PER_IDEOGRAPH = 3  # so that a Chinese clip can be ranked beside an English one
_BORROWED_LISTS = {"": ("en", "zh"), "yue": ("zh",), "no": ("nb",), "hr": ("sh",), "sr": ("sh",), "bs": ("sh",)}


def severity(reference: Tokens, transcript: Tokens, language: str) -> float:
    """The sum, over the stretches that differ, of their distance in letters times the rarity of their words.

    It is 0 for equal tokens, and higher is worse. Respell the transcript first, or "25" for "twenty five" counts.
    """
    if reference == transcript:
        return 0.0
    rarity = _rarity_in(language)
    total = 0.0
    for edit in edits(reference, transcript):
        lost = reference[edit.old.start : edit.old.stop]
        added = transcript[edit.new.start : edit.new.stop]
        letters = Levenshtein.distance(_spelling(lost), _spelling(added))
        # A swap does harm twice: the reader misses one word and is misled by another.
        total += letters * (max(map(rarity, lost), default=0.0) + max(map(rarity, added), default=0.0))
    return total


def _spelling(tokens: Tokens) -> str:
    text = " ".join(tokens)
    if text.isascii():
        return text
    return " ".join(token * _LETTERS_PER_IDEOGRAPH if is_chinese(token) else token for token in tokens)


@cache
def _rarity_in(language: str) -> Callable[[str], float]:
    frequencies: dict[str, float] = {}
    for name in _BORROWED_LISTS.get(language, (language,)):
        frequencies = _frequencies(name) | frequencies
    negations = frozenset(lexicon_for(language).negations)

    def rarity(token: str) -> float:
        word = token.casefold().strip(',.;:!?"')  # the `none` normalizer leaves case and punctuation on
        if word in negations or word[:1].isdigit():
            return _RAREST  # common, yet the sense hangs on them
        if word in frequencies:
            return -math.log10(frequencies[word])
        return _RAREST if frequencies else _AVERAGE

    return Memo(rarity).__getitem__


def _frequencies(language: str) -> dict[str, float]:
    """The share of running text that each token makes up. It is empty where wordfreq has no list.

    The list is read as a file. Importing wordfreq takes far longer, and its look-up wants a word splitter for
    Chinese, Japanese and Korean.
    """
    package = find_spec("wordfreq")
    assert package and package.origin
    path = Path(package.origin).parent / "data" / f"small_{language}.msgpack.gz"
    if not language.isalpha() or not path.is_file():
        return {}
    _header, *bands = msgpack.unpackb(gzip.decompress(path.read_bytes()))  # each is 0.01 powers of ten rarer
    words = {word: 10 ** (-number / 100) for number, band in enumerate(bands) for word in band}
    if language not in ("zh", "ja"):
        return words
    tokens: dict[str, float] = defaultdict(float)
    for word, frequency in words.items():
        for token in word if is_unspaced(word) else [word]:
            tokens[token] += frequency
    return dict(tokens)
