"""Keywords: a clip's own, and those of the list that holds for every clip."""

from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from asrsnap.errors import AsrsnapError
from asrsnap.scoring.align import occurrences
from asrsnap.scoring.normalizer import Normalizer
from asrsnap.scoring.numbers.quantities import number_test
from asrsnap.scoring.numbers.values import find_numerals
from asrsnap.scoring.tokens import Memo, Occurrence, Phrases, Tokens
from asrsnap.wording import quoted, shortened

MAX_KEYWORDS = 200_000
_LONGEST_KEYWORD = 200  # characters


def parse_keywords(text: str, place: str) -> frozenset[str]:
    """One to a line. A list that could never match is refused, since it would pass whatever was lost."""
    keywords: set[str] = set()
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if "\t" in line or len(line) > _LONGEST_KEYWORD:
            found = quoted(shortened(line, 60))
            raise AsrsnapError(f"{place}, line {number}: {found} is not one keyword. Write one alone on each line.")
        if not line.startswith("# "):
            keywords.update(filter(None, map(str.strip, line.split(";"))))  # as in clips.csv
    if not keywords:
        raise AsrsnapError(f"{place} is missing or has no keywords. Write one on each line.")
    if len(keywords) > MAX_KEYWORDS:
        raise AsrsnapError(f"{place} is over the limit of {MAX_KEYWORDS:,} keywords.")
    return frozenset(keywords)


class KeywordCount(NamedTuple):
    keyword: str
    said: int
    written: int

    @property
    def right(self) -> int:
        return min(self.said, self.written)


def count_keywords(
    reference: Tokens | None, transcript: Tokens, own: Sequence[str], normalizer: Normalizer
) -> list[KeywordCount]:
    """A keyword is said as often as the reference has it. With no reference, each of a clip's own is said once."""
    counts = []
    if normalizer.options.keywords and reference is not None:
        find = keyword_list(normalizer).find
        in_reference = [found.label for found in find(reference)]
        in_transcript = in_reference if transcript == reference else [found.label for found in find(transcript)]
        for name in dict.fromkeys(in_reference + in_transcript):
            if not is_among(name, own, normalizer):
                counts.append(KeywordCount(name, in_reference.count(name), in_transcript.count(name)))
    for keyword in own:
        if normalizer.tokens(keyword):
            said = 1 if reference is None else len(keyword_places(keyword, reference, normalizer))
            counts.append(KeywordCount(keyword, said, len(keyword_places(keyword, transcript, normalizer))))
    return counts


def is_among(keyword: str, others: Sequence[str], normalizer: Normalizer) -> bool:
    return bool(others) and normalizer.tokens(keyword) in map(normalizer.tokens, others)


def keyword_places(keyword: str, tokens: Tokens, normalizer: Normalizer) -> list[range]:
    """Where a keyword stands: as it is, with an ending, or as these tokens spell it ("B12", "b twelve")."""
    phrase = normalizer.tokens(keyword)
    stems = tuple(_stem(token, phrase, normalizer) for token in tokens)
    return occurrences(phrase, stems) or occurrences(normalizer.respell(tokens, phrase), tokens)


def _stem(token: str, keyword_tokens: Container[str], normalizer: Normalizer) -> str:
    """The keyword in "Monro's", "Ankara'da" or 서울에서. Any other token stays as it is."""
    for stem in (token, token.rpartition("'")[0], *map(token.removesuffix, normalizer.lexicon.particles)):
        if stem in keyword_tokens:
            return stem
    return token


class KeywordList:
    """The listed keywords under each of their spellings. Respelling each for each text would take far too long."""

    def __init__(self, normalizer: Normalizer) -> None:
        self._lexicon = normalizer.lexicon
        self._is_number = number_test(normalizer.lexicon)
        self._has_numbers = False
        groups = [list(map(normalizer.tokens, group)) for group in normalizer.options.equivalences]
        self._equals = {phrase: group for group in groups for phrase in group}
        names = {normalizer.tokens(name): name for name in sorted(normalizer.options.keywords)}
        names.pop((), None)
        others = {other: name for phrase, name in names.items() for other in self._other_spellings(name, phrase)}
        self._phrases = Phrases((others | names).items())
        keyword_tokens = set().union(*others, *names)
        self._stem = Memo(lambda token: _stem(token, keyword_tokens, normalizer)).__getitem__

    def _other_spellings(self, name: str, phrase: Tokens) -> Iterator[Tokens]:
        yield from filter(None, self._equals.get(phrase, ()))
        if len(phrase) > 1:
            if any(map(self._is_number, phrase)):
                self._has_numbers = True
                yield self._by_value(phrase)[0]
            if "-" in name and not any(token.isdigit() for token in phrase):
                yield ("".join(phrase),)
        elif name.isupper() and phrase[0].isalpha():
            yield tuple(phrase[0])  # "n h s"

    def _by_value(self, tokens: Tokens) -> tuple[Tokens, list[int]]:
        """The tokens with each number as its value, and where each of those starts."""
        numerals = find_numerals(tokens, self._lexicon)
        inside = {at for start, numeral in numerals.items() for at in range(start + 1, numeral.end)}
        starts = [at for at in range(len(tokens)) if at not in inside]
        return tuple(numerals[at].value if at in numerals else tokens[at] for at in starts), [*starts, len(tokens)]

    def find(self, tokens: Tokens) -> list[Occurrence]:
        """Each place where one stands, labelled with the keyword as it is listed."""
        if self._lexicon.particles:
            tokens = tuple(map(self._stem, tokens))
        elif "'" in "".join(tokens):
            tokens = tuple([self._stem(token) if "'" in token else token for token in tokens])
        found = self._phrases.find(tokens)
        if self._has_numbers and any(map(self._is_number, tokens)):
            values, starts = self._by_value(tokens)
            found += [Occurrence(starts[start], starts[end], name) for start, end, name in self._phrases.find(values)]
            return list(dict.fromkeys(found))
        return found


keyword_list = lru_cache(maxsize=256)(KeywordList)
