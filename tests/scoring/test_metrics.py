"""The metrics besides the error rate."""

import random
from itertools import permutations

import pytest
from rapidfuzz.distance import Levenshtein

from asrsnap import AsrsnapError, score
from asrsnap.records.counts import Share
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.transcript import Transcript
from asrsnap.scoring.keywords import parse_keywords
from asrsnap.scoring.metrics import Attempt, measure_all
from asrsnap.scoring.normalizer import normalizer_for


def metrics(reference, transcript, *, listed=(), own=(), language="en", **options):
    normalizer = normalizer_for(NormalizerOptions(keywords=frozenset(listed), **options), language)
    return measure_all(Attempt(reference, Transcript(transcript), normalizer, own))


@pytest.mark.parametrize("reference", ["it's a well-known road", "IT'S LATE", "[Noise] yes", "<v Ann>yes", ""])
def test_a_plain_reference_has_nothing_to_show(reference):
    assert metrics(reference, "Yes, it's late.") == {}


@pytest.mark.parametrize(
    ("reference", "transcript", "errors", "marks"),
    [
        ("Yes, Anna left. Did Tom stay?", "Yes anna left. Did Tom stay.", 2, 3),
        ("Yes, Anna left.", "Yes, Hannah has left.", 0, 2),
        ("It costs 1,500.25 now.", "It costs, 1500.25 now.", 1, 1),
        ("He said “go”…", 'He said "go"...', 0, 3),
        ("你好，世界。", "你好世界。", 1, 2),
        ("Speaker 1: [noise] Go.", "Go.", 0, 1),
        ("Yes, go.", "", 2, 2),
    ],
)
def test_punctuation(reference, transcript, errors, marks):
    assert metrics(reference, transcript)["punctuation"] == Share(count=errors, of=marks)


def test_case_counts_only_the_right_words():
    assert metrics("Anna met the NHS", "anna met a NHS")["case"] == Share(count=1, of=3)


@pytest.mark.parametrize("given", ["listed", "own"])
@pytest.mark.parametrize(
    ("keyword", "text"),
    [
        ("Monro", "Monro's house"),
        ("B12", "take b twelve now"),
        ("NHS", "the n h s"),
        ("Coca-Cola", "a cocacola"),
        ("Jon", "ask John"),
        ("北京", "我在北京住"),
    ],
)
def test_a_keyword_is_found_in_another_spelling(given, keyword, text):
    options = {given: (keyword,), "equivalences": (("Jon", "John"),)}
    assert metrics(text, text, **options)["keyword_recall"] == Share(count=1, of=1)
    assert metrics(text, "no", **options)["keyword_recall"] == Share(count=0, of=1)


@pytest.mark.parametrize("given", ["listed", "own"])
@pytest.mark.parametrize(
    ("language", "keyword", "text"),
    [("tr", "Ankara", "Ankara'da kaldım"), ("ko", "서울", "서울에서 왔어요"), ("ko", "파라과이", "파라과이나 칠레")],
)
def test_a_keyword_is_found_with_an_ending(given, language, keyword, text):
    assert metrics(text, "no", language=language, **{given: (keyword,)})["keyword_recall"] == Share(count=0, of=1)


def test_a_keyword_that_was_not_said_counts_against_precision_alone():
    found = metrics("give her heparin", "give her heparin warfarin", listed=["heparin", "warfarin"], own=("Heparin",))
    assert found == {"keyword_recall": Share(count=1, of=1), "keyword_precision": Share(count=1, of=2)}


def test_with_no_reference_only_a_clips_own_keywords_are_expected():
    assert metrics("", "warfarin", listed=["warfarin"], own=("heparin",)) == {"keyword_recall": Share(count=0, of=1)}


def test_a_list_as_people_save_it():
    assert parse_keywords("# drugs\r\n warfarin \r\n\r\nC#;heparin;\r\n", "names") == {"warfarin", "C#", "heparin"}


@pytest.mark.parametrize(("text", "message"), [("\n", "has no keywords"), ("a\nb\t5\n", "names, line 2")])
def test_a_list_that_could_never_match_is_refused(text, message):
    with pytest.raises(AsrsnapError, match=message):
        parse_keywords(text, "names")


@pytest.mark.parametrize("normalizer", ["default", "none", "whisper"])
def test_a_voice_tag_is_never_a_word(normalizer):
    result = score("<v Dr Ann Lee>we go</v><v.loud Bo>now", "<v 1>we <v 2>go now", normalizer=normalizer)
    assert (result.mixed.errors, result.mixed.tokens) == (0, 3)


def test_labels_in_both_texts_are_speakers():
    result = score("Agent: We go. Caller: Now.", "Speaker 2: We go. Speaker 1: Now.")
    assert result.mixed.errors == 0
    assert result.metrics["speakers"] == Share(count=0, of=3)


@pytest.mark.parametrize("seed", range(20))
def test_cpwer_is_the_fewest_errors_under_any_match_of_labels(seed):
    chance = random.Random(seed)
    sides = [[(chance.randrange(people), chance.choice("abc")) for _ in range(12)] for people in (3, 2 + seed % 3)]
    wanted, written = ([[word for who, word in side if who == one] for one in range(4)] for side in sides)
    fewest = min(sum(map(Levenshtein.distance, wanted, order)) for order in permutations(written))
    texts = ("".join(f"<v {who}>{word}" for who, word in side) for side in sides)
    assert metrics(*texts, name="none")["speakers"] == Share(count=fewest, of=12)
