"""The two promises: what a release stored opens whole, and a program written against it keeps working."""

import json
import shutil
from pathlib import Path

import pytest

from projects import QuickProject

RELEASES = sorted(path for path in (Path(__file__).parents[1] / "released").iterdir() if path.is_dir())
EVIDENCE = (b"raw:", b"also:", b"reference:", b"audio:", b"flags:", b"detected:")


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def released(request, tmp_path):
    return QuickProject(shutil.copytree(request.param, tmp_path / "project"))


def missing_keys(old, new, path=""):
    """The keys that the old JSON has and the new does not, at any depth."""
    if isinstance(old, dict) and isinstance(new, dict):
        inner = [
            key for name in old.keys() & new.keys() for key in missing_keys(old[name], new[name], f"{path}/{name}")
        ]
        return [f"{path}/{name}" for name in old.keys() - new.keys()] + inner
    if isinstance(old, list) and isinstance(new, list) and old and new:
        return missing_keys(old[0], new[0], path)
    return [path] if isinstance(old, dict | list) and type(old) is not type(new) else []


def test_an_upgrade_alone_is_not_drift_and_the_users_tests_pass(released):
    before = released.snapshots()
    released("asrsnap run")
    assert "2 snapshots passed" in released("pytest")
    assert "no snapshot was written" in released("pytest --snapshot-update")
    assert released.snapshots() == before


def test_the_models_record_gains_no_option_and_keeps_its_weights(released):
    def records():
        files = sorted(released.root.glob("snapshots/*/model.json"))
        return [json.loads(path.read_bytes()) | {"libraries": None} for path in files]

    before = records()
    released("asrsnap run")
    released("asrsnap accept --refresh")
    assert records() == before


def test_its_run_records_are_accepted_and_compared(released):
    before = released.snapshots()
    assert released.diff("snapshots", "runs")["passed"]
    released("asrsnap accept --from runs")
    released("asrsnap diff --exit-code")
    assert released.snapshots() == before


def test_every_json_key_stays_and_its_speed_baseline_is_compared(released):
    released.write("params.yaml", released.read("params.yaml").replace("bench: {", "bench: {seconds: 0, "))
    released("asrsnap run")
    commands = {"diff": "diff", "bench": "bench counter", "score": "score clips.csv listed.jsonl"}
    for name, words in commands.items():
        output = released(f"asrsnap {words} --format json", ASRSNAP_MACHINE="desk")
        report, _ = json.JSONDecoder().raw_decode(output)
        assert missing_keys(json.loads(released.read(f"reports/{name}.json")), report) == []
        if name == "bench":
            assert all(figure["baseline"] for figure in report["models"]["counter"]["figures"])


def test_moving_to_the_newest_normalizer_keeps_every_transcript(released):
    def evidence():
        lines = (line for data in released.snapshots().values() for line in data.splitlines())
        return sorted(line for line in lines if line.startswith(EVIDENCE))

    before = evidence()
    released.write("params.yaml", released.read("params.yaml").replace("  version: 1\n", ""))
    released("asrsnap accept --rescore")
    released("asrsnap run")
    released("asrsnap diff --exit-code")
    assert evidence() == before
