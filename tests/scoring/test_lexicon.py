from itertools import chain

import pytest

from asrsnap.languages import NAMES
from asrsnap.scoring.lexicon import lexicon_for
from asrsnap.scoring.spelling import splitter_for
from asrsnap.scoring.tokens import as_written

WORD_LISTS = """
    fillers prefixes compounds loose_words solid_words joiners values scales repeaters point minus not_numbers
    months homographs amounts negations not_negations
"""


@pytest.mark.parametrize("language", NAMES)
def test_each_language_has_its_lists_written_as_normalized(language):
    lexicon = lexicon_for(language)
    assert lexicon.fillers
    assert lexicon.negations
    lists = [getattr(lexicon, name) for name in WORD_LISTS.split()]
    lists += [*lexicon.measures, *lexicon.units.values(), *lexicon.currencies.values()]
    entries = [entry.replace("*", "").replace("_", " ") for entry in chain.from_iterable(lists)]
    assert [entry for entry in entries if splitter_for(lexicon).split(entry) != as_written(entry)] == []


def test_a_language_adds_to_those_that_it_includes():
    assert {"蚊", "美元", "dollars"} <= set(lexicon_for("yue").currencies["$"])
