"""Parquet, with the audio inside it or beside it."""

import sys

import pyarrow
import pyarrow.parquet
import pytest

from asrsnap.audio.samples import decode, encode
from sounds import lay_out, pitch, tone

SOUNDS = [
    encode(tone(hertz=300, seconds=0.1), "WAV"),
    encode(tone(hertz=600, seconds=0.1), "FLAC"),
    encode(tone(hertz=900, seconds=0.1), "WAV"),
]


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.table(columns), path, row_group_size=2)


def pitches(project):
    return {clip: pitch(decode(project.root / "corpus" / row["audio"])) for clip, row in project.rows().items()}


@pytest.mark.parametrize(
    ("written_ids", "paths", "ids"),
    [
        ([1, 2, 3], [None] * 3, ["1", "2", "3"]),
        ([1, 1, 2], ["../a.wav", "/x/b.flac", "c.wav"], ["a", "b", "c"]),
        ([None] * 3, ["audio.wav"] * 3, ["data/test/1", "data/test/2", "data/test/3"]),
    ],
)
def test_packed_audio_is_unpacked_under_ids_that_differ(quick, tmp_path, written_ids, paths, ids):
    audio = [{"bytes": data, "path": path} for data, path in zip(SOUNDS, paths, strict=True)]
    write(tmp_path / "set/data/test.parquet", id=written_ids, audio=audio, sentence=["one", "two", "three"])
    assert "Added 3 clips." in quick("asrsnap add ../set")
    assert pitches(quick) == dict(zip(ids, [300, 600, 900], strict=True))
    assert [row["text"] for row in quick.rows().values()] == ["one", "two", "three"]
    assert quick.rows()[ids[1]]["audio"] == f"set/{ids[1]}.flac"
    assert "Added 0 clips; 3 already there" in quick("asrsnap add ../set")


def test_bare_bytes_arrays_and_gaps(quick, tmp_path):
    write(tmp_path / "set/bytes.parquet", wav=[SOUNDS[0], b"not a sound", None])
    samples = tone(hertz=600, seconds=0.1, rate=8000).tolist()
    write(tmp_path / "set/arrays.parquet", audio=[{"array": samples, "sampling_rate": 8000}])
    output = quick("asrsnap add ../set")
    assert "(bytes/2): its audio is damaged" in output
    assert "(bytes/3): its audio is neither in" in output
    assert pitches(quick) == {"arrays/1": 600, "bytes/1": 300}


def test_an_audiofolders_metadata(quick, tmp_path):
    write(lay_out(tmp_path / "set", {"test/a.wav": None}) / "test/metadata.parquet", file_name=["a.wav"], text=["Hi"])
    assert "(audiofolder)" in quick("asrsnap add ../set")
    assert quick.rows()["test/a"]["text"] == "Hi"


def test_a_damaged_file_or_a_missing_extra_is_named(quick, tmp_path, monkeypatch):
    lay_out(tmp_path, {"a.parquet": "a pointer to a large file"})
    assert "is damaged or not Parquet" in quick("asrsnap add ../a.parquet", status=2)
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    assert "pip install pyarrow" in quick("asrsnap add ../a.parquet", status=2)
