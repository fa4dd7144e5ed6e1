"""add --text"""

import pytest

from asrsnap.commands.add.listing import FoundClip
from asrsnap.commands.add.references import read_references_to_add, with_references
from asrsnap.errors import AsrsnapError
from sounds import lay_out


@pytest.fixture
def matched(tmp_path):
    def match(saved, ids=("s1/a", "s2/b")):
        items = [FoundClip(name, tmp_path / "wav" / f"{name}.wav") for name in ids]
        lay_out(tmp_path, {"list.txt": saved})
        clips = with_references(items, read_references_to_add(tmp_path / "list.txt"), tmp_path / "list.txt")
        return [clip.problem or clip.cells.get("text") for clip in clips]

    return match


def test_a_list_may_be_packed_and_have_comments(tmp_path):
    lay_out(tmp_path, {"list.txt.gz": "; a comment\n\nhello: Hello: you.\ndigits/1: one\nmy clip\tTabbed\n"})
    expected = {"hello": "Hello: you.", "digits/1": "one", "my clip": "Tabbed"}
    references = read_references_to_add(tmp_path / "list.txt.gz")
    assert {name: entry.text for name, entry in references.items()} == expected


@pytest.mark.parametrize(
    "saved",
    [
        "s1/a Yes, go\ns2/b No\n",
        "a Yes, go\nB.WAV No\n",
        "./wav/s1/a.wav\tYes, go\nC:\\old\\s2\\b.flac\tNo\n",
        'a.wav,"Yes, go"\nb.wav,No\n',
        "a|Yes, 60|Yes, go\nb|No\n",
        '"a"\t"Yes, go"\n"b"\t"No"\n',
        "Yes, go (a)\nNo (b)\n",
        "Our list\nSpeaker;Transcript;File\nAnn;Yes, go;a.wav\nBo;No;b.wav\n",
        '{"audio_filepath": "/old/s1/a.wav", "text": "Yes, go"}\n{"id": "b", "sentence": "No"}',
    ],
)
def test_audio_is_matched_by_id_name_or_path(matched, saved):
    assert matched(saved) == ["Yes, go", "No"]


def test_a_reference_never_goes_to_other_audio_of_its_name(matched):
    assert matched("s9/a one\nb two") == [None, "two"]
    assert matched("a one", ids=["a", "s1/a"]) == ["one", None]
    assert matched("wav/a one\nother/a two", ids=["a"]) == ["one"]
    assert all("is not unique" in outcome for outcome in matched("a one", ids=["s1/a", "s2/a"]))


def test_a_list_that_matches_no_audio_is_an_error(matched):
    with pytest.raises(AsrsnapError, match=r'names none of the audio\. Its first name is "x", and the first clip is'):
        matched("x one")
    with pytest.raises(AsrsnapError, match="lists no references"):
        matched("\n")


def test_a_third_column_is_not_taken_into_the_reference(matched):
    with pytest.raises(AsrsnapError, match="line 1: expected an id, one tab and the text"):
        matched("a\tone\tAnn\n")
