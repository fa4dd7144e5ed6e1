"""Each way of laying out a corpus is recognized, and read as its makers mean it."""

import json
import math

import pytest

from asrsnap.commands.add.layouts import read_layout
from asrsnap.commands.add.listing import ImportSource
from asrsnap.errors import AsrsnapError
from sounds import lay_out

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
    "Common Voice Spontaneous": (
        {
            "audios/a.mp3": None,
            "ss-corpus-hch.tsv": "client_id\taudio_id\taudio_file\tduration_ms\tprompt\ttranscription\tlanguage\n"
            "f00\t7\ta.mp3\t300\tHow are you?\tHi\tWixárika\n",
            "ss-reported-audios-hch.tsv": "client_id\taudio_file\treason\nf00\ta.mp3\tnoise\n",
        },
        "a",
        {"text": "Hi", "language": "hch", "speaker": "f00"},
    ),
    "TIMIT": ({"SA1.WAV": None, "SA1.TXT": "0 4800 Hi, you.\n", "SA1.WRD": "0 9 hi\n"}, "SA1", {"text": "Hi, you."}),
    "SRT": (
        {"a.wav": None, "a.en.srt": "1\r\n00:00:00,100 --> 00:00:00,250\r\n{\\an8}<i>Hi</i>\r\nthere\r\n"},
        "a@0.1",
        {"text": "Hi there", "start": "0.1", "end": "0.25"},
    ),
}


def found_in(path, text_column=None):
    return read_layout(ImportSource.at(path, text_column)).items


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_recognized(tmp_path, layout):
    files, clip, cells = LAYOUTS[layout]
    (found,) = found_in(lay_out(tmp_path, files))
    assert found.id == clip
    assert found.audio == tmp_path / next(iter(files))
    assert {column: value for column, value in found.cells.items() if value} == cells


def test_ambiguity_is_a_question(tmp_path):
    lay_out(tmp_path, {"a.wav": None, "dev.csv": "path,first,second\na.wav,a b,c d\n", "test.csv": "path\na.wav\n"})
    with pytest.raises(AsrsnapError, match="several manifests"):
        found_in(tmp_path)
    with pytest.raises(AsrsnapError, match="--text-column"):
        found_in(tmp_path / "dev.csv")
    assert found_in(tmp_path / "dev.csv", "second")[0].cells["text"] == "c d"


@pytest.mark.parametrize(
    ("saved", "reference"),
    [
        ("0 1000000 sil\n1000000 2000000 lift -310.5\n2000000 2000000 sp\n2000000 3000000 it\n", "lift it"),
        ("0.00\t0.10\tlift\n0.10\t0.30\tit\n", "lift it"),
        ("800 4400 Lift it.", "Lift it."),
        ("0 3000000 sil\n", "<silence>"),
        ("10 20 30 go", "10 20 30 go"),
        ("0 1 2 3", "0 1 2 3"),
        ("1990 2020 were long years", "1990 2020 were long years"),
        ("1.5 2.5 or more", "1.5 2.5 or more"),
    ],
)
def test_times_in_a_sidecar_are_dropped_and_spoken_numbers_kept(tmp_path, saved, reference):
    (found,) = found_in(lay_out(tmp_path, {"a.wav": None, "a.lab": saved}) / "a.wav")
    assert found.cells["text"] == reference


def test_each_cue_is_a_clip(tmp_path):
    cues = (
        "WEBVTT - A talk\n\nNOTE made by hand\n\nintro\n00:01.000 --> 00:02.500 align:start\n"
        "<v Ann>Fish &amp; <00:01.500><c>chips</c>\n\nNOTE check this\n\n00:01.000 --> 00:03.000\n<v Bo>1 < 2\n\n"
        "00:04.000 --> 00:05.000\n\n4\n01:00:00.000 --> 01:00:01.000\n42\n"
    )
    items = found_in(lay_out(tmp_path, {"a.wav": None, "a.vtt": cues}))
    assert [(item.id, *item.cells.values()) for item in items] == [
        ("a@1", "Fish & chips", "1", "2.5", "Ann"),
        ("a@1-2", "1 < 2", "1", "3", "Bo"),
        ("a@3600", "42", "3600", "3601", ""),
    ]


def test_subtitles_in_doubt_are_not_guessed_at(tmp_path):
    cue = "1\n00:00:00,000 --> 00:00:00,200\n"
    lay_out(tmp_path, {"a.wav": None, "a.en.srt": f"{cue}Hi", "a.fr.srt": f"{cue}Salut", "b.wav": None})
    lay_out(tmp_path, {"b.srt": "1\n0:01 --> soon\nHi", "c.srt": f"{cue}Hi"})
    several, malformed = found_in(tmp_path)
    assert "several files of subtitles" in several.problem
    assert "b.srt, line 2: expected times" in malformed.problem
    assert [item.cells["text"] for item in found_in(tmp_path / "a.fr.srt")] == ["Salut"]
    with pytest.raises(AsrsnapError, match="no audio file of the same name"):
        found_in(tmp_path / "c.srt")


def test_a_speaker_between_bars_is_a_label(tmp_path):
    (found,) = found_in(lay_out(tmp_path, {"wavs/a.wav": None, "metadata.csv": "a|Fold the map.|reader1\n"}))
    assert found.cells == {"text": "Fold the map.", "speaker": "reader1"}


@pytest.mark.parametrize(("on_disk", "typed"), [("e\u0301", "\u00e9"), ("\u00e9", "e\u0301")])
def test_an_accent_matches_in_either_form(tmp_path, on_disk, typed):
    audio = f"{typed}t{typed}/caf{on_disk}.wav"
    lay_out(tmp_path, {audio: None, f"{typed}t{typed}/caf{typed}.txt": "Hi"})
    assert found_in(tmp_path)[0].cells == {"text": "Hi"}
    lay_out(tmp_path, {"list.csv": f"path\n{typed}t{typed}/caf{typed}.wav\n"})
    assert found_in(tmp_path)[0].audio.samefile(tmp_path / audio)


@pytest.mark.parametrize(("offset", "end"), [({"offset": None}, "0.1000"), ({"offset": 0}, "0.1000"), ({}, "")])
def test_a_duration_ends_a_clip_that_has_an_offset(tmp_path, offset, end):
    row = {"audio_filepath": "a.wav", "duration": 0.1} | offset
    (found,) = found_in(lay_out(tmp_path, {"a.wav": None, "manifest.json": json.dumps(row)}))
    assert found.cells["end"] == end


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ({"text": math.nan}, '"text" is nan'),
        ({"offset": math.nan}, '"offset" is nan'),
        ({"duration": math.inf}, '"duration" is inf'),
        ({"site": "\ud83d"}, "is not valid Unicode"),
    ],
)
def test_a_value_that_is_no_number_or_text_is_named(tmp_path, field, message):
    lay_out(tmp_path, {"a.wav": None, "manifest.jsonl": json.dumps({"audio": "a.wav"} | field)})
    with pytest.raises(AsrsnapError, match=rf"manifest\.jsonl, line 1: .*{message}"):
        found_in(tmp_path)


def test_a_supervision_with_no_start_is_not_the_whole_recording(tmp_path):
    supervision = json.dumps(SUPERVISION | {"start": math.nan})
    lay_out(tmp_path, {"a.wav": None, "recordings.jsonl": json.dumps(RECORDING), "supervisions.jsonl": supervision})
    assert "is not a number" in found_in(tmp_path)[0].problem


def test_a_damaged_gzip_is_named(tmp_path):
    packed = lay_out(tmp_path, {"cuts.jsonl.gz": json.dumps(CUT)}) / "cuts.jsonl.gz"
    whole = packed.read_bytes()
    for damaged in (whole[:-20], whole[:20] + b"\xff" * 20 + whole[40:], b"not packed"):
        packed.write_bytes(damaged)
        with pytest.raises(AsrsnapError, match=r"cuts\.jsonl\.gz cannot be unpacked"):
            found_in(tmp_path)


def test_no_file_is_passed_over_in_silence(tmp_path):
    listing = read_layout(ImportSource.at(lay_out(tmp_path, {"a.wav": None, "b.mkv": "?", "c.dss": "?"})))
    assert [item.id for item in listing.items] == ["a", "b"]
    assert listing.notes[0].startswith("Passed over 1 file, such as c.dss.")
