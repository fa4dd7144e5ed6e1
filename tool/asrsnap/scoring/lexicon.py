"""What the default normalizer knows about a language. The facts are in languages/*.toml."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

_FOLDER = files("asrsnap.scoring") / "languages"


@dataclass(frozen=True, eq=False)
class Lexicon:
    # Spelling
    letters: Mapping[str, str] = field(default_factory=dict)  # replaced before lower-casing
    simplify: bool = False  # traditional Chinese becomes simplified
    elides: bool = False  # an apostrophe ends a word
    british: bool = False  # British spellings become American
    distinct: Sequence[str] = ()  # words that case folding or a spelling list would wrongly merge with another
    words: Mapping[str, str] = field(default_factory=dict)  # always rewritten
    endings: Mapping[str, str] = field(default_factory=dict)  # contractions with a single meaning
    same: Sequence[Sequence[str]] = ()  # each group's members are equal; one phrase may be in several groups
    fillers: Sequence[str] = ()

    # Numbers
    parsers: Sequence[str] = ()  # text2num's language codes, "zh" or "ja"
    decimal_comma: bool | None = None  # None: not known
    suffixes: Sequence[str] = ()  # what may cling to digits: 21st
    joiners: Sequence[str] = ()  # words inside a number: a hundred *and* five
    aliases: Mapping[str, str] = field(default_factory=dict)  # forms that the parser lacks
    values: Mapping[str, str] = field(default_factory=dict)  # words that it cannot read; "" for no number
    scales: Mapping[str, int] = field(default_factory=dict)  # as powers of ten
    point: Sequence[str] = ()
    minus: Sequence[str] = ()
    dotted_ordinals: bool = False  # "3." is third, and the dot does not survive tokenizing
    months: Sequence[str] = ()  # beside these, 3 is also third
    currencies: Mapping[str, Sequence[str]] = field(default_factory=dict)
    cents: Sequence[str] = ()
    units: Mapping[str, Sequence[str]] = field(default_factory=dict)
    patterns: Mapping[str, str] = field(default_factory=dict)  # wording -> meaning; see quantities.py

    # Words that a clip must not lose. Phrases are written as normalized; a final * stands for any ending.
    not_numbers: Sequence[str] = ()
    amounts: Sequence[str] = ()  # numbers in all but form: twice
    measures: Sequence[Sequence[str]] = ()  # part of the number before them; each group is one word's forms
    negations: Sequence[str] = ()
    not_negations: Sequence[str] = ()


@cache
def _facts(language: str) -> dict[str, Any]:
    name = language or "unknown"
    own = _FOLDER / f"{name}.toml"
    if own.is_file():
        facts = tomllib.loads(own.read_text("utf-8"))
    else:
        facts = tomllib.loads((_FOLDER / "others.toml").read_text("utf-8")).get(name, {})
    for parent in facts.pop("include", []):
        for key, inherited in _facts(parent).items():
            if isinstance(inherited, list):
                facts[key] = [*facts.get(key, []), *inherited]
            elif isinstance(inherited, dict):
                mine = facts.get(key, {})
                both = {k: [*mine[k], *v] for k, v in inherited.items() if k in mine and isinstance(v, list)}
                facts[key] = inherited | mine | both
            else:
                facts.setdefault(key, inherited)
    return facts


@cache
def lexicon_for(language: str) -> Lexicon:
    return Lexicon(**_facts(language))


@cache
def american_spellings() -> dict[str, str]:
    from breame.data.spelling_constants import BRITISH_ENGLISH_SPELLINGS

    # The list has a few pairs that point both ways; an American form is never rewritten.
    american = set(BRITISH_ENGLISH_SPELLINGS.values())
    return {
        british: word
        for british, word in BRITISH_ENGLISH_SPELLINGS.items()
        if british not in american and word.isalpha()
    }
