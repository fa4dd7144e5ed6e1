"""Faults in one stretch of word times, which an average over the clip would hide."""

from asrsnap.judge.results import WHOLE
from asrsnap.records.clip import Clip
from asrsnap.records.transcript import Transcript, Word
from judging import made_up_words, state_of


def judged(change, *, words, clips=1, changed_clips=None):
    """`change` is given each word with its place, and returns its new times or None."""
    rows = []
    for number in range(clips):
        said = made_up_words(words, start=number * words)
        old = tuple(Word(word, 5 + 0.4 * place, 5.35 + 0.4 * place) for place, word in enumerate(said))
        new = tuple(filter(None, map(change, range(words), old))) if number < (changed_clips or clips) else old
        text = " ".join(said)
        rows.append((Clip(f"c{number}", text=text), Transcript(text, words=old), Transcript(text, words=new)))
    return state_of(rows).result


def titles(result):
    return {finding.title for finding in result.findings}


def late(seconds, places):
    return lambda place, word: Word(word.text, word.start + seconds, word.end + seconds) if place in places else word


def starts_earlier(seconds):
    return lambda place, word: word._replace(start=word.start - seconds) if place == 0 else word


def test_a_late_passage_fails_and_names_its_words():
    [finding] = judged(late(seconds=1, places=range(290, 300)), words=300).findings
    assert finding.title == "the times of a passage moved"
    assert finding.causes[0].new.startswith(made_up_words(count=300)[290])


def test_a_few_late_words_pass():
    assert judged(late(seconds=1, places=range(297, 300)), words=300).passed


def test_a_passage_at_one_instant_fails():
    result = judged(lambda place, word: Word(word.text, start=45, end=45) if 100 <= place < 115 else word, words=300)
    assert titles(result) == {"the times of a passage moved"}


def test_words_that_lost_their_times_fail():
    assert titles(judged(lambda place, word: word if place < 70 else None, words=300)) == {"words lost their times"}


def test_one_word_stretched_by_seconds_fails():
    assert titles(judged(starts_earlier(seconds=4), words=20)) == {"a word was stretched"}


def test_a_first_word_stretched_a_little_fails_only_clip_after_clip():
    assert judged(starts_earlier(seconds=1), words=20, clips=30, changed_clips=2).passed
    [finding] = judged(starts_earlier(seconds=1), words=20, clips=30, changed_clips=9).sets[WHOLE].findings
    assert finding.title == "first words were stretched"
