"""Other labels for the same people pass; people merged, split or confused fail."""

import pytest

from asrsnap.judge.results import WHOLE
from asrsnap.records.clip import Clip
from asrsnap.records.transcript import Transcript, turns_of
from judging import judged_clip, made_up_words, rules_broken, state_of


def said(*runs):
    """A transcript from each speaker's label and number of words."""
    labels = [label for label, words in runs for _ in range(words)]
    words = made_up_words(len(labels))
    return Transcript(" ".join(words), turns=turns_of(zip(labels, words, strict=True)))


def tagged(transcript):
    return " ".join(f"<v {speaker}>{text}</v>" for speaker, text in transcript.turns)


CALL = said(("1", 10), ("2", 10), ("1", 10), ("2", 10))
RELABELLED = said(("2", 10), ("1", 10), ("2", 10), ("1", 10))
MERGED = said(("1", 40))


@pytest.mark.parametrize("reference", [tagged(CALL), CALL.text, ""])
@pytest.mark.parametrize(
    ("new", "titles"),
    [
        (RELABELLED, []),
        (said(("1", 12), ("2", 8), ("1", 10), ("2", 10)), []),
        (MERGED, ["speakers were merged"]),
        (said(("1", 10), ("2", 10), ("3", 10), ("2", 10)), ["a speaker was split"]),
        (said(("1", 10), ("2", 20), ("1", 10)), ["words went to another speaker"]),
        (Transcript(CALL.text), ["the speakers are gone"]),
    ],
)
def test_one_clip(reference, new, titles):
    assert [finding.title for finding in judged_clip(reference, CALL, new).findings] == titles


def test_voice_tags_in_a_transcripts_text_are_speakers_and_not_words():
    assert rules_broken("", tagged(CALL), tagged(RELABELLED), preset="strict") == []
    assert rules_broken("", CALL.text, tagged(CALL), formatting=True) == []
    assert rules_broken("", tagged(CALL), tagged(MERGED)) == ["speakers"]


def test_a_finding_says_which_words_went_to_whom():
    [finding] = judged_clip("", said(("A", 9), ("B", 5)), said(("A", 14))).findings
    words = " ".join(made_up_words(count=5, start=9))
    assert [(cause.old, cause.new) for cause in finding.causes] == [(f"<v B>{words}", f"<v A>{words}")]


def test_the_speakers_of_a_finding_go_by_the_snapshots_labels():
    [finding] = judged_clip("", said(("A", 5), ("B", 9)), said(("A", 14))).findings
    words = " ".join(made_up_words(count=5))
    assert [(cause.old, cause.new) for cause in finding.causes] == [(f"<v A>{words}", f"<v B>{words}")]


@pytest.mark.parametrize(("setting", "rules"), [(False, []), (None, []), (True, ["speakers"])])
def test_the_rule_can_be_switched_off_and_on(setting, rules):
    assert rules_broken("", CALL, MERGED, speakers=setting) == rules


def test_a_repair_passes_its_clip():
    assert rules_broken(tagged(CALL), MERGED, CALL) == []


def test_a_snapshot_with_no_speakers_fails_nothing_and_is_pointed_out():
    result = state_of([(Clip("a", text=tagged(CALL)), CALL.text, MERGED)]).result
    assert result.passed
    assert any("no speakers for 1 clip" in caution for caution in result.cautions)


def test_two_minor_speakers_merged_in_an_hour_fail():
    main = [(f"s{turn % 8}", 45) for turn in range(200)]
    assert rules_broken("", said(*main, ("x", 30), ("y", 25)), said(*main, ("x", 55))) == ["speakers"]


def set_titles(old, new, changed, **tolerance):
    rows = [(Clip(f"c{number}"), old, new if number < changed else old) for number in range(40)]
    return [finding.title for finding in state_of(rows, **tolerance).result.sets[WHOLE].findings]


def test_a_short_answer_that_is_merged_in_clip_after_clip_fails_the_set():
    assert set_titles(said(("1", 60), ("2", 1)), said(("1", 61)), changed=30) == [
        "speakers were merged in 30 of 40 clips"
    ]


def test_edges_that_move_everywhere_fail_the_set():
    late = said(("1", 13), ("2", 7), ("1", 10), ("2", 10))
    assert set_titles(CALL, late, changed=5) == []
    assert set_titles(CALL, late, changed=40) == ["words went to other speakers"]
    assert set_titles(CALL, late, changed=40, speakers=None) == []
    assert set_titles(CALL, late, changed=40, speakers=None, speaker_drift=0.03) == ["words went to other speakers"]
