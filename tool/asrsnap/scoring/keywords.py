"""Keywords: a clip's own, and those of the list that holds for every clip."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from asrsnap.errors import AsrsnapError
from asrsnap.scoring.align import occurrences
from asrsnap.scoring.normalizer import Normalizer
from asrsnap.scoring.numbers.quantities import number_test
from asrsnap.scoring.numbers.values import find_numerals
from asrsnap.scoring.tokens import Found, Tokens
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
        in_reference = find(reference)
        in_transcript = in_reference if transcript == reference else find(transcript)
        tallies: dict[str, list[int]] = {}
        for side, places in enumerate((in_reference, in_transcript)):
            for found in places:
                tallies.setdefault(found.label, [0, 0])[side] += 1
        counts = [KeywordCount(name, *tally) for name, tally in tallies.items() if not is_among(name, own, normalizer)]
    for keyword in own:
        if normalizer.tokens(keyword):
            said = 1 if reference is None else len(keyword_places(keyword, reference, normalizer))
            counts.append(KeywordCount(keyword, said, len(keyword_places(keyword, transcript, normalizer))))
    return counts


def is_among(keyword: str, others: Sequence[str], normalizer: Normalizer) -> bool:
    return bool(others) and normalizer.tokens(keyword) in map(normalizer.tokens, others)


def keyword_places(keyword: str, tokens: Tokens, normalizer: Normalizer) -> list[range]:
    """Where a keyword stands: as it is, as a possessive, or as these tokens spell it ("B12", "b twelve")."""
    phrase = normalizer.tokens(keyword)
    if not phrase:
        return []
    places = occurrences(phrase, tokens) + occurrences(_possessive(phrase), tokens)
    return places or occurrences(normalizer.respell(tokens, phrase), tokens)


def _possessive(phrase: Tokens) -> Tokens:
    return (*phrase[:-1], f"{phrase[-1]}'s")


class KeywordList:
    """The listed keywords under each of their spellings, so that a search costs the same however long the list is."""

    def __init__(self, normalizer: Normalizer) -> None:
        self._normalizer = normalizer
        self._is_number = number_test(normalizer.lexicon)
        self._names: dict[Tokens, str] = {}
        self._lengths: dict[str, set[int]] = {}  # of the spellings that start with each token
        self._has_numbers = False
        groups = [list(map(normalizer.tokens, group)) for group in normalizer.options.equivalences]
        self._equals = {phrase: group for group in groups for phrase in group}
        phrases = {normalizer.tokens(name): name for name in sorted(normalizer.options.keywords)}
        phrases.pop((), None)
        others = {other: name for phrase, name in phrases.items() for other in self._other_spellings(name, phrase)}
        for phrase, name in (others | phrases).items():
            self._names[phrase] = name
            self._lengths.setdefault(phrase[0], set()).add(len(phrase))

    def _other_spellings(self, name: str, phrase: Tokens) -> Iterator[Tokens]:
        yield _possessive(phrase)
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
        numerals = find_numerals(tokens, self._normalizer.lexicon)
        inside = {at for start, numeral in numerals.items() for at in range(start + 1, numeral.end)}
        starts = [at for at in range(len(tokens)) if at not in inside]
        return tuple(numerals[at].value if at in numerals else tokens[at] for at in starts), [*starts, len(tokens)]

    def find(self, tokens: Tokens) -> list[Found]:
        """Each place where one stands, labelled with the keyword as it is listed."""
        if self._lengths.keys().isdisjoint(tokens) and not self._has_numbers:
            return []
        found = self._find(tokens)
        if self._has_numbers and any(map(self._is_number, tokens)):
            values, starts = self._by_value(tokens)
            by_value = [Found(starts[start], starts[end], name) for start, end, name in self._find(values)]
            found = list(dict.fromkeys(found + by_value))
        return found

    def _find(self, tokens: Tokens) -> list[Found]:
        lengths, names = self._lengths, self._names
        return [
            Found(at, at + length, names[phrase])
            for at, token in enumerate(tokens)
            if token in lengths
            for length in lengths[token]
            if (phrase := tokens[at : at + length]) in names and len(phrase) == length
        ]


keyword_list = lru_cache(maxsize=256)(KeywordList)
