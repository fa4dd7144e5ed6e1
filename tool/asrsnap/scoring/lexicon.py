"""What the default normalizer knows about a language.

The facts are data, in languages/: a file for each language, and every.toml for what holds in all of them.
"""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any

_FOLDER = Path(__file__).with_name("languages")

Facts = dict[str, Any]


class Spacing(StrEnum):
    """Which spaces between two words are only a matter of form."""

    WORDS = "words"  # those between spelled letters, at a hyphen or an apostrophe, and after a listed prefix
    COMPOUNDS = "compounds"  # also those between any two words that are not listed as loose
    FREE = "free"  # all


@dataclass(frozen=True, eq=False, kw_only=True)
class Lexicon:
    """One language's facts. Words and phrases are written as they are once normalized."""

    language: str = ""

    # Spelling
    letters: Mapping[str, str] = field(default_factory=dict)  # replaced before and after lower-casing
    simplify: bool = False  # traditional Chinese becomes simplified
    elides: bool = False  # an apostrophe ends a word
    british: bool = False  # British spellings become American
    variants: Mapping[str, str] = field(default_factory=dict)  # regular expressions replaced in each word
    distinct: Sequence[str] = ()  # words that the rules above would wrongly merge with another
    words: Mapping[str, str] = field(default_factory=dict)  # always rewritten
    endings: Mapping[str, str] = field(default_factory=dict)  # contractions with a single meaning
    clitics: Sequence[str] = ()  # what follows an apostrophe, and belongs to the word before even across a space
    loose_apostrophes: Sequence[str] = ()  # contractions that are no other word without their apostrophe: "dont"
    same: Sequence[Sequence[str]] = ()  # each group's members are equal; one phrase may be in several groups
    fillers: Sequence[str] = ()
    particles: Sequence[str] = ()  # cling to a name, which is still that keyword
    address_signs: Mapping[str, str] = field(default_factory=dict)  # the word for each sign in a web address

    # Spacing
    spacing: Spacing = Spacing.WORDS
    prefixes: Sequence[str] = ()  # may be written apart from the next word: "non profit"
    compounds: Sequence[str] = ()  # may be written as two words: "health care"
    loose_words: Sequence[str] = ()  # never part of a compound: "ein Fall" is not "Einfall"
    solid_words: Sequence[str] = ()  # never a compound, even with a hyphen: "re-sign" is not "resign"

    # Number words
    parsers: Sequence[str] = ()  # text2num's language codes, "zh" or "ja"; with none, CLDR's rules are read
    number_variants: Mapping[str, str] = field(default_factory=dict)  # like `variants`, to meet CLDR's spelling
    joiners: Sequence[str] = ()  # words inside a number: a hundred *and* five
    aliases: Mapping[str, str] = field(default_factory=dict)  # forms that text2num lacks
    values: Mapping[str, str] = field(default_factory=dict)  # words that no library reads; "" for no number
    scales: Mapping[str, int] = field(default_factory=dict)  # as powers of ten
    weak_zeros: Sequence[str] = ()  # mean 0 only beside another number: "oh"
    repeaters: Mapping[str, int] = field(default_factory=dict)  # "double" four
    number_endings: str = ""  # a regular expression for the counters and cases that cling to a number word

    # Quantities
    decimal_comma: bool | None = None  # None if it is not known
    suffixes: Sequence[str] = ()  # regular expressions for what may cling to digits: 21st
    point: Sequence[str] = ()
    minus: Sequence[str] = ()
    dotted_ordinals: bool = False  # "3." or a bare "3" may be third
    months: Sequence[str] = ()  # from January on; beside these, 3 is also third
    short_months: Sequence[str] = ()  # each begins one month's name
    date_words: Sequence[str] = ()  # may stand before each part of a date: *the* 5th *of* May
    currencies: Mapping[str, Sequence[str]] = field(default_factory=dict)
    cents: Sequence[str] = ()
    units: Mapping[str, Sequence[str]] = field(default_factory=dict)
    patterns: Mapping[str, str] = field(default_factory=dict)  # from wording to meaning; see numbers/quantities.py

    # Words that a clip must not lose
    not_numbers: Sequence[str] = ()
    homographs: Sequence[str] = ()  # ordinary words too, so numbers or months only before a measure or beside a number
    before_months: Sequence[str] = ()  # after one of these, a homograph such as "may" is a month
    amounts: Sequence[str] = ()  # numbers in all but form: twice
    measures: Sequence[Sequence[str]] = ()  # part of the number before them; each group is one word's forms
    negations: Sequence[str] = ()  # here and in the next, * stands for any letters
    not_negations: Sequence[str] = ()


@cache
def lexicon_for(language: str) -> Lexicon:
    """The lexicon for a language code, which may be empty or one that has no facts of its own."""
    facts = _merged(_facts(language or "unknown"), _facts("every"))
    facts["spacing"] = Spacing(facts.get("spacing", Spacing.WORDS))
    return Lexicon(language=language, **facts)


def _facts(name: str) -> Facts:
    """What a language's file says, joined with the files that it includes."""
    path = _FOLDER / f"{name}.toml"
    facts = tomllib.loads(path.read_text("utf-8")) if name.isalpha() and path.is_file() else {}
    for included in facts.pop("include", []):
        facts = _merged(facts, _facts(included))
    return facts


def _merged(own: Facts, inherited: Facts) -> Facts:
    """Lists and tables are joined. Of two plain values, the own one counts."""
    merged = inherited | own
    for key in own.keys() & inherited.keys():
        if isinstance(own[key], list):
            merged[key] = [*own[key], *inherited[key]]
        elif isinstance(own[key], dict):
            merged[key] = _merged(own[key], inherited[key])
    return merged
