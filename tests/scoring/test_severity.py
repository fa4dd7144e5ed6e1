import pytest

from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.transcript import Transcript
from asrsnap.scoring.metrics import Attempt
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.scoring.severity import severity


def severity_of(reference, transcript, language):
    attempt = Attempt(reference, Transcript(transcript), normalizer_for(NormalizerOptions(), language))
    return severity(attempt.wanted, attempt.written, language)


@pytest.mark.parametrize(
    ("language", "reference", "milder", "worse"),
    [
        ("en", "take the warfarin now", "take a warfarin now", "take the now"),
        ("en", "take the warfarin now", "take the warfarine now", "take the terrapin now"),
        ("en", "do not eat the cake", "do not eat cake", "do eat the cake"),
        ("en", "we owe it 15", "we owe is 15", "we owe it 16"),
        ("zh", "我的鹦鹉", "我鹦鹉", "我的鹉"),
        ("ja", "私の猫です", "私猫です", "私のです"),
        ("", "the 鹦鹉 sang", "a 鹦鹉 sang", "the sang"),
        ("yo", "ile mi tobi", "ile mi tob", "ile mi"),
    ],
)
def test_what_a_reader_minds_more_is_worse(language, reference, milder, worse):
    assert 0 < severity_of(reference, milder, language) < severity_of(reference, worse, language)


def test_form_costs_nothing_and_neither_does_length():
    assert severity_of("Twenty five.", "25", "en") == 0
    assert severity_of("a red boat", "a red goat", "en") == severity_of("we saw a red boat", "we saw a red goat", "en")
