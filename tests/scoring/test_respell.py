import random

from asrsnap import Counts, score
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.scoring.normalizer import normalizer_for


def respelled(reference, transcript, language="en"):
    normalizer = normalizer_for(NormalizerOptions(), language)
    return " ".join(normalizer.respell(normalizer.tokens(reference), normalizer.tokens(transcript)))


def test_only_what_means_the_same_takes_the_references_spelling():
    assert respelled("the b b c paid five, then six", "a BBC paid 5, then 7") == "a b b c paid five then 7"


def test_an_error_beside_a_number_counts_once():
    assert score("send twenty five boxes", "sent 25 foxes").mixed == Counts(4, substitutions=2)


def test_a_number_is_equal_only_in_its_own_place():
    assert respelled("five boxes of red and green pens", "boxes of red and green pens 5").endswith("pens 5")


def test_a_long_list_of_numbers_has_no_anchors_to_lean_on():
    tens = {2: "twenty", 3: "thirty", 4: "forty"}
    ones = {1: "one", 2: "two", 3: "three"}
    pairs = random.Random(0).choices([(ten, one) for ten in tens for one in ones], k=100)
    spoken = " ".join(f"{tens[ten]} {ones[one]}" for ten, one in pairs)
    digits = " ".join(f"{ten}{one}" for ten, one in pairs)
    assert score(spoken, digits).mixed == Counts(200)


def test_spacing_is_found_within_a_long_difference():
    assert "b b c" in respelled("red " * 30 + "b b c", "blue " * 30 + "BBC")
