"""Formatting fails when a set of clips moves one way, and passes when a mark moves here and there."""

import random
import re

import pytest

from asrsnap.judge.results import WHOLE
from asrsnap.records.clip import Clip
from judging import judged_clip, state_of

ENGLISH = "Yes, Anna sent 25 boxes to Leeds. Did they come on time?"
CHINESE = "我们一早就出发了，因为路上会很堵。"


def unpunctuated(text):
    return re.sub("[,.?，。]", "", text)


def rows(old, new, *, changed=20, of=20, reference="", **labels):
    clips = [Clip(f"{''.join(labels.values())}{number}", text=reference, labels=labels) for number in range(of)]
    return [(clip, old, new if number < changed else old) for number, clip in enumerate(clips)]


def findings(some_rows, name=WHOLE, **tolerance):
    found = state_of(some_rows, **tolerance).result.sets[name].findings
    return [finding for finding in found if finding.rule == "formatting_drift"]


def titles(some_rows, **tolerance):
    return [finding.title for finding in findings(some_rows, **tolerance)]


@pytest.mark.parametrize(
    ("old", "new", "title"),
    [
        (ENGLISH, unpunctuated(ENGLISH), "punctuation was lost"),
        (unpunctuated(ENGLISH), ENGLISH, "punctuation was added"),
        (CHINESE, unpunctuated(CHINESE), "punctuation was lost"),
        (ENGLISH, ENGLISH.lower(), "capitalization was lost"),
        (ENGLISH, ENGLISH.upper(), "capitalization was added"),
        (ENGLISH, ENGLISH.replace("25", "twenty five"), "the use of digits for numbers was lost"),
        ("我有二十五本书", "我有25本书", "the use of digits for numbers was added"),
        (ENGLISH, ENGLISH.replace("?", "."), "the mark ? was lost"),
        (CHINESE, CHINESE.replace("，", ","), "the mark ， was lost"),
        ("I don't know", "I dont know", "punctuation was lost"),
        (ENGLISH, ENGLISH.replace(", ", ",").replace(". ", "."), "the space after a mark was lost"),
        (ENGLISH, ENGLISH.replace(",", " ,"), "the space before a mark was added"),
        (CHINESE, " ".join(CHINESE), "the space between characters was added"),
        (ENGLISH, ENGLISH.replace(". ", ".\n"), "a line break was added"),
        (ENGLISH, ENGLISH.replace(" ", "\xa0"), "a tab or a special space was added"),
        ("It rose by 5%", "It rose by 5 percent", "the use of signs such as % and $ was lost"),
        (ENGLISH, f">> {ENGLISH}", "the use of signs such as % and $ was added"),
        ("We paid 1,500 for it", "We paid 1500 for it", "the comma inside a number was lost"),
        ("25冊のPDF", "２５冊のＰＤＦ", "the use of wide letters and digits was added"),
        ("मुझे 25 दो", "मुझे २५ दो", "the use of a script's own digits was added"),
    ],
)
def test_a_set_that_moves_one_way_fails_and_says_what_moved(old, new, title):
    assert f"{title} in 20 of 20 clips" in titles(rows(old, new))


def test_a_finding_carries_the_characters_that_changed():
    [finding] = findings(rows(ENGLISH, ENGLISH.replace(",", "")))
    assert [(cause.old, cause.new) for cause in finding.causes] == [("Yes, Anna", "Yes Anna")]


@pytest.mark.parametrize(("changed", "of"), [(1, 1), (3, 20), (12, 400)])
def test_a_comma_here_and_there_passes(changed, of):
    assert titles(rows(ENGLISH, ENGLISH.replace(",", ""), changed=changed, of=of)) == []


@pytest.mark.parametrize(("changed", "of"), [(3, 3), (7, 20), (25, 200)])
def test_all_marks_lost_in_a_part_of_the_set_fails(changed, of):
    assert titles(rows(ENGLISH, unpunctuated(ENGLISH), changed=changed, of=of))


def test_a_small_move_in_every_clip_of_a_small_set_fails():
    assert titles(rows(ENGLISH, "y" + ENGLISH[1:], of=5)) == ["capitalization was lost in 5 of 5 clips"]


def test_a_new_mark_in_a_few_clips_of_many_passes():
    assert titles(rows(ENGLISH, ENGLISH.replace(",", ";"), changed=8, of=500)) == []


def test_one_long_recording_counts_by_its_passages():
    hour = " ".join([ENGLISH] * 100)
    assert titles(rows(hour, hour.lower(), of=1)) == ["capitalization was lost in 1 of 1 clip"]


def test_a_slice_is_judged_on_its_own():
    both = rows(ENGLISH, ENGLISH, of=200, team="a") + rows(CHINESE, unpunctuated(CHINESE), of=6, team="b")
    assert titles(both, name="team=b") == ["punctuation was lost in 6 of 6 clips"]


def scattered_formatting(seed, share):
    chance = random.Random(seed)

    def restyled(word):
        if chance.random() < share:
            word = word.removesuffix(",") if word.endswith(",") else f"{word},"
        return word[0].swapcase() + word[1:] if chance.random() < share else word

    def take():
        return " ".join(map(restyled, ENGLISH.split()))

    return [(Clip(f"c{number}"), take(), take()) for number in range(50)]


@pytest.mark.parametrize("seed", range(10))
def test_a_touchy_model_that_scatters_commas_and_capitals_passes(seed):
    assert titles(scattered_formatting(seed, share=0.02)) == []


def test_formatting_that_moves_far_more_than_the_words_fails():
    assert "punctuation changed far more than the words did" in titles(scattered_formatting(seed=0, share=0.3))


def test_the_marks_of_a_lost_sentence_are_not_formatting():
    assert titles(rows(ENGLISH, "Yes, Anna sent 25 boxes to Leeds.")) == []


@pytest.mark.parametrize("preset", ["strict", "no-worse"])
def test_every_preset_judges_it(preset):
    assert titles(rows(ENGLISH, ENGLISH.lower()), preset=preset)


def test_a_move_towards_the_reference_is_good_news():
    gain = rows(ENGLISH.lower(), ENGLISH, reference=ENGLISH)
    assert [finding.good_news for finding in findings(gain)] == [True]
    assert titles(gain, preset="no-worse") == []


@pytest.mark.parametrize("tolerance", [{"formatting": False}, {"slices": {"team=a": {"formatting": False}}}])
def test_it_can_be_turned_off(tolerance):
    assert state_of(rows(ENGLISH, ENGLISH.lower(), team="a"), **tolerance).result.passed


def test_written_as_true_it_fails_one_clip_for_one_comma():
    [finding] = judged_clip("", ENGLISH, ENGLISH.replace(",", ""), formatting=True).findings
    assert [(cause.old, cause.new) for cause in finding.causes] == [("Yes, Anna", "Yes Anna")]
