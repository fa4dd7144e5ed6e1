"""Formatting: marks, capitals, spacing, and whether numbers are digits. It is read from the text as written."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import regex
from rapidfuzz.distance import Levenshtein

from asrsnap.records.counts import Share
from asrsnap.scoring.align import matches
from asrsnap.scoring.normalizer import Normalizer, without_tags
from asrsnap.scoring.numbers.quantities import number_test
from asrsnap.scoring.tokens import UNSPACED, Memo, compiled

_LETTERS = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{UNSPACED}]+"
_WORD = rf"({UNSPACED}\p{{M}}*|{_LETTERS}(?:(?:['’]|(?<=\d)[.,:](?=\d)){_LETTERS})*)"
_ASCII_WORD = re.compile(r"([A-Za-z0-9]+(?:(?:'|(?<=\d)[.,:](?=\d))[A-Za-z0-9]+)*)")  # the same, but far quicker
_MARK = r"[\p{P}--[%&#@]]"
# Apostrophes and hyphens are spelling, which even a reference with no punctuation has.
_SENTENCE_MARK = rf"[{_MARK}--['‘’\-‐‑_*/\\]]"
_ASCII_SENTENCE_MARK = re.compile(r'[.,;:!?"(){}\[\]]')
_PLAIN_QUOTES = str.maketrans("“”„«»", '"""""')
_MOST_REWORDED = 3  # words; the marks of a longer stretch come and go with it


class _Text:
    """A text's words, and the gaps around them. Gap n comes before word n. Tags are left out."""

    def __init__(self, text: str) -> None:
        text = without_tags(text).strip()
        pieces = _ASCII_WORD.split(text) if text.isascii() else compiled(_WORD).split(text)
        self.gaps: list[str] = pieces[::2]
        self.words: list[str] = pieces[1::2]
        self.bare = " ".join(self.words).replace("'", "").replace("’", "").split()

    def gaps_between(self, first: int, last: int) -> str:
        return "".join(self.gaps[first + 1 : last + 1])

    def quote(self, first: int, last: int) -> str:
        """These two words and all between them. Either may be past an end of the text."""
        inner = (self.gaps[at] + "".join(self.words[at : at + 1]) for at in range(first + 1, last + 1))
        return (self.words[first] if first >= 0 else "") + "".join(inner)


@lru_cache(maxsize=1)  # both metrics ask for the same pair in turn
def _lined_up(old_text: str, new_text: str) -> tuple[_Text, _Text, list[tuple[int, int]]]:
    """Two texts, and the places of each word that they share, with one more place before the start and past the end."""
    old, new = _Text(old_text), _Text(new_text)
    shared = matches(list(map(str.casefold, old.bare)), list(map(str.casefold, new.bare)))
    return old, new, [(-1, -1), *shared.items(), (len(old.words), len(new.words))]


def _find_sentence_marks(gap: str) -> str:
    return "".join(compiled(_SENTENCE_MARK).findall(gap.replace("...", "…"))).translate(_PLAIN_QUOTES)


_sentence_marks = Memo(_find_sentence_marks).__getitem__


def punctuation_errors(reference: str, transcript: str) -> Share | None:
    """Marks lost, added or swapped between the words that both have, over the reference's marks.

    >>> punctuation_errors("Yes, Anna left. Did Tom stay?", "Yes Anna left. Did Tom stay.")
    Share(count=2, of=3)
    """
    if not (_ASCII_SENTENCE_MARK if reference.isascii() else compiled(_SENTENCE_MARK)).search(reference):
        return None
    wanted, written, shared = _lined_up(reference, transcript)
    errors = 0
    for (first, new_first), (last, new_last) in pairwise(shared):
        gaps, new_gaps = wanted.gaps_between(first, last), written.gaps_between(new_first, new_last)
        if gaps != new_gaps:
            errors += Levenshtein.distance(_sentence_marks(gaps), _sentence_marks(new_gaps))
    return Share(errors, len("".join(map(_sentence_marks, wanted.gaps))))


def case_errors(reference: str, transcript: str) -> Share | None:
    """Right words in another case, over right words. A reference that is all in one case says nothing of case."""
    if reference.islower():
        return None
    spoken = without_tags(reference)
    if spoken in (spoken.lower(), spoken.upper()):
        return None
    wanted, written, shared = _lined_up(reference, transcript)
    return Share(sum(wanted.bare[at] != written.bare[new_at] for at, new_at in shared[1:-1]), len(shared) - 2)


class Trait(NamedTuple):
    """Something that a text's formatting can have more or less of."""

    name: str
    pattern: str  # matches it once
    metric: str = ""  # the one that judges it against a reference
    is_one_mark: bool = False

    def count(self, text: str) -> int:
        return len(compiled(self.pattern).findall(text))


PUNCTUATION = Trait("punctuation", _MARK, metric="punctuation")
CAPITALS = Trait("capitalization", r"\p{Lu}\p{L}*", metric="case")
_DIGITS = Trait("the use of digits for numbers", r"\d+(?:[.,:]\d+)*")
_SIGNS = Trait("the use of signs such as % and $", r"[\p{S}%&#@]")
_NOTATION = (
    Trait("the comma inside a number", r"(?<=\d),(?=\d)"),
    Trait("the point inside a number", r"(?<=\d)\.(?=\d)"),
    Trait("the use of wide letters and digits", r"[０-９Ａ-Ｚａ-ｚ]+"),
    Trait("the use of a script's own digits", r"[\d--[0-9０-９]]+"),
)
_WORD_SPACE = Trait("the space between words", rf"(?<={_LETTERS[:-1]})\s+(?={_LETTERS[:-1]})")
_SPACING = (
    Trait("the space after a mark", rf"{_MARK}\s"),
    Trait("the space before a mark", rf"\s{_MARK}"),
    Trait("the space between characters", rf"(?<={UNSPACED}\p{{M}}*)\s+(?=\w)|(?<=\w)\s+(?={UNSPACED})"),
    Trait("a line break", r"\n"),
    Trait("a double space", r" {2,}"),
    Trait("a tab or a special space", r"[\s\p{Cf}--[ \n]]"),
)


class Shift(NamedTuple):
    """One place where a trait came or went."""

    trait: Trait
    gained: int  # negative if it was lost, and 0 where one mark took another's place
    at: int  # among the old words
    old: str  # the characters, with a word or so around them
    new: str
    is_reworded: bool = False  # it came or went with several words


def shifts(old_text: str, new_text: str, normalizer: Normalizer) -> Iterator[Shift]:
    """How the formatting of one transcript differs from another's."""
    old, new, shared = _lined_up(old_text, new_text)
    for (first, new_first), (last, new_last) in pairwise(shared):
        removed, added = old.words[first + 1 : last], new.words[new_first + 1 : new_last]
        gaps, new_gaps = old.gaps_between(first, last), new.gaps_between(new_first, new_last)
        if removed or added or gaps != new_gaps:
            before, after = old.quote(first, last), new.quote(new_first, new_last)
            gains = _marks_gained(gaps, new_gaps) | _gained([_SIGNS], gaps, new_gaps) if gaps != new_gaps else {}
            if removed and added:
                gains |= _notation_gained(removed, added, normalizer)
            elif not (gains or removed or added):
                gains = _gained(_SPACING, before, after)
            is_reworded = abs(len(removed) - len(added)) > _MOST_REWORDED and not gains.keys() & {_DIGITS, _WORD_SPACE}
            yield from (Shift(trait, gain, first + 1, before, after, is_reworded) for trait, gain in gains.items())
        if last < len(old.words) and old.words[last] != new.words[new_last]:
            word, new_word = old.words[last], new.words[new_last]
            gains = _marks_gained(word, new_word)
            if old.bare[last] != new.bare[new_last]:
                more = sum(map(str.isupper, new_word)) - sum(map(str.isupper, word))
                gains[CAPITALS] = (more > 0) - (more < 0)
            yield from (Shift(trait, gain, last, word, new_word) for trait, gain in gains.items())


def _gained(traits: Iterable[Trait], old: str, new: str) -> dict[Trait, int]:
    return {trait: gain for trait in traits if (gain := trait.count(new) - trait.count(old))}


def _marks_gained(old: str, new: str) -> dict[Trait, int]:
    """For each mark and for them all. It is empty if the marks are the same."""
    counts = Counter(compiled(_MARK).findall(new))
    counts.subtract(compiled(_MARK).findall(old))
    gains = {
        Trait(f"the mark {mark}", regex.escape(mark), metric="punctuation", is_one_mark=True): gain
        for mark, gain in counts.items()
        if gain
    }
    return {PUNCTUATION: counts.total(), **gains} if gains else {}


def _notation_gained(removed: list[str], added: list[str], normalizer: Normalizer) -> dict[Trait, int]:
    """What it means for formatting that some words stand in place of others. Mostly it is only another word."""
    old, new = " ".join(removed), " ".join(added)
    if "".join(removed).casefold() == "".join(added).casefold():
        return {_WORD_SPACE: len(added) - len(removed)} if len(added) != len(removed) else {}
    if (old + new).isascii() and "".join(removed + added).isalpha():
        return {}
    digits, new_digits = _DIGITS.count(old), _DIGITS.count(new)
    if bool(digits) == bool(new_digits):
        return _gained(_NOTATION, old, new)
    in_words = normalizer.tokens(new if digits else old)
    return {_DIGITS: new_digits - digits} if any(map(number_test(normalizer.lexicon), in_words)) else {}
