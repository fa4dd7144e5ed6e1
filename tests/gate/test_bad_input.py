"""Bad input ends in a message that names it, and never in status 1, which means drift."""

import json
import os
import subprocess

import pytest

from asrsnap.bench.baselines import Baseline, DamagedBaseline, parse_baseline, render_baseline
from asrsnap.records.provenance import Provenance
from projects import ENV, words_of

RUN = ".asrsnap/runs/main.jsonl"
SNAPSHOT = "snapshots/main/ward/a.snap"
FLOOR = "snapshots/main/noise-floor.jsonl"
RECORD = "snapshots/main/model.json"
PIPE_CLOSED = 141

either_judge = pytest.mark.parametrize("command", ["pytest", "asrsnap diff --exit-code"])
on_posix = pytest.mark.skipif(os.name == "nt", reason="it needs links and pipes")


@pytest.fixture
def green(quick):
    quick.from_files({"ward/a": "yes"})
    header = {"format": 1, "measured": {"engine": "file", "source": "main.jsonl"}}
    line = {"id": "ward/a", "snapshot": "ff", "tokens": 1, "nudged": {"gain": {"shift": 0.5}}}
    quick.write(FLOOR, f"{json.dumps(header)}\n{json.dumps(line)}\n")
    return quick


@either_judge
@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        (RUN, '"text": "yes"', r'"text": "yes\ud800"'),
        (RUN, '"text": "yes"', '"text": "yes", "words": [["yes", NaN, 1]]'),
        (RUN, '"margin": null', '"margin": NaN'),
        (RUN, '"slices": []', '"slices": NaN'),
        (RUN, '"sent": {}', '"sent": []'),
        (SNAPSHOT, "errors:", 'times:\n  nan 0.10 "yes"\nerrors:'),
        (FLOOR, "0.5", "NaN"),
        (FLOOR, "0.5", "1e999"),
        (RECORD, "false", "NaN"),
    ],
)
def test_a_damaged_value_is_named(green, command, name, good, bad):
    green.write(name, green.read(name).replace(good, bad))
    assert name in green(command, status=2)


@either_judge
@pytest.mark.parametrize("name", [RUN, SNAPSHOT, FLOOR, RECORD])
def test_a_file_that_is_not_utf_8_is_named(green, command, name):
    (green.root / name).write_bytes(b"\xff\xfe{")
    assert name in green(command, status=2)


def test_a_baseline_with_nan_is_damaged():
    baseline = Baseline("desk", {}, Provenance("file", "main.jsonl"), {}, {"speed": [float("nan")]}, {})
    with pytest.raises(DamagedBaseline):
        parse_baseline(render_baseline(baseline).encode(), "bench.desk.json")


@on_posix
def test_a_linked_folder_of_snapshots_is_refused(green):
    folder = green.root / "snapshots/main/ward"
    folder.symlink_to(folder.rename(green.root / "private"))
    assert "ward is a link to a folder" in green("pytest --snapshot-update", status=2)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["diff", "--audio-mb", "nan"], "nan is not a number"),
        (["rename", "ward/a", "b\udcff"], r'"b\udcff" is not valid Unicode'),
    ],
)
def test_a_bad_argument_is_named(green, words, message):
    assert message in green(["asrsnap", *words], status=2)


def test_an_unforeseen_error_is_not_taken_for_drift(green, monkeypatch):
    monkeypatch.setattr("asrsnap.commands.diff.here", {}.popitem)
    assert "did not foresee this: KeyError" in green("asrsnap diff", status=2)


@on_posix
def test_a_reader_that_has_gone_is_not_taken_for_drift(green):
    reading, writing = os.pipe()
    os.close(reading)
    status = subprocess.call(words_of("asrsnap slices"), cwd=green.root, env=ENV, stdout=writing)
    os.close(writing)
    assert status == PIPE_CLOSED
