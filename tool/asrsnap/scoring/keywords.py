"""Finding keywords in a text, and counting how often each was said and written."""

from collections.abc import Sequence
from typing import NamedTuple

from asrsnap.scoring.align import occurrences
from asrsnap.scoring.normalizer import Normalizer
from asrsnap.scoring.tokens import Tokens


class KeywordCount(NamedTuple):
    keyword: str
    said: int
    written: int

    @property
    def right(self) -> int:
        return min(self.said, self.written)


KeywordCounts = Sequence[KeywordCount]


def count_keywords(
    reference: Tokens | None, transcript: Tokens, own: Sequence[str], normalizer: Normalizer
) -> KeywordCounts:
    """A keyword is said as often as the reference has it. With no reference, each of a clip's own is said once."""
    counts = []
    for keyword in filter(normalizer.tokens, own):
        said = 1 if reference is None else len(keyword_places(keyword, reference, normalizer))
        counts.append(KeywordCount(keyword, said, len(keyword_places(keyword, transcript, normalizer))))
    return counts


def keyword_places(keyword: str, tokens: Tokens, normalizer: Normalizer) -> list[range]:
    """Where a keyword stands: as it is, as a possessive, or as these tokens spell it ("B12", "b twelve")."""
    phrase = normalizer.tokens(keyword)
    if not phrase:
        return []
    places = occurrences(phrase, tokens) + occurrences(_possessive(phrase), tokens)
    return places or occurrences(normalizer.respell(tokens, phrase), tokens)


def _possessive(phrase: Tokens) -> Tokens:
    return (*phrase[:-1], f"{phrase[-1]}'s")
