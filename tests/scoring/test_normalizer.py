import pytest

from asrsnap import AsrsnapError, score
from asrsnap.languages import language_code, reported_language
from asrsnap.scoring import tokens


def test_choices():
    assert score("um yes", "yes", drop_fillers=True).mixed.errors == 0
    assert score("えーと、はい", "はい", language="ja", drop_fillers=True).mixed.errors == 0
    assert score("ask Jon Smyth", "ask john smith", equivalences=[["Jon Smyth", "John Smith"]]).mixed.errors == 0
    assert score("Yes. 1,500", "yes 1500", normalizer="none").mixed.errors == 2
    assert score("take it (not now)", "take it", normalizer="whisper").mixed.errors == 0


def test_an_unknown_choice_is_refused():
    with pytest.raises(AsrsnapError, match='Did you mean "whisper"'):
        score("a", "a", normalizer="wisper")


def test_text_past_the_limit_is_refused():
    with pytest.raises(AsrsnapError, match="over the limit"):
        score("a " * 600_000, "a")


def test_languages_by_code_or_name():
    written = ["en-US", "eng", "ENGLISH", "Mandarin", "zh_CN", "zh+en", "Tagalog", "no", "Swahili"]
    assert list(map(language_code, written)) == ["en", "en", "en", "zh", "zh", "zh", "fil", "no", "sw"]
    with pytest.raises(AsrsnapError, match="unknown"):
        language_code("gibberish tongue")
    assert reported_language(" Gibberish Tongue") == "gibberish tongue"


def test_what_is_remembered_is_bounded(monkeypatch):
    most = 2
    monkeypatch.setattr(tokens, "WORDS_REMEMBERED", most)
    lengths = tokens.Memo(len)
    assert [lengths[word] for word in ("a", "bb", "ccc")] == [1, 2, 3]
    assert len(lengths) <= most


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"keywords": "boxes"}, 'keywords should be a list, found the string "boxes"'),
        ({"equivalences": ["gonna", "going to"]}, "each group of equivalences should be a list"),
        ({"transcript": float("nan")}, "transcript should be a string, found nan"),
    ],
)
def test_an_argument_of_the_wrong_shape_is_refused(arguments, message):
    with pytest.raises(AsrsnapError, match=message):
        score(**{"reference": "ten boxes", "transcript": "ten foxes"} | arguments)
