import pytest

from asrsnap import Counts, Score, score
from asrsnap.records.counts import Share


def test_three_units():
    result = score("打开 wifi 设置", "打开 wife 设备", language="zh")
    assert result.mixed == Counts(tokens=5, substitutions=2)
    assert result.words == Counts(tokens=3, substitutions=2)
    assert result.characters == Counts(tokens=8, substitutions=2)


def test_scores_add_up():
    both = sum([score("a b", "a", keywords=["b"]), score("c", "c d", keywords=["c"])], Score())
    assert both.mixed == Counts(3, deletions=1, insertions=1) == Counts(2, deletions=1) + Counts(1, insertions=1)
    assert both.keywords.rate == 0.5


def test_silence_has_no_rate():
    assert score("<silence>", "hello").mixed.rate is None
    assert score("hello", "<silence>").mixed == Counts(1, deletions=1)


def test_keywords_are_found_in_any_spelling():
    assert score("vitamin b twelve", "vitamin B12", keywords=["B12"]).keywords.rate == 1
    assert score("the n h s and the NHS", "the NHS", keywords=["the", "", "absent"]).keywords == Share(count=1, of=2)


@pytest.mark.parametrize(
    "tag",
    ["[noise]", "[ Door slams ]", "<COMMA>", "<unk>", "{breath}", "++um++", "%HESITATION", "(Laughter)", "【笑】"],
)
def test_a_tag_is_no_part_of_a_reference(tag):
    tagged = f"we {tag} leave"
    assert score(tagged, "we leave").mixed == score(tagged, tagged).mixed == Counts(2)
    assert score("we leave", tagged).mixed.insertions > 0
    assert score(tagged, "we leave", normalizer="none").mixed.deletions > 0


@pytest.mark.parametrize("reference", ["x < y or z > w", "if x <5 or y> 3", "it (the red one) works"])
def test_other_brackets_hold_speech(reference):
    assert score(reference, "").mixed.tokens >= 5


@pytest.mark.parametrize("label", ["Speaker 1:", "SPEAKER_00:", "Speaker B:", "spk2:", "S1:", "Agent:", "说话人1："])
def test_a_speakers_label_is_no_part_of_a_reference(label):
    assert score(f"{label} We leave. {label} Now.", "we leave now").mixed == Counts(tokens=3)


def test_a_speakers_label_that_only_the_transcript_has_is_an_error():
    assert score("we leave", "Speaker 1: we leave").mixed == Counts(tokens=2, insertions=2)


@pytest.mark.parametrize("reference", ["Note: we leave", "ask the doctor: why", "Speaker 1 is off", "Speaker 1:30"])
def test_other_colons_follow_speech(reference):
    assert score(reference, "").mixed.tokens == len(reference.split())
