import pytest

from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.scoring.critical import filler_places, negation_places, number_places
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.scoring.tokens import join
from judging import rules_broken


def marked(places_of, text, language, style=None):
    normalizer = normalizer_for(style or NormalizerOptions(), language)
    tokens = normalizer.tokens(text)
    return join([tokens[at] for at in sorted(places_of(tokens, normalizer.lexicon))])


@pytest.mark.parametrize(
    ("language", "text", "numbers"),
    [
        ("en", "take minus five mg twice for two days", "minus five mg twice two days"),
        ("en", "oh no, no one paid $5 at first", "$ 5"),
        ("en", "dial double oh seven", "double oh seven"),
        ("en", "on the 5th of May", "5th"),
        ("en", "nothing of the kind", ""),
        ("fr", "un homme a bu un litre", "un litre"),
        ("zh", "我们一起等三分钟", "三分钟"),
        ("ru", "около пятнадцати капель", "пятнадцати"),
        ("ru", "одна женщина любит семью и стол", ""),
        ("ru", "через одну минуту", "одну минуту"),
        ("hi", "मुझे पचास हज़ार दे दो", "पचास हजार"),
        ("hi", "दो दिन बाद", "दो दिन"),
        ("pl", "z dwiema osobami", "dwiema"),
        ("tr", "bir adam ona saat beşte geldi", "beşte"),
        ("ko", "이 사원은 삼십분에 만두를", "삼십분에"),
        ("th", "สามารถซื้อสิบห้า", "สิบห้า"),
        ("vi", "năm nay không có hai mươi lăm người", "hai mươi lăm"),
        ("id", "ada lima belas orang", "lima belas"),
    ],
)
def test_numbers_are_seen_and_ordinary_words_are_not(language, text, numbers):
    assert marked(number_places, text, language) == numbers


def test_inflections_of_a_number_are_one_number():
    lexicon = normalizer_for(NormalizerOptions(), "ru").lexicon
    assert number_places(("пять", "минут"), lexicon) == number_places(("пяти", "минуты"), lexicon)
    assert number_places(("пять",), lexicon) != number_places(("шесть",), lexicon)


@pytest.mark.parametrize(
    ("language", "text", "negations"),
    [
        ("en", "I can't, never", "not never"),
        ("en", "i dont know", "dont"),
        ("zh", "非常不好", "不"),
        ("de", "keinen Kaffee", "keinen"),
        ("cs", "nejspíš nemám nebe", "nemám"),
        ("tr", "namaz bilmiyorum", "bilmiyorum"),
        ("ko", "가지않아요 안녕", "가지않아요"),
        ("hi", "मैं नहीं जाऊँगा", "नहीं"),
    ],
)
def test_negations(language, text, negations):
    assert marked(negation_places, text, language) == negations


def test_fillers_may_be_several_tokens():
    assert marked(filler_places, "えーと、はい", "ja") == "えーと"
    assert marked(filler_places, "Э-э, это да", "ru") == "э э"


def test_case_and_punctuation_hide_nothing_from_the_none_normalizer():
    assert marked(negation_places, "No, five.", "en", NormalizerOptions("none")) == "No,"
    assert marked(number_places, "No, five.", "en", NormalizerOptions("none")) == "five."


def test_the_gate_forgives_a_filler_of_several_tokens():
    assert not rules_broken("えーと、はい", "えーと、はい", "はい", language="ja")
