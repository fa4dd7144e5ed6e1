"""A folder with a file for each clip."""

import json

import pytest

from asrsnap.corpus.transcripts import read_transcripts
from asrsnap.errors import AsrsnapError
from sounds import lay_out

CUE = "1\n00:00:00,000 --> 00:00:01,000\nYes\n"


def texts(folder, files, ids=()):
    return {clip: one.text for clip, one in read_transcripts(lay_out(folder, files), "saved", ids).items()}


def test_a_files_name_is_its_id(tmp_path):
    files = {"calls/a.txt": "one", "v1.2.TXT": "two", "b.wav.json": '{"text": " three"}', "silent.txt": ""}
    assert texts(tmp_path, files) == {"calls/a": "one", "v1.2": "two", "b": "three", "silent": ""}


@pytest.mark.parametrize(
    ("name", "clip"), [("a.wav.srt", "a.wav"), ("a.en.srt", "a"), ("a%3Ab.srt", "a:b"), ("cafe\u0301.srt", "caf\u00e9")]
)
def test_a_file_is_found_for_the_id_that_is_asked_for(tmp_path, name, clip):
    assert texts(tmp_path, {name: CUE}, [clip]) == {clip: "Yes"}


def test_another_clips_file_is_never_taken(tmp_path):
    files = {"a.1.txt": "one", "b.wav.txt": "two", "calls/c.txt": "three"}
    assert texts(tmp_path, files, ["a", "b.mp3", "c"]) == {}


def test_stray_files_are_passed_over(tmp_path):
    files = {"a.txt": "Yes", "a.wav": None, "run.log": "done", "._a.txt": "x", ".old/a.txt": "x", "README.txt": "x"}
    assert texts(tmp_path, files) == {"a": "Yes"}
    assert texts(tmp_path, {"report.json": '{"clips": 1}'}, ["a"]) == {"a": "Yes"}


def test_of_files_that_agree_the_fullest_is_read(tmp_path):
    files = {"a.txt": "[SPEAKER_00]: Yes\n", "a.srt": CUE, "a.json": '{"text": " Yes", "language": "en"}'}
    assert read_transcripts(lay_out(tmp_path, files), "saved")["a"].language == "en"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": "No", "a.wav.srt": CUE}, "saved/a.wav.srt and saved/a.txt are for one clip"),
        ({"a.json": ""}, "saved/a.json, line 1: not valid JSON"),
        ({"a.json": '{"error": "busy"}'}, "saved/a.json reported: busy"),
        ({"a.ctm": "a 1 0.1 0.2 yes\nb 1 0.1 0.2 no\n"}, "holds several recordings"),
        ({"a.wav": None}, "has no file of a transcript"),
    ],
)
def test_doubt_is_an_error(tmp_path, files, message):
    with pytest.raises(AsrsnapError, match=message):
        texts(tmp_path, files)


def test_a_folder_is_a_models_source(quick):
    quick.write("clips.csv", "id,text\na,yes\nb,no\n")
    quick.write("params.yaml", json.dumps({"models": {"main": {"engine": "file", "source": "saved"}}}))
    lay_out(quick.root / "saved", {"a.srt": CUE, "b.json": '{"error": "busy"}', "report.json": "[1]"})
    assert "saved/b.json reported: busy" in quick("asrsnap run", status=2)
    quick.write("saved/b.json", '{"text": "no"}')
    quick("asrsnap run")
    quick("asrsnap accept")
    quick.write("saved/b.json", '{"text": "not now"}')
    assert "saved, or a file that it reads, was edited" in quick("asrsnap accept", status=2)
