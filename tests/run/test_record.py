"""The run record, and shards."""

import json
import shutil
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asrsnap.errors import AsrsnapError
from asrsnap.records.provenance import LoadedCode, Provenance
from asrsnap.records.run import Entry, ModelFiles, Run
from asrsnap.records.transcript import (
    Recognition,
    Telemetry,
    Transcript,
    Word,
    recognition_as_json,
    recognition_from_json,
)
from asrsnap.run.record import merge, parse_run, write_run

EMPTY = Run("main", Provenance("python", "mine:hear", "aa"), {})


def recognition_of(text):
    telemetry = Telemetry(tokens=2, log_probs={text: (-0.25, -1.0)})
    return Recognition(Transcript(text, "en", ("loop",), (Word(text, start=0.0, end=0.5),)), telemetry)


@settings(max_examples=50)
@given(st.text(st.characters(max_codepoint=0xDBFF) | st.sampled_from('\ud800\u2028"\\\n'), max_size=8))
def test_any_text_comes_back_from_the_cache(text):
    recognition = recognition_of(text)
    assert recognition_from_json(json.loads(json.dumps(recognition_as_json(recognition)))) == recognition


def test_a_run_comes_back_from_its_record(tmp_path):
    entries = {
        "a": Entry({"audio": "a.wav"}, "ff", (recognition_of("one\u2028"), recognition_of("two")), cached=True),
        "b": Entry({}, None, error="no luck"),
    }
    run = replace(EMPTY, entries=entries, files=ModelFiles({"a": "1"}, {"b": "2"}), loaded_code=LoadedCode({"c": "3"}))
    write_run(tmp_path / "run.jsonl", run)
    assert parse_run((tmp_path / "run.jsonl").read_text("utf-8"), "run.jsonl") == run


def test_the_keys_that_programs_read():
    fields = recognition_as_json(Recognition(Transcript("yes"), Telemetry(seconds=0.123456)))
    assert fields.keys() == {"text", "language", "flags", "tokens", "margin", "confirmed", "duration", "seconds"}
    assert fields["seconds"] == 0.1235


def test_a_header_may_lack_newer_keys_or_have_unknown_ones():
    provenance = {"engine": "python", "source": "mine:hear", "weights": "aa"}
    header = {"format": 1, "model": "main", "provenance": provenance, "clips": 0, "later": True}
    assert parse_run(json.dumps(header), "run.jsonl") == EMPTY


def test_shards_merge_and_a_gap_is_refused(quick):
    quick.from_files({f"c{number}": "yes" for number in range(12)})
    for index in (1, 2):
        quick(f"asrsnap run --shard {index}/2")
        shutil.copytree(quick.root / ".asrsnap/runs", quick.root / f"shards/{index}")
    assert "shard 2/2 only" in quick("pytest", status=2)
    assert "shard 1 of 2 is missing" in quick("asrsnap merge shards/2", status=2)
    assert "the runs overlap" in quick("asrsnap merge shards shards/2", status=2)
    quick("asrsnap merge shards")
    assert len(quick.record()) == 12
    quick("pytest")


@pytest.fixture
def tagged(quick):
    """Accepted clips, of which every other one is in the slice `ward`."""
    quick.from_files({f"c{number}": "yes" for number in range(12)})
    quick.clips([row | {"tags": tag} for row, tag in zip(quick.rows().values(), ["ward", "desk"] * 6, strict=True)])
    return quick


def run_shard(project, index, slice_name):
    project(f"asrsnap run --slice {slice_name} --shard {index}/2")
    shutil.copytree(project.root / ".asrsnap/runs", project.root / f"shards/{index}")


def test_merged_shards_of_a_slice_advise_the_gate_of_that_slice(tagged):
    run_shard(tagged, index=1, slice_name="ward")
    assert "shard 2 of 2 is missing" in tagged("asrsnap merge shards", status=2)
    run_shard(tagged, index=2, slice_name="ward")
    assert "a run of 6 clips is in place. Run `pytest --asrsnap-slice=ward`." in tagged("asrsnap merge shards")
    tagged("pytest --asrsnap-slice=ward")


def test_shards_of_different_slices_are_refused(tagged):
    run_shard(tagged, index=1, slice_name="ward")
    run_shard(tagged, index=2, slice_name="desk")
    assert "slices" in tagged("asrsnap merge shards", status=2).partition("They differ in:")[2]


def test_shards_that_loaded_other_code_are_refused():
    shards = [replace(EMPTY, shard=[index, 2], loaded_code=LoadedCode({"../words.py": str(index)})) for index in (1, 2)]
    with pytest.raises(AsrsnapError, match=r"They differ in:\n  \.\./words\.py"):
        merge(shards)


def test_metrics_are_written_only_for_a_whole_run(quick):
    quick.clips([{"id": "a", "text": "one small step"}, {"id": "b", "text": "yes"}])
    quick.say({"a": "one small stop"})
    assert "1 clip failed" in quick("asrsnap run", status=2)
    assert not (quick.root / "metrics").exists()
    quick.runs({"a": "one small stop", "b": "yes"})
    assert json.loads(quick.read("metrics/main.json"))["error_rate"] == 0.25
