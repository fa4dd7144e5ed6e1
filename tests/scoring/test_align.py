import jiwer
import pytest

from asrsnap import Counts, score
from asrsnap.scoring.align import Edit, columns, edits, matches, occurrences
from scorer_pairs import generated_pairs


def test_neighbouring_changes_are_one_edit():
    assert edits("abcde", "axyzde") == [Edit(range(1, 3), range(1, 4))]
    assert edits("abc", "bcd") == [Edit(range(1), range(0)), Edit(range(3, 3), range(2, 3))]
    assert matches("abc", "bcd") == {1: 0, 2: 1}


def test_occurrences_may_overlap():
    assert occurrences(("a", "a"), ("a", "a", "a")) == [range(2), range(1, 3)]
    assert occurrences((), ("a",)) == occurrences(("b",), ("a",)) == []


def test_columns_leave_gaps():
    assert columns("ab", "axb", "b") == [("a", "a", ""), ("", "x", ""), ("b", "b", "b")]


@pytest.mark.parametrize(
    ("reference", "transcript", "counts"),
    [
        ("a well-known rise of 5%", "a well known rise of five percent", Counts(5)),
        ("a well known rise", "a well-known rise", Counts(4)),
        ("pay $5 in Q3", "pay $6 in Q4", Counts(4, substitutions=2)),
        ("call 202-555-0173 now", "call now", Counts(3, deletions=1)),
        ("I can't", "I can", Counts(3, deletions=1)),
        ("打开WiFi设置", "打开wifi设置", Counts(5)),
    ],
)
def test_what_is_written_as_one_word_counts_once(reference, transcript, counts):
    assert score(reference, transcript).mixed == counts


def test_counts_agree_with_jiwer():
    for reference, transcript in generated_pairs():
        ours, theirs = score(reference, transcript), jiwer.process_words(reference, transcript)
        assert ours.words == Counts(len(reference.split()), theirs.substitutions, theirs.deletions, theirs.insertions)
        assert ours.characters.rate == pytest.approx(jiwer.cer(reference.replace(" ", ""), transcript.replace(" ", "")))
