"""The two promises: what a release stored opens whole, and a program written against it keeps working."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from projects import QuickProject

RELEASES = sorted(path for path in (Path(__file__).parents[1] / "released").iterdir() if path.is_dir())
RESCORE = "asrsnap accept --rescore"
EVIDENCE = (b"raw:", b"also:", b"reference:", b"audio:", b"flags:", b"detected:")


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def as_left(request, tmp_path):
    return QuickProject(shutil.copytree(request.param, tmp_path / "project"))


@pytest.fixture
def released(as_left):
    """The project after the changelog's one step for it."""
    as_left.write("params.yaml", without_version(as_left.read("params.yaml")))
    return as_left


def without_version(params):
    return re.sub(r"  version: \d\n", "", params)


def edit(project, name, old, new):
    project.write(name, project.read(name).replace(old, new))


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


def test_a_version_of_the_normalizer_is_refused_with_the_step_to_take(as_left):
    assert "Delete this line" in as_left("asrsnap run", status=2)


def test_an_upgrade_alone_is_not_drift_and_the_users_tests_pass(released):
    before = released.snapshots()
    released("asrsnap run")
    assert "snapshots passed" in released("pytest")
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
    edit(released, "params.yaml", "bench: {", "bench: {seconds: 0, ")
    released("asrsnap run")
    commands = {"diff": "diff", "bench": "bench counter", "score": "score clips.csv listed.jsonl"}
    for name, words in commands.items():
        output = released(f"asrsnap {words} --format json", ASRSNAP_MACHINE="desk")
        report, _ = json.JSONDecoder().raw_decode(output)
        assert missing_keys(json.loads(released.read(f"reports/{name}.json")), report) == []
        if name == "bench":
            assert all(figure["baseline"] for figure in report["models"]["counter"]["figures"])


def test_outdated_scores_get_a_note_until_rescoring_which_keeps_every_transcript(released):
    def evidence():
        lines = (line for data in released.snapshots().values() for line in data.splitlines())
        return sorted(line for line in lines if line.startswith(EVIDENCE))

    before = evidence()
    released("asrsnap run")
    assert RESCORE in released("pytest")
    released("asrsnap accept --rescore")
    assert RESCORE not in released("pytest")
    assert evidence() == before


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        pytest.param("clips.csv", "for the blue folder", "for a blue folder", id="reference"),
        pytest.param("clips.csv", "二十分钟,zh", "二十分钟,yue", id="language"),
        pytest.param("params.yaml", "drop_fillers: true", "drop_fillers: false", id="fillers"),
        pytest.param("params.yaml", "- [quay, key]", "- [quay, key]\n    - [in, for]", id="equivalence"),
        pytest.param("params.yaml", "normalizer:", "normalizer:\n  name: none", id="normalizer"),
    ],
)
def test_an_edit_beside_the_upgrade_fails_until_it_is_accepted(released, name, old, new):
    edit(released, name, old, new)
    released("asrsnap run")
    assert "rescored" in released("asrsnap diff --exit-code", status=1)
    released("asrsnap accept --rescore")
    assert "rescored" not in released("asrsnap diff")


def test_commits_that_name_a_version_of_the_normalizer_are_still_compared(as_left):
    committing = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "--quiet", "--message=a"]
    for command in (["git", "init", "--quiet"], ["git", "add", "."], committing):
        subprocess.run(command, cwd=as_left.root, check=True)
    as_left.write("params.yaml", without_version(as_left.read("params.yaml")))
    assert as_left.diff("HEAD", "HEAD")["passed"]
