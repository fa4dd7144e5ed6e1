"""Number words that are read by CLDR's rules."""

import random

import pytest
from unicode_rbnf import RbnfEngine

from asrsnap import score
from asrsnap.languages import NAMES
from asrsnap.scoring.lexicon import lexicon_for

LANGUAGES = [language for language in NAMES if not lexicon_for(language).parsers]


@pytest.mark.parametrize("language", LANGUAGES)
def test_what_cldr_spells_is_read_back_as_that_number_and_no_other(language):
    engine, chance = RbnfEngine.for_language(language), random.Random(language)
    for number in [0, *(chance.randrange(10**digits) for digits in (1, 2, 3, 3, 4, 5, 6, 8))]:
        words = chance.choice(sorted(engine.format_number(number).text_by_ruleset.values()))
        assert score(words, str(number), language=language).mixed.errors == 0, words
        assert score(words, str(number + 1), language=language).mixed.errors > 0, words


def test_a_language_without_rules_has_only_digits():
    assert score("ogún 1,5", "20 1,5", language="yo").mixed.errors == 1


def test_an_endless_number_word_is_no_number():
    assert score("сто " + "и" * 3000 + " пет", "105", language="mk").mixed.errors == 3
