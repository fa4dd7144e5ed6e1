"""asrsnap rename and asrsnap remove"""

import json
from dataclasses import replace

import pytest

from asrsnap.bench.baselines import Baseline, parse_baseline, render_baseline
from asrsnap.records.provenance import Provenance
from asrsnap.snapshots.format import parse_floor
from projects import write_tone
from stopping import contents

MODELS = "models: {main: {engine: file, source: main.jsonl}}\n"
MEASURED = {"engine": "file", "source": "main.jsonl"}


@pytest.fixture
def suite(quick):
    """Clips a, b and c with accepted snapshots. The last two are parts of one recording."""
    texts = {"a": "yes", "b": "no", "c": "stop"}
    write_tone(quick.root / "corpus/x/a.wav")
    write_tone(quick.root / "corpus/long.wav")
    audio = {"a": "x/a.wav", "b": "long.wav", "c": "./long.wav"}
    quick.clips([{"id": clip, "audio": audio[clip], "text": text, "language": "en"} for clip, text in texts.items()])
    quick.say(texts)
    return quick.accept()


def write_floor(project, *clips):
    rows = [
        {"format": 1, "measured": MEASURED},
        *({"id": clip, "snapshot": clip, "tokens": 1, "nudged": {}} for clip in clips),
    ]
    project.write("snapshots/main/noise-floor.jsonl", "".join(json.dumps(row) + "\n" for row in rows))


def test_a_renamed_clip_keeps_its_snapshots_in_every_model(suite):
    suite.write("snapshots/earlier/a.snap", suite.read("snapshots/main/a.snap"))
    before = suite.snapshots()
    assert 'Renamed "a" to "ward/一: 1", with 2 snapshots.' in suite(["asrsnap", "rename", "a", "ward/一: 1"])
    assert suite.snapshots() == {name.replace("/a.snap", "/ward/一%3A 1.snap"): data for name, data in before.items()}
    assert list(suite.rows()) == ["ward/一: 1", "b", "c"]
    assert suite.rows()["ward/一: 1"]["audio"] == "x/a.wav"


def test_a_file_of_transcripts_must_follow_before_the_gate_is_green(suite):
    assert "change the id there first" in suite("asrsnap rename a z")
    assert "does not have this clip" in suite("pytest", status=2)
    suite.runs({"z": "yes", "b": "no", "c": "stop"})
    suite("pytest")


def test_a_clip_named_by_its_audio_gets_an_id(quick):
    quick.write("clips.csv", "audio\na.wav\nb.wav\n")
    quick("asrsnap rename a z")
    assert quick.read("clips.csv") == "audio,id\na.wav,z\nb.wav,\n"


def test_removing_keeps_the_only_copy_of_a_recording(suite, quick_repo):
    suite.commit()
    write_tone(suite.root / "corpus/x/a.wav", number=2)
    assert "from the last commit, so it stays:\n  corpus/x/a.wav" in suite("asrsnap remove a")
    assert (suite.root / "corpus/x/a.wav").exists()


def test_removing_keeps_audio_outside_the_project(suite, quick_repo, tmp_path):
    suite.commit()
    (suite.root / "corpus/x").rename(tmp_path / "archive")
    (suite.root / "corpus/x").symlink_to(tmp_path / "archive")
    assert "outside the project, so it stays" in suite("asrsnap remove a")
    assert (tmp_path / "archive/a.wav").exists()


def test_removing_keeps_audio_that_another_clip_links_to(suite, quick_repo):
    (suite.root / "corpus/long.wav").unlink()
    (suite.root / "corpus/long.wav").symlink_to("x/a.wav")
    suite.commit()
    assert "Other clips use this audio" in suite("asrsnap remove a")


def test_removing_keeps_audio_that_another_clip_uses(suite, quick_repo):
    suite.commit()
    output = suite("asrsnap remove a b a")
    assert "Removed 2 clips, with 2 snapshots, 1 audio file." in output
    assert "so it stays:\n  corpus/long.wav" in output
    assert list(contents(suite.root / "corpus")) == ["long.wav"]
    assert sorted(suite.snapshots()) == ["main/c.snap", "main/model.json"]
    assert list(suite.rows()) == ["c"]
    assert list(suite.record()) == ["c"]
    suite("pytest")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("remove a bb", 'no clip "bb". Did you mean "b"?'),
        ("rename a b", 'has a clip "b" already'),
        ("rename a B", "differs only by case"),
        ("rename a a", 'has a clip "a" already'),
        ("rename a ../a", "holds `..`"),
        ("rename a orphan", "is left from an earlier clip"),
        ("remove a b c", 'No clip would be left in the slice "language=en"'),
    ],
)
def test_a_refusal_changes_nothing(suite, command, message):
    suite.write("snapshots/main/orphan.snap", suite.read("snapshots/main/b.snap"))
    suite.params(tolerance={"slices": {"language=en": {"max_error_rate": 0.5}}})
    before = contents(suite.root)
    assert message in suite(f"asrsnap {command}", status=2)
    assert contents(suite.root) == before


def test_the_noise_floor_and_the_speed_baseline_follow(suite):
    write_floor(suite, "a", "b", "c", "z")
    baseline = Baseline("m", {}, Provenance(**MEASURED), {"a": "1", "b": "2"}, {"speed": [1.0]}, {})
    suite.write("snapshots/main/bench.m.json", render_baseline(baseline))
    suite("asrsnap rename a z")
    assert "asrsnap bench --update" in suite("asrsnap remove b")
    floor = parse_floor(suite.snapshots()["main/noise-floor.jsonl"], "")
    assert [(clip, noise.snapshot) for clip, noise in floor.clips.items()] == [("c", "c"), ("z", "a")]
    assert parse_baseline(suite.snapshots()["main/bench.m.json"], "") == replace(
        baseline, workload={"b": "2", "z": "1"}
    )


BLOCK = """tolerance:
  clips:
    a:   # why
      excuse: >
        too
        noisy

    # the other
    'b': {excuse: short}
  models:
    main:
      clips:
        a: {excuse: again}
"""
FLOW = 'tolerance: {"clips": {"a": {"excuse": "x"}, "b": {"excuse": "y"}}, "error_rise": 0.1}\n'


@pytest.mark.parametrize(
    ("before", "command", "after"),
    [
        (BLOCK, "rename a ward/z", BLOCK.replace(" a:", " ward/z:")),
        (BLOCK, "rename a 007", BLOCK.replace(" a:", ' "007":')),
        (
            BLOCK,
            "remove a",
            "tolerance:\n  clips:\n\n    # the other\n    'b': {excuse: short}\n  models:\n    main:\n",
        ),
        (BLOCK, "remove a b", "tolerance:\n  models:\n    main:\n"),
        (FLOW, "remove a", FLOW.replace('"a": {"excuse": "x"}, ', "")),
        (FLOW, "remove b", FLOW.replace(', "b": {"excuse": "y"}', "")),
        (FLOW, "remove a b", 'tolerance: {"error_rise": 0.1}\n'),
    ],
)
def test_overrides_follow_and_the_rest_of_params_stays(quick, before, command, after):
    quick.write("clips.csv", "id\na\nb\nc\n")
    quick.write("params.yaml", (MODELS + before).replace("\n", "\r\n"))
    quick(f"asrsnap {command}")
    assert (quick.root / "params.yaml").read_bytes().decode() == (MODELS + after).replace("\n", "\r\n")


def test_an_anchor_that_others_need_is_not_deleted(suite):
    suite.write("params.yaml", MODELS + "tolerance:\n  clips:\n    a: &noisy {excuse: noisy}\n    b: *noisy\n")
    before = contents(suite.root)
    assert "cannot be edited safely" in suite("asrsnap remove a", status=2)
    assert contents(suite.root) == before
