"""What the reports show of a live clip."""

from asrsnap.records.transcript import Transcript
from asrsnap.report.html.live import MOST_WORDS, timeline_data
from asrsnap.report.phrases import clip_remarks
from judging import judged_clip, made_up_words
from timelines import timeline_of


def live(*updates):
    return Transcript(updates[-1][1], live=timeline_of(updates, duration=2))


OLD = live((0.5, "send"), (1, "send the"), (1.5, "send the boxes"))
NEW = live((0.4, "sand"), (1, "send"), (2, "send a boxes"))


def test_each_word_has_a_row_with_its_time_on_each_side():
    data = timeline_data(judged_clip("", OLD, NEW))
    assert data["rows"] == [("send", 0.5, 1), ("the", 1, None), ("a", None, 2), ("boxes", 1.5, 2)]
    assert data["takenBack"] == {"old": {"count": 0, "words": ()}, "new": {"count": 1, "words": (("sand", 0.4, 1),)}}
    assert data["open"]
    assert not timeline_data(judged_clip("", OLD, OLD))["open"]


def test_a_side_that_is_not_live_has_no_marks():
    assert timeline_data(judged_clip("", "send it", live((1, "send"))))["rows"] == [("send", None, 1)]
    assert timeline_data(judged_clip("", "send it", "send")) is None


def test_a_long_clip_is_thinned_out():
    long = live((1, " ".join(made_up_words(2 * MOST_WORDS))))
    data = timeline_data(judged_clip("", long, long))
    assert len(data["rows"]) == MOST_WORDS
    assert data["step"] == 2


def test_a_remark_says_what_moved():
    assert clip_remarks(judged_clip("", OLD, NEW)) == ["its words come 0.5 s later", "1 word taken back, was 0"]
    assert clip_remarks(judged_clip("", NEW, OLD))[0] == "its words come 0.5 s sooner"
    assert clip_remarks(judged_clip("", OLD, OLD)) == []
