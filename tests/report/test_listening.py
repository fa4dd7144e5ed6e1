"""What the HTML report plays: audio that is loud enough, and the moments at which the words changed."""

from dataclasses import replace

import numpy as np

from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.transcript import Transcript, Turn, Word
from asrsnap.report.html.audio import make_sound
from asrsnap.report.html.quotes import changed_spans, clip_quoter
from asrsnap.scoring.normalizer import normalizer_for
from judging import judged_clip


def timed(text):
    """A word at the start of each second."""
    return Transcript(text, words=tuple(Word(word, at, at + 0.2) for at, word in enumerate(text.split())))


def spans(old, new):
    return changed_spans(judged_clip("", old, new), normalizer_for(NormalizerOptions(), "en"))


def test_the_changed_words_are_found_by_whichever_side_has_times():
    old, new = "Take the red pill, then rest", "take the blue pill then rest today"
    assert spans(timed(old), timed(new)) == [(1.7, 2.5), (5.7, 6.5)]
    assert spans(timed(old), Transcript(new)) == [(1.7, 2.5), (4.7, 5.5)]
    assert spans(Transcript(old), Transcript(new)) == []


def test_lost_words_are_played_where_they_were():
    assert spans(timed("one way or the other"), timed("one way or")) == [(2.7, 4.5)]
    assert spans(Transcript("go and rest"), timed("go rest")) == [(0, 1.5)]
    assert spans(timed("go"), Transcript("", words=())) == [(0, 0.5)]


def test_a_turn_is_quoted_where_the_reference_spells_it_in_fewer_words():
    question, answer = "how many of these do you want today", "one hundred and twenty five"
    old = replace(timed(f"{question} {answer}"), turns=(Turn("A", question), Turn("B", answer)))
    new = replace(old, turns=(Turn("A", old.text),))
    clip = judged_clip(f"{question} 125", old, new)
    [cause] = clip.findings[0].causes
    assert clip_quoter(clip, normalizer_for(NormalizerOptions(), "en")).quote(cause).span


def test_quiet_audio_is_turned_up_even_with_a_click_in_it():
    tone = np.sin(np.arange(8000) / 9).astype(np.float32)
    whisper = tone / 100
    whisper[100] = 1
    assert [make_sound(samples).gain for samples in (tone / 2, whisper, tone / 10**6, tone * 0)] == [0, 33, 36, 0]
