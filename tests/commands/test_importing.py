"""asrsnap add, in a project that keeps its audio in git."""

import sys
from collections import Counter

import numpy as np
import pytest
import soundfile

from asrsnap.audio.samples import RATE
from asrsnap.project import Project
from sounds import lay_out, tone
from stopping import contents


def test_it_says_what_it_skipped_and_runs_and_fetches_nothing(quick, tmp_path):
    scp = f"good a.wav\npipe touch {tmp_path / 'ran'} |\nweb https://example.invalid/a.wav\nbad b.wav\ngone c.wav\n"
    lay_out(tmp_path / "data", {"a.wav": None, "b.wav": "not a sound", "wav.scp": scp, "text": "good =1+1\n"})
    output = quick("asrsnap add ../data --language French --tag smoke")
    for message in (
        "Added 1 clip.",
        "(pipe): its audio is a shell command",
        "(web): its audio is a URL",
        "(bad): its audio is damaged",
        "(gone)",
        "Next: asrsnap run",
    ):
        assert message in output
    assert not (tmp_path / "ran").exists()
    assert quick.read("clips.csv").endswith("good,data/a.wav,'=1+1,fr,smoke,\n")
    assert not (quick.root / "corpus.dvc").exists()


def test_a_balanced_sample_and_adding_twice(quick, tmp_path):
    rows = "".join(f"{n}.wav,{'rare' if n < 3 else 'common'}\n" for n in range(12))
    lay_out(tmp_path / "data", {f"{n}.wav": None for n in range(12)} | {"list.csv": f"path,accent\n{rows}"})
    quick("asrsnap add ../data --sample 6 --balance accent")
    assert Counter(row["accent"] for row in quick.rows().values()) == {"rare": 3, "common": 3}
    before = contents(quick.root)
    assert "Added 0 clips; 6 already there" in quick("asrsnap add ../data --sample 6 --balance accent")
    assert contents(quick.root) == before


def test_adding_again_fills_in_references_and_keeps_a_spreadsheets_ways(quick, tmp_path):
    quick.write("clips.csv", "\ufeffOur clips\r\nID;Audio\r\n")
    quick(["asrsnap", "add", lay_out(tmp_path / "data", {"a.wav": None})])
    quick(["asrsnap", "add", lay_out(tmp_path / "data", {"a.txt": "Hi"})])
    assert quick.read("clips.csv") == "\ufeffOur clips\nid;audio;text\na;data/a.wav;Hi\n"


def test_copies_in_other_formats_and_the_corpus_itself(quick, tmp_path):
    output = quick(["asrsnap", "add", lay_out(tmp_path / "one", {"a.aiff": None, "a.wav": None})])
    assert "(a.aiff): a .wav file has the same name" in output
    assert quick.rows()["a"]["audio"] == "one/a.wav"
    assert "Added 0 clips; 1 already there" in quick("asrsnap add corpus")


def test_other_audio_of_the_same_name_replaces_nothing(quick, tmp_path):
    quick(["asrsnap", "add", lay_out(tmp_path / "old/data", {"a.wav": None})])
    lay_out(tmp_path / "new/data", {"a.txt": "Hi", "a.wav": None})
    assert "another clip has this id" in quick("asrsnap add ../new/data", status=2)
    quick("asrsnap add ../new/data --prefix new/")
    assert [row["audio"] for row in quick.rows().values()] == ["data/a.wav", "data/a-2.wav"]


def test_a_failure_leaves_the_project_as_it_was(quick, tmp_path):
    quick(["asrsnap", "add", lay_out(tmp_path / "one", {"x/a.wav": None})])
    before = contents(quick.root)
    lay_out(tmp_path / "two", {"b.wav": None, "X/c.wav": None})
    assert "differs only by case" in quick("asrsnap add ../two", status=2)
    assert contents(quick.root) == before


def test_cues_share_their_recording_and_a_late_one_is_skipped(quick, tmp_path):
    cues = "".join(f"00:00.{start} --> 00:00.{start + 100}\nHi\n\n" for start in (100, 200, 800))
    output = quick(["asrsnap", "add", lay_out(tmp_path / "data", {"a.mp3": None, "a.vtt": f"WEBVTT\n\n{cues}"})])
    assert "(a@0.8): its audio ends at 0.30 s" in output
    assert {clip: row["audio"] for clip, row in quick.rows().items()} == {"a@0.1": "data/a.mp3", "a@0.2": "data/a.mp3"}


def test_a_keyword_goes_to_the_clips_that_may_say_it(quick, tmp_path):
    texts = {"a.txt": "Ask ANNA now", "b.txt": "Savannah", "c.txt": "请转给小王和Anna吧"}
    lay_out(tmp_path / "data", texts | dict.fromkeys(["a.wav", "b.wav", "c.wav", "d.wav"]))
    quick("asrsnap add ../data --keyword Anna --keyword 小王")
    assert [row["keywords"] for row in quick.rows().values()] == ["Anna", "", "Anna;小王", "Anna;小王"]
    assert 'has the keyword "Bo", so none was given it' in quick("asrsnap add ../data/a.wav --prefix x --keyword Bo")


def test_the_channels_of_one_file_are_two_clips(quick, tmp_path):
    lay_out(tmp_path / "data", {"list.csv": "path,channel,text\ncall.wav,0,Hello\ncall.wav,1,Hi\n"})
    soundfile.write(tmp_path / "data/call.wav", np.stack([tone(hertz=300), tone(hertz=900)], axis=1), RATE)
    quick("asrsnap add ../data")
    texts = {clip: row["text"] for clip, row in quick.rows().items()}
    assert texts == {"call-channel-0": "Hello", "call-channel-1": "Hi"}


def test_the_segments_of_stm_become_clips(quick, tmp_path):
    stm = "call A ann 0.1 1 <o> Hello\ncall B bo 0.5 1 Hi\ncall A ann 1 2 ignore_time_segment_in_scoring\n"
    lay_out(tmp_path, {"ref.stm": stm})
    soundfile.write(tmp_path / "call.wav", np.stack([tone(hertz=300), tone(hertz=900)], axis=1), RATE)
    output = quick("asrsnap add ../call.wav --text ../ref.stm")
    rows = [(clip, row["text"], row["channel"], row["speaker"]) for clip, row in quick.rows().items()]
    assert rows == [("call@0.1", "Hello", "0", "ann"), ("call@0.5", "Hi", "1", "bo")]
    assert "(call@1): its reference says that it is not to be scored" in output


@pytest.mark.parametrize(("audio", "subtitles"), [("data", "data/a.en.srt"), ("data/a.wav", "ref.srt")])
def test_subtitles_may_be_given_as_the_list(quick, tmp_path, audio, subtitles):
    lay_out(tmp_path, {"data/a.wav": None, "data/b.wav": None, subtitles: "1\n00:00:00,100 --> 00:00:00,250\nHi\n"})
    quick(f"asrsnap add ../{audio} --text ../{subtitles}")
    assert quick.rows()["a@0.1"]["text"] == "Hi"


def test_a_decomposed_name_is_stored_composed(quick, tmp_path):
    quick(["asrsnap", "add", lay_out(tmp_path / "data", {"cafe\u0301.wav": None})])
    assert quick.rows()["caf\u00e9"]["audio"] == "data/caf\u00e9.wav"


def test_a_row_finds_audio_whose_name_a_mac_decomposed(quick):
    lay_out(quick.root, {"corpus/cafe\u0301.wav": None, "clips.csv": "audio\ncaf\u00e9.wav\n"})
    project = Project(quick.root)
    assert (project.corpus / project.clips[0].audio).is_file()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
@pytest.mark.parametrize(("folder", "name"), [("data", "caf\udce9.wav"), ("caf\udce9", "a.wav")])
def test_a_name_that_is_not_unicode_is_refused(quick, tmp_path, folder, name):
    lay_out(tmp_path, {"a.wav": None})
    (tmp_path / folder).mkdir()
    (tmp_path / "a.wav").rename(tmp_path / folder / name)
    assert "is not valid Unicode" in quick(["asrsnap", "add", tmp_path / folder], status=2)


def test_subtitles_can_be_one_clip_with_voice_tags(quick, tmp_path):
    cues = "1\n00:00:00,000 --> 00:00:00,100\nANN: Go.\n\n2\n00:00:00,100 --> 00:00:00,200\nNow.\nBO: Why?\n"
    lay_out(tmp_path / "data", {"talk.wav": None, "talk.srt": cues})
    quick("asrsnap add ../data/talk.srt --whole")
    assert quick.rows()["talk"]["text"] == "<v ANN>Go. Now. <v BO>Why?"


@pytest.mark.parametrize("path", ["", "../data/hyp.tsv", "../data/hyp.jsonl", "../data/saved"])
def test_a_project_without_audio_gets_clips_and_references(quick, tmp_path, path):
    quick.write("params.yaml", "models: {main: {engine: file, source: out.tsv}}")
    quick.write("clips.csv", "id,text\nb,\n")
    files = {
        "ref.txt": "a yes\nb no\n",
        "hyp.tsv": "a\tyet\nb\tnow\n",
        "hyp.jsonl": '{"id": "a", "text": "yet"}\n{"id": "b", "text": "now"}\n',
        "saved/a.txt": "yet",
        "saved/b.wav.json": '{"text": "now"}',
    }
    lay_out(tmp_path / "data", files)
    quick(f"asrsnap add {path} --text ../data/ref.txt")
    assert {clip: row["text"] for clip, row in quick.rows().items()} == {"a": "yes", "b": "no"}


def test_no_clip_without_audio_is_added_for_a_model_that_listens(quick, tmp_path):
    quick.write("params.yaml", "models: {main: {engine: python, source: 'mine:hear'}}")
    quick.write("clips.csv", "id,audio,text\nb,b.wav,\n")
    lay_out(tmp_path / "data", {"ref.txt": "a yes\nb no\n"})
    assert "(a): it has no audio" in quick("asrsnap add --text ../data/ref.txt")
    assert {clip: row["text"] for clip, row in quick.rows().items()} == {"b": "no"}


def test_a_row_of_totals_stays_below_the_new_clips(quick, tmp_path):
    quick.write("clips.csv", "id,audio\nTotal,0\n")
    lay_out(tmp_path / "data", {"a.wav": None})
    quick("asrsnap add ../data")
    assert quick.read("clips.csv") == "id,audio\na,data/a.wav\nTotal,0\n"
