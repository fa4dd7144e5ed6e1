"""Following a live model's text as it changes."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asrsnap.engines.live import LiveOptions
from asrsnap.records.transcript import Recognition, Transcript, recognition_as_json, recognition_from_json
from timelines import timeline_of


def follow(*texts):
    """The timeline of texts that come a second apart, from 1 s on."""
    return timeline_of(enumerate(texts, 1), duration=len(texts))


def test_a_word_has_the_time_at_which_it_showed_for_good():
    timeline = follow("", "send", "send fifteen", "send fifty", "send", "send fifty boxes")
    assert timeline.words == (("send", 2), ("fifty", 6), ("boxes", 6))
    assert timeline.taken_back == (("fifteen", 3, 4), ("fifty", 4, 5))


def test_a_revised_word_leaves_the_later_ones_their_times():
    timeline = follow("sand", "sand the boxes", "please send the boxes")
    assert timeline.words == (("please", 3), ("send", 3), ("the", 2), ("boxes", 2))
    assert timeline.taken_back == (("sand", 1, 3),)


def test_case_and_punctuation_take_nothing_back():
    timeline = follow("yes.", "yes please", "Yes, please - now!")
    assert timeline.words == (("Yes,", 1), ("please", 2), ("now!", 3))
    assert not timeline.taken_back


def test_a_word_that_comes_in_pieces_shows_when_it_is_whole():
    timeline = follow("de", "dep", "depot", "depot now")
    assert timeline.words == (("depot", 3), ("now", 4))
    assert timeline.taken_back == ()
    assert timeline.first_word == 3


def test_the_first_word_counts_from_its_first_showing():
    assert follow("", "send", "sand", "send it").first_word == 2
    assert follow("uh send", "uh send it", "send it").first_word == 1
    assert follow("uh", "").first_word is None


def test_each_character_of_an_unspaced_script_is_a_word():
    timeline = follow("你", "你号", "你好。")
    assert timeline.words == (("你", 1), ("好", 3))
    assert timeline.taken_back == (("号", 2, 3),)


@settings(max_examples=100)
@given(st.lists(st.lists(st.sampled_from(["a", "ab", "b", "C", "d."]), max_size=6).map(" ".join), min_size=1))
def test_the_words_are_the_last_texts_and_each_stayed_in_view(texts):
    timeline = follow(*texts)
    assert [word.text for word in timeline.words] == texts[-1].split()
    for word in timeline.words:
        assert all(word.text in text.split() for text in texts[word.shown - 1 :])
    assert all(word.shown < word.withdrawn for word in timeline.taken_back)


def test_a_change_far_back_leaves_every_other_word_its_time():
    texts = [("So", "so")[count % 2] + "".join(f" w{number}" for number in range(count)) for count in range(200)]
    timeline = follow(*texts)
    assert [word.shown for word in timeline.words] == list(range(1, len(texts) + 1))
    assert not timeline.taken_back


@pytest.mark.parametrize("space", [" ", ""], ids=["words", "characters"])
@given(gap=st.integers(3, 300), edits=st.lists(st.sampled_from(["lose", "add", "swap"]), min_size=1, max_size=20))
def test_changes_all_over_a_long_text_touch_only_their_own_words(space, gap, edits):
    old = [f"w{number}" if space else chr(ord("一") + number) for number in range(gap * len(edits) + 1)]
    other = "other" if space else "ก"
    new, lost = [], []
    for number, edit in enumerate(edits):
        word, *rest = old[number * gap : (number + 1) * gap]
        new += {"lose": [], "add": [other, word], "swap": [other]}[edit] + rest
        lost += [] if edit == "add" else [word]
    new += [old[-1], other]
    timeline = follow(space.join(old), space.join(new))
    assert timeline.words == tuple((word, 2 if word == other else 1) for word in new)
    assert [word.text for word in timeline.taken_back] == lost


@pytest.mark.parametrize("opening", ["So", "so,", "and so", "", "well so", "so word, word, word, word, word,"])
def test_a_text_that_repeats_itself_loses_no_word_to_a_change_before_it(opening):
    repeats = 500
    timeline = follow("so" + " word" * repeats, opening + " word" * (repeats - opening.count("word")))
    assert [word.shown for word in timeline.words if word.text.startswith("word")] == [1] * repeats
    assert "word" not in [word.text for word in timeline.taken_back]


@given(length=st.integers(1, 100), place=st.integers(2, 100))
def test_words_added_to_a_repeated_passage_take_none_back(length, place):
    old = [f"w{number % length}" for number in range(400)]
    new = ["well", *old[:place], "so", *old[place:]]
    assert not follow(" ".join(old), " ".join(new)).taken_back


def test_a_timeline_reaches_json_only_for_a_live_model():
    recognition = Recognition(Transcript("send", live=follow("sand", "send")))
    assert recognition_from_json(recognition_as_json(recognition)) == recognition
    assert "live" not in recognition_as_json(Recognition(Transcript("send")))


def test_true_stands_for_the_default_options():
    assert LiveOptions.model_validate(True) == LiveOptions()
