"""SRT and WebVTT, as people and programs write them."""

import pytest

from asrsnap.corpus.subtitles import parse_cues, parse_subtitles
from asrsnap.corpus.transcripts import parse_output
from asrsnap.errors import AsrsnapError


def srt(*screens):
    """A cue for each screen, a second long, one right after another."""
    return "".join(f"{n + 1}\n00:00:{n:02},000 --> 00:00:{n + 1:02},000\n{text}\n\n" for n, text in enumerate(screens))


def texts(saved):
    return [cue.text for cue in parse_subtitles(saved, "a.srt")]


@pytest.mark.parametrize(
    "saved",
    [
        srt("Room\n42", "7"),
        srt("Room\n42", "7").replace("\n", "\r\n"),
        srt("Room\n42", "7").replace("\n\n", "\n"),
        srt("Room\n42", "7").replace("\n\n", "\n \n\n"),
        srt("Room\n42", "7").replace(",000", ""),
        srt("\nRoom\n\n\n42", "7"),
        "0:00:00.5 --> 0:00:01.25 X1:10\nRoom\n42\n\n0:00:02,0000 --> 0:00:03,0000\n7",
    ],
)
def test_no_word_of_untidy_subtitles_is_lost(saved):
    assert texts(saved) == ["Room 42", "7"]


def test_subtitles_are_known_without_their_suffix():
    assert [cue.text for cue in parse_cues(srt("Yes"), "out.txt")] == ["Yes"]


def test_impossible_times_are_refused():
    with pytest.raises(AsrsnapError, match="line 2: expected times"):
        texts("1\n00:00:75,000 --> 00:00:76,000\nYes\n")


def test_youtubes_captions_give_each_line_once():
    saved = (
        "WEBVTT\nKind: captions\n\n00:00.000 --> 00:01.000\n \nno<00:00.500><c> no</c>\n\n"
        "00:01.000 --> 00:01.010\nno no\n \n\n00:01.010 --> 00:02.000\nno no\nno<00:01.500><c> no</c>\n\n"
        "00:02.000 --> 00:02.010\nno no\n \n\n00:02.010 --> 00:03.000\nno no\nstop\n"
    )
    cues = parse_subtitles(saved, "a.vtt")
    assert [(cue.start, cue.text) for cue in cues] == [(0, "no no"), (1.01, "no no"), (2.01, "stop")]


def test_captions_that_roll_up_give_each_line_once():
    assert texts(srt("a", "a\nb", "a\nb\nc", "b\nc\nd", "e")) == ["a", "b", "c", "d", "e"]


def test_a_line_that_was_said_twice_is_kept():
    assert texts(srt("No.", "No.")) == ["No.", "No."]
    assert texts(srt("Go?", "Yes.", "Yes.\nNow.", "Why?", "Rain.")) == ["Go?", "Yes.", "Yes. Now.", "Why?", "Rain."]


@pytest.mark.parametrize(
    "saved",
    [
        srt("<v Ann>Go.", "Now. <v.loud Bo>Why?</v>"),
        srt("ANN: Go.\nNow.", "BO: Why?"),
        srt("Ann Lee:\nGo.", "Now.\n- Dr. Bo: Why?"),
        srt("[SPEAKER_00]: Go. Now.", "[SPEAKER_01]: Why?"),
        "[00:00:00.000 --> 00:00:01.000]  (speaker 0) Go. Now.\n[00:00:01.000 --> 00:00:02.000]  (speaker 1) Why?\n",
    ],
)
def test_labels_become_turns_and_leave_the_text(saved):
    transcript = parse_output(saved, "the output")
    assert transcript.text == "Go. Now. Why?"
    assert [turn.text for turn in transcript.turns] == ["Go. Now.", "Why?"]


@pytest.mark.parametrize("said", [("Note: go at 9:30.", "Yes."), ("He said: go.", "She said: no."), ("NOTE: GO.",)])
def test_a_colon_in_speech_is_no_label(said):
    assert texts(srt(*said)) == list(said)


def test_webvtt_without_cues_is_silence():
    assert texts("WEBVTT\nKind: captions\n\nNOTE no speech\n") == []
