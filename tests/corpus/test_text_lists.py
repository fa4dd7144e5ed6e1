"""Lists of a name and a text that have more columns, and no header to say which is which."""

import pytest

from asrsnap.corpus.text_lists import parse_named
from asrsnap.errors import AsrsnapError


@pytest.mark.parametrize(
    ("saved", "text", "speaker"),
    [
        ("a.wav|Feed the hens.|0\nb.wav|Lock up.|1", "Feed the hens.", "0"),
        ("a.wav|p225|feed the hens\nb.wav|p226|lock up", "feed the hens", "p225"),
        ("a.wav|feed the hens|Ann Lee\nb.wav|lock up|Bo Ek", "feed the hens", "Ann Lee"),
        ("a.wav|Good morning.|ann\nb.wav|Good morning.|bob", "Good morning.", "ann"),
        ("a.wav|yes|ann\nb.wav|no|ann", "yes", "ann"),
        ("my a.wav|小王|ZH|请把门关上\nmy b.wav|小李|ZH|今天天气很好", "请把门关上", "小王"),
        ("a|Take 2 now.|Take two now.|ann\nb|Lock up.||bob", "Take two now.", "ann"),
        ("a|In 1984.|In nineteen eighty-four.", "In nineteen eighty-four.", ""),
        ("a|Feed the hens.|1.52|\nb|Lock up.|0.9|", "Feed the hens.", ""),
        ('"a"|"Feed the hens."|"ann"', "Feed the hens.", "ann"),
    ],
)
def test_a_column_between_bars_is_known_by_what_it_holds(saved, text, speaker):
    first = parse_named(saved, "list.txt")[0]
    assert first.text == text
    assert first.speaker == speaker


@pytest.mark.parametrize(
    "saved",
    ["a|yes|ann\nb|no|bob", "a|Feed the hens.|Nourris les poules.", "a.wav,Feed the hens.,ann\nb.wav,Lock up.,0"],
)
def test_columns_in_doubt_need_a_header(saved):
    with pytest.raises(AsrsnapError, match="header row"):
        parse_named(saved, "list.txt")


def test_commas_in_a_text_are_no_columns():
    assert parse_named("a.wav,Yes, 1,000", "list.txt")[0].text == "Yes, 1,000"
