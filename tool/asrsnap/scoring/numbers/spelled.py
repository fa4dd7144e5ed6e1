"""Reading number words in any language that CLDR can spell.

CLDR's rules only write numbers. So they are asked for every inflection of 0 to 100 and of the round numbers, and
those words are then read by the one grammar that all these languages share: a scale word such as "thousand"
multiplies what stands before it, and the groups add up from the largest down.
"""

from collections.abc import Iterator
from functools import cache, partial
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.spelling import rewrite, splitter_for
from asrsnap.scoring.tokens import Tokens, as_written

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

ORDINAL = "#"  # ends the value of an ordinal: "21#"
_POWERS = (2, 3, 4, 5, 6, 7, 8, 9, 12)  # those that have a word of their own in some language
_MULTIPLIERS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 20)  # enough to meet each irregular hundred and each plural
_MOST_LETTERS = 200  # in one number
_MOST_DIGITS = 15  # of a number in digits among the words: "5 тысяч"
_SOFT_HYPHEN = "\xad"  # CLDR puts one between the parts of a number that is written as one word


class _NumberGroup(NamedTuple):
    value: int
    room: int  # what follows must be less than this: 100 after "two hundred", 1 after "forty"


@cache
def spelled_numbers(lexicon: Lexicon) -> "SpelledNumbers | None":
    """The reader for a language that has no parser of its own, if CLDR has rules for it."""
    if lexicon.parsers:
        return None
    from unicode_rbnf import RbnfEngine

    if lexicon.language not in RbnfEngine.get_supported_languages():
        return None
    return SpelledNumbers(RbnfEngine.for_language(lexicon.language), lexicon)


def _spell(engine: "RbnfEngine", lexicon: Lexicon, number: int, rules: list[str]) -> list[Tokens]:
    """A number by each of these rules, as normalized tokens. There is a rule for each gender and case."""
    from unicode_rbnf.engine import FormatOptions, NoRuleForNumberError

    try:
        result = engine.format_number(number, ruleset_names=rules, options=FormatOptions.PRESERVE_SOFT_HYPENS)
    except (NoRuleForNumberError, ValueError):  # ValueError: there are no such rules
        return []
    texts = dict.fromkeys(result.text_by_ruleset.values())
    spellings = [splitter_for(lexicon).split(text.replace(_SOFT_HYPHEN, " ")) for text in texts]
    # Past the end of its rules, a language writes digits.
    return [words for words in spellings if words and all(word[0].isalpha() for word in words)]


class SpelledNumbers:
    """One language's number words. They are kept without spaces, since writers and CLDR disagree about those."""

    def __init__(self, engine: "RbnfEngine", lexicon: Lexicon) -> None:
        self._standard = partial(rewrite, variants=lexicon.number_variants)
        self._joiners = set(map(self._standard, lexicon.joiners))
        self._parts = {part for joiner in self._joiners for part in as_written(joiner)}
        self._cardinals: dict[str, int] = {}
        self._ordinals: dict[str, int] = {}
        self._powers: dict[str, int] = {}
        self._longest = max(map(len, self._joiners), default=0)

        spell = partial(_spell, engine, lexicon)
        rules = [name for name, ruleset in engine.rulesets.items() if not ruleset.is_private]
        cardinal = [name for name in rules if name.startswith("spellout-cardinal") or name == "spellout-numbering"]
        ordinal = [name for name in rules if name.startswith("spellout-ordinal")]
        # An ordinal that is a cardinal with a word beside it ("thứ bảy") is left to be read as just that.
        ordinal = [name for name in ordinal if all(len(words) == 1 for words in spell(7, [name]))]
        for number in range(101):
            for words in spell(number, cardinal):
                self._learn(words, number, self._cardinals)
        for number, multiplier, power in sorted((m * 10**p, m, p) for m in _MULTIPLIERS for p in _POWERS):
            for words in spell(number, cardinal):
                self._learn_round_number(words, multiplier, power)
        for number in [*range(1, 100), *range(100, 1001, 100)]:
            for words in spell(number, ordinal):
                self._learn(words, number, self._ordinals)

    def value(self, tokens: Tokens) -> str:
        """The number that these tokens spell, or ""."""
        letters = self._letters(tokens)
        digits_run_together = any(first.isdecimal() and second.isdecimal() for first, second in pairwise(tokens))
        if digits_run_together or len(letters) > _MOST_LETTERS:
            return ""
        return next(self._values(letters, ()), "")

    def power(self, token: str) -> int:
        """The power of ten by which a scale word multiplies, or 0."""
        return self._powers.get(self._standard(token), 0)

    def is_part(self, token: str) -> bool:
        """Whether a token is made of the pieces of number words."""
        word, starts = self._standard(token), {0}
        for end in range(1, min(len(word), _MOST_LETTERS) + 1):
            if any(word[start:end] in self._parts for start in starts):
                starts.add(end)
        return len(word) in starts

    def _letters(self, words: Tokens) -> str:
        return "".join(map(self._standard, words))

    def _learn(self, words: Tokens, meaning: int, table: dict[str, int]) -> None:
        letters = self._letters(words)
        table.setdefault(letters, meaning)
        self._parts.update(map(self._standard, words))
        self._longest = max(self._longest, len(letters))

    def _learn_round_number(self, words: Tokens, multiplier: int, power: int) -> None:
        """Learn the scale word of "two thousand", or else the whole of an irregular form such as "двести"."""
        number = multiplier * 10**power
        if self.value(words) == str(number):
            self._parts.update(map(self._standard, words))
            return
        for cut in range(1, len(words)):
            if self._cardinals.get(self._letters(words[:cut])) == multiplier:
                self._learn(words[cut:], power, self._powers)
                if multiplier == 1 or self._is_singular(self._letters(words[cut:]), power):
                    self._learn(words[cut:], 10**power, self._cardinals)  # it needs no "one" before it
                return
        self._learn(words, number, self._cardinals)
        if multiplier == 1 and len(words) == 1:
            self._learn(words, power, self._powers)

    def _is_singular(self, scale_word: str, power: int) -> bool:
        return any(word.endswith(scale_word) for word, number in self._cardinals.items() if number == 10**power)

    def _values(self, letters: str, groups: tuple[_NumberGroup, ...]) -> Iterator[str]:
        """Each value that the letters can have after these groups, trying the longest word first."""
        if not letters:
            if groups and (groups[-1].value or len(groups) == 1):
                yield str(sum(group.value for group in groups))
            return
        if letters in self._ordinals and letters not in self._cardinals and _fits(self._ordinals[letters], groups):
            yield f"{sum(group.value for group in groups) + self._ordinals[letters]}{ORDINAL}"
        for length in range(min(max(self._longest, _MOST_DIGITS), len(letters)), 0, -1):
            word, rest = letters[:length], letters[length:]
            if word in self._joiners and groups and rest:
                yield from self._values(rest, groups)
            if word in self._powers:
                multiplied = _multiplied(groups, 10 ** self._powers[word])
                if multiplied:
                    yield from self._values(rest, multiplied)
            number = int(word) if word.isdecimal() and not rest[:1].isdecimal() else self._cardinals.get(word)
            if number is not None and _fits(number, groups):
                room = 1 if word.isdecimal() or number < 100 else 10 ** _trailing_zeros(number)
                yield from self._values(rest, (*groups, _NumberGroup(number, room)))


def _trailing_zeros(number: int) -> int:
    return len(str(number)) - len(str(number).rstrip("0"))


def _fits(number: int, groups: tuple[_NumberGroup, ...]) -> bool:
    return not groups or number < groups[-1].room


def _multiplied(groups: tuple[_NumberGroup, ...], scale: int) -> tuple[_NumberGroup, ...] | None:
    """The groups once a scale word has multiplied those that are smaller than it; None if it cannot stand here."""
    larger = tuple(group for group in groups if group.value >= scale)
    if len(larger) == len(groups):
        return None
    product = scale * sum(group.value for group in groups[len(larger) :])
    return (*larger, _NumberGroup(product, scale)) if _fits(product, larger) else None
