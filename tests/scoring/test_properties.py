"""What holds for any text, tried on seeded jumbles of awkward pieces."""

import random

import pytest

from asrsnap import normalize, score
from asrsnap.languages import NAMES
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.scoring.critical import negation_places, number_places
from asrsnap.scoring.normalizer import normalizer_for

PIECES = """
    one hundred million and a point minus oh double 0 5 1,500 7.15 . , : - ' $ % @ / [ ] < > n't 's com ß İ
    二 十 万 点 零 两 廿 mil y сто и ноль सौ न् य़े و ة ى ห้า สิบ 만 원 hòa uý \u0301 \u200c \u200b ² ½ \x00 😀
"""


def jumbles(seed, count):
    chance = random.Random(seed)
    for _ in range(count):
        pieces = chance.choices(PIECES.split(), k=chance.randint(0, 12))
        yield "".join(piece + chance.choice(["", " ", " "]) for piece in pieces)


@pytest.mark.parametrize("language", ["", *NAMES])
def test_any_text_is_scored_and_the_reference_sets_the_length(language):
    normalizer = normalizer_for(NormalizerOptions(), language)
    for reference, transcript in zip(jumbles(language, 12), jumbles(f"other {language}", 12), strict=True):
        once = normalize(reference, language=language)
        assert normalize(once, language=language) == once
        itself = score(reference, reference, language=language).mixed
        assert itself.errors == 0
        assert score(reference, transcript, language=language).mixed.tokens == itself.tokens
        tokens = normalizer.tokens(transcript)
        for places in (number_places, negation_places):
            assert set(places(tokens, normalizer.lexicon)) <= set(range(len(tokens)))
