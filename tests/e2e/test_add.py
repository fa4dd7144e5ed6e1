"""add, augment and synth"""

import gzip
import json
import shutil
from collections import Counter

import numpy as np
import pytest
import soundfile

from asrsnap.corpus.audio import RATE, decode
from asrsnap.curation.effects import rms
from asrsnap.curation.layouts.detect import read_layout
from asrsnap.curation.layouts.folders import read_references
from asrsnap.errors import AsrsnapError
from projects import write_tone

RECORDING = {"id": "r", "sources": [{"type": "file", "channels": [0, 1], "source": "a.wav"}], "duration": 0.3}
SUPERVISION = {
    "id": "a",
    "recording_id": "r",
    "start": 0.1,
    "duration": 0.1,
    "channel": [1],
    "text": "HI",
    "language": "English",
}
CUT = {"id": "c", "start": 0.05, "duration": 0.2, "supervisions": [SUPERVISION], "recording": RECORDING}

# Each: its files (None for audio), and the first clip's id and cells.
LAYOUTS = {
    "sidecars": (
        {"x/a.WAV": None, "x/a.lab": "\ufeffHi\r\nthere\n", "metadata.json": '{"name": "mine"}'},
        "x/a",
        {"text": "Hi there"},
    ),
    "table": (
        {"a.wav": None, "list.csv": "Calls\nFile;Transcript;Lang;Site\na.wav;Hi;en;Oslo\n"},
        "a",
        {"text": "Hi", "language": "en", "site": "Oslo"},
    ),
    "NeMo": (
        {"a.wav": None, "dev.json": '{"audio_filepath": "a.wav", "text": "Hi", "offset": 0.1, "duration": 0.1}'},
        "a@0.1",
        {"text": "Hi", "start": "0.1", "end": "0.2000"},
    ),
    "Kaldi": (
        {
            "a.wav": None,
            "wav.scp": "r  a.wav\n",
            "segments": "u r 0.1 -1\n",
            "text": "u HI THERE\n",
            "utt2spk": "u ann\n",
        },
        "u",
        {"text": "HI THERE", "start": "0.1", "speaker": "ann"},
    ),
    "Common Voice": (
        {
            "clips/a.mp3": None,
            "other.tsv": "",
            "validated.tsv": 'client_id\tpath\tsentence\tup_votes\tlocale\nf00\ta.mp3\t"Hi" I said\t2\ten\n',
        },
        "a",
        {"text": '"Hi" I said', "language": "en", "speaker": "f00"},
    ),
    "audiofolder": (
        {"test/a.wav": None, "test/metadata.csv": "file_name,words\na.wav,Hi there\n"},
        "test/a",
        {"text": "Hi there"},
    ),
    "LibriSpeech": (
        {"1/2/1-2-0.flac": None, "1/2/1-2.trans.txt": "1-2-0 HI \n"},
        "1-2-0",
        {"text": "HI", "language": "en", "speaker": "1"},
    ),
    "LJSpeech": ({"wavs/LJ1.wav": None, "metadata.csv": 'LJ1|"Hi" 2|"Hi" two\n'}, "LJ1", {"text": '"Hi" two'}),
    "Lhotse": (
        {"a.wav": None, "recordings.jsonl.gz": json.dumps(RECORDING), "supervisions.jsonl.gz": json.dumps(SUPERVISION)},
        "a",
        {"text": "HI", "language": "English", "start": "0.1000", "end": "0.2000", "channel": "1"},
    ),
    "Lhotse cuts": (
        {"a.wav": None, "cuts.json": json.dumps([CUT], indent=2)},
        "a",
        {"text": "HI", "language": "English", "start": "0.1500", "end": "0.2500", "channel": "1"},
    ),
}


def lay_out(folder, files):
    for number, (name, text) in enumerate(files.items(), 1):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            write_tone(folder / name, number)
        else:
            (folder / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return folder


def contents(project):
    files = [project.root / "clips.csv", project.root / "corpus.dvc", *(project.root / "corpus").rglob("*")]
    return {path: path.is_file() and path.read_bytes() for path in files}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_recognized(tmp_path, layout):
    files, clip, cells = LAYOUTS[layout]
    (found,) = read_layout(lay_out(tmp_path, files)).items
    assert (found.id, found.path) == (clip, tmp_path / next(iter(files)))
    assert {column: value for column, value in found.cells.items() if value} == cells


def test_ambiguity_is_a_question(tmp_path):
    lay_out(tmp_path, {"a.wav": None, "dev.csv": "path,first,second\na.wav,a b,c d\n", "test.csv": "path\na.wav\n"})
    with pytest.raises(AsrsnapError, match="several manifests"):
        read_layout(tmp_path)
    with pytest.raises(AsrsnapError, match="--text-column"):
        read_layout(tmp_path / "dev.csv")
    assert read_layout(tmp_path / "dev.csv", "second").items[0].cells["text"] == "c d"


def test_references_from_a_list(tmp_path):
    lay_out(tmp_path, {"list.txt.gz": "; a comment\n\nhello: Hello: you.\ndigits/1: one\nmy clip\tTabbed\n"})
    assert read_references(tmp_path / "list.txt.gz") == {"hello": "Hello: you.", "digits/1": "one", "my clip": "Tabbed"}


def test_it_says_what_it_skipped_and_runs_and_fetches_nothing(project, tmp_path):
    scp = f"good a.wav\npipe touch {tmp_path / 'ran'} |\nweb http://127.0.0.1:9/a.wav\nbad b.wav\ngone c.wav\n"
    lay_out(tmp_path / "data", {"a.wav": None, "b.wav": "not a sound", "wav.scp": scp, "text": "good =1+1\n"})
    output = project("asrsnap add ../data --language French --tag smoke")
    for message in (
        "Added 1 clip.",
        "(pipe): its audio is a shell command",
        "(web): its audio is a URL",
        "(bad): its audio is damaged",
        "(gone)",
    ):
        assert message in output
    assert not (tmp_path / "ran").exists()
    assert project.read("clips.csv").endswith("good,data/a.wav,'=1+1,fr,smoke,\n") and "nfiles: 1" in project.read(
        "corpus.dvc"
    )


def test_a_balanced_sample_and_adding_twice(project, tmp_path):
    rows = "".join(f"{n}.wav,{'rare' if n < 3 else 'common'}\n" for n in range(12))
    lay_out(tmp_path / "data", {f"{n}.wav": None for n in range(12)} | {"list.csv": f"path,accent\n{rows}"})
    project("asrsnap add ../data --sample 6 --balance accent")
    assert Counter(row["accent"] for row in project.rows().values()) == {"rare": 3, "common": 3}
    before = contents(project)
    assert "Added 0 clips; 6 already there" in project("asrsnap add ../data --sample 6 --balance accent")
    assert contents(project) == before


def test_adding_again_fills_in_references_and_keeps_a_spreadsheets_ways(project, tmp_path):
    project.write("clips.csv", "\ufeffOur clips\r\nID;Audio\r\n")
    project(["asrsnap", "add", lay_out(tmp_path / "data", {"a.wav": None})])
    project(["asrsnap", "add", lay_out(tmp_path / "data", {"a.txt": "Hi"})])
    assert project.read("clips.csv") == "\ufeffOur clips\nid;audio;text\na;data/a.wav;Hi\n"


def test_copies_in_other_formats_strays_and_the_corpus_itself(project, tmp_path):
    output = project(["asrsnap", "add", lay_out(tmp_path / "one", {"a.aiff": None, "a.wav": None})])
    assert "(a.aiff): a .wav file has the same name" in output and project.rows()["a"]["audio"] == "one/a.wav"
    assert "Added 0 clips; 1 already there" in project("asrsnap add corpus")
    write_tone(project.root / "corpus/left/over.wav")
    output = project(["asrsnap", "add", lay_out(tmp_path / "two", {"b.wav": None})])
    assert "no clip uses:\n  corpus/left/over.wav\n" in output


def test_a_failure_or_a_forgotten_pull_leaves_the_project_as_it_was(project, tmp_path):
    project(["asrsnap", "add", lay_out(tmp_path / "one", {"x/a.wav": None})])
    before = contents(project)
    assert "differs only by case" in project(
        ["asrsnap", "add", lay_out(tmp_path / "two", {"b.wav": None, "X/c.wav": None})], 2
    )
    assert contents(project) == before
    (project.root / "corpus/one/x/a.wav").unlink()
    assert "Run `dvc pull` first" in project("asrsnap add ../two --prefix two/", 2)
    shutil.rmtree(project.root / "corpus")
    shutil.rmtree(project.root / ".dvc/cache")
    assert "Run `dvc pull` first" in project("asrsnap add ../two --prefix two/", 2)
    assert (project.root / "corpus.dvc").read_bytes() == before[project.root / "corpus.dvc"]


def test_augmenting(project, tmp_path):
    project.listening(["one", "dos"]).write("clips.csv", project.read("clips.csv").replace("dos,en", "dos,es"))
    soundfile.write(tmp_path / "hum.wav", np.sin(np.arange(RATE) / 9) / 4, RATE)
    other = type(project)(shutil.copytree(project.root, tmp_path / "other"))
    command = "asrsnap augment --snr 10 --noise white --noise ../hum.wav --pad 1 --silence 2 --join 1 --long 0.5"
    assert "Added 11 clips" in project(command)
    rows = project.rows()

    def sound(clip):
        return decode(project.root / "corpus" / rows[clip]["audio"])

    for condition in ("white-snr10", "hum-snr10"):
        assert 20 * np.log10(rms(sound("c1")) / rms(sound(f"{condition}/c1") - sound("c1"))) == pytest.approx(
            10, abs=0.05
        )
        assert (rows[f"{condition}/c1"]["condition"], rows[f"{condition}/c1"]["text"]) == (condition, "one")
    assert (rows["no-speech/silence-2s"]["text"], rms(sound("no-speech/silence-2s"))) == ("<silence>", 0)
    assert sorted(next(row for row in rows.values() if row["condition"] == "joined")["text"].split()) == ["dos", "one"]
    long = next(clip for clip in rows if clip.startswith("long/"))
    assert (len(sound(long)) / RATE, len(rows[long]["text"].split()), len(sound("pad1s/c1")) / RATE) == (30.4, 38, 2.3)
    assert "Added 0 clips" in project(command)
    project.write("clips.csv", project.read("clips.csv").replace("c1.wav,one", "c1.wav,won"))
    assert "pad1s/c1): its reference is no longer" in project(command)
    other(command)
    assert other.read("corpus.dvc") == project.read("corpus.dvc")


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")
def test_synthesizing(project):
    project.write("say.txt", "--version is spoken, not obeyed\n\nYes.\n")
    assert "Added 2 clips" in project("asrsnap synth say.txt --language en")
    long, short = (decode(project.root / "corpus" / row["audio"]) for row in project.rows().values())
    assert len(long) > 2 * len(short) and rms(short) > 0.01
    assert "Added 0 clips" in project("asrsnap synth say.txt --language en")
    assert "is unknown" in project("asrsnap synth say.txt --voice robot", 2)
