"""asrsnap add, in a project that keeps its audio in git."""

from collections import Counter

from sounds import lay_out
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
    assert "(a.aiff): a .wav file has the same name" in output and quick.rows()["a"]["audio"] == "one/a.wav"
    assert "Added 0 clips; 1 already there" in quick("asrsnap add corpus")


def test_other_audio_of_the_same_name_replaces_nothing(quick, tmp_path):
    quick(["asrsnap", "add", lay_out(tmp_path / "old/data", {"a.wav": None})])
    lay_out(tmp_path / "new/data", {"a.txt": "Hi", "a.wav": None})
    assert "another clip has this id" in quick("asrsnap add ../new/data", 2)
    quick("asrsnap add ../new/data --prefix new/")
    assert [row["audio"] for row in quick.rows().values()] == ["data/a.wav", "data/a-2.wav"]


def test_a_failure_leaves_the_project_as_it_was(quick, tmp_path):
    quick(["asrsnap", "add", lay_out(tmp_path / "one", {"x/a.wav": None})])
    before = contents(quick.root)
    lay_out(tmp_path / "two", {"b.wav": None, "X/c.wav": None})
    assert "differs only by case" in quick("asrsnap add ../two", 2)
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
