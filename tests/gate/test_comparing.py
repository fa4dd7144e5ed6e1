"""The sides of `asrsnap diff` that need no git."""

import shutil

import pytest

from asrsnap.errors import AsrsnapError
from asrsnap.gate.compare import compare
from asrsnap.judge.results import Kind
from asrsnap.project import Project
from projects import LONG

GOOD = {"a": "send fifty boxes", "b": LONG}


def compared(quick, *sides, **options):
    return compare(Project(quick.root), [str(side) for side in sides], **options)


def kinds(comparison):
    return {name: model.kinds for name, model in comparison.models.items()}


@pytest.fixture
def saved(quick, tmp_path):
    """An artifact with a regressed run of `main`. The checkout has moved on, and has another model too."""
    quick.from_files(GOOD, models=["main", "other"]).runs(GOOD | {"a": "lend fifteen foxes"})
    (tmp_path / "artifact").mkdir()
    shutil.copy(quick.root / ".asrsnap/runs/main.jsonl", tmp_path / "artifact")
    quick.runs(GOOD)
    return tmp_path / "artifact"


def test_a_saved_run_is_a_side_as_a_file_a_folder_or_a_zip(quick, saved):
    for path in (saved / "main.jsonl", saved, shutil.make_archive(saved, "zip", saved)):
        assert kinds(compared(quick, "snapshots", path)) == {"main": {Kind.SAME: 1, Kind.REGRESSED: 1}}
    assert compared(quick, saved, "run").models["main"].clips["a"].errors_added == -3
    assert list(compared(quick, f"{saved}:main", "run:other").models) == ["main -> other"]


def test_two_saved_runs_of_one_model_each_are_paired(quick, saved):
    comparison = compared(quick, quick.root / ".asrsnap/runs/other.jsonl", saved)
    assert kinds(comparison) == {"other -> main": {Kind.SAME: 1, Kind.REGRESSED: 1}}


def test_a_saved_run_with_a_failed_clip_cannot_be_judged(quick):
    quick.from_files(GOOD).say({"b": LONG})
    quick("asrsnap run", status=2)
    assert not compared(quick, "snapshots", quick.root / ".asrsnap/runs").judged
    with pytest.raises(AsrsnapError, match="main / a: the run failed"):
        compared(quick, quick.root / ".asrsnap/runs", "snapshots")


def test_a_side_that_is_nothing_or_no_run_record_is_named(quick, saved):
    with pytest.raises(AsrsnapError, match="a saved run or a model"):
        compared(quick, "nowhere")
    with pytest.raises(AsrsnapError, match="is not a run record"):
        compared(quick, quick.root / "main.jsonl")


def test_the_working_tree_brings_its_run_along_while_that_is_fresh(quick, tmp_path):
    base = shutil.copytree(quick.from_files(GOOD).root, tmp_path / "base")
    quick.runs(GOOD | {"b": LONG.replace("every", "each")})
    comparison = compared(quick, base)
    assert kinds(comparison) == {"main": {Kind.SAME: 2}}
    assert kinds(comparison.fresh_run) == {"main": {Kind.SAME: 1, Kind.TOLERATED: 1}}
    assert compared(quick, base, "snapshots").fresh_run is None
    quick.say(GOOD)
    stale = compared(quick, base)
    assert stale.fresh_run is None
    assert stale.passed
    assert "stale or failed" in stale.notes[0]


def test_exit_code_counts_the_run_that_a_diff_of_revisions_shows(quick_repo):
    quick_repo.from_files({"a": "yes"}).commit()
    quick_repo.runs({"a": "no"})
    assert "main, latest run" in quick_repo("asrsnap diff HEAD --exit-code", status=1)
    assert not quick_repo.diff("HEAD")["passed"]


def test_two_names_of_models_are_models_although_one_is_a_branch(quick_repo):
    quick_repo.from_files({"a": "yes"}, models=("trunk", "port")).commit()
    assert quick_repo.diff("trunk", "port")["old"] == "run:trunk"


def test_the_run_that_comes_along_is_judged_by_the_preset_asked_for(quick, tmp_path):
    base = shutil.copytree(quick.from_files(GOOD).root, tmp_path / "base")
    quick.runs(GOOD | {"b": LONG.replace("every", "each")})
    assert compared(quick, base).passed
    assert not compared(quick, base, preset="strict").passed


def test_the_run_of_a_model_that_was_never_accepted_comes_along_too(quick, tmp_path):
    quick.from_files(GOOD, models=["main", "other"])
    shutil.rmtree(quick.root / "snapshots/other")
    base = shutil.copytree(quick.root, tmp_path / "base")
    assert kinds(compared(quick, base).fresh_run) == {"main": {Kind.SAME: 2}, "other": {Kind.NEW: 2}}
    assert compared(quick, base, models=["main"]).passed


@pytest.mark.parametrize("sides", [["run:main", "run:other"], ["."]])
def test_a_tolerance_for_a_misspelt_slice_is_refused_wherever_a_run_is_judged(quick, monkeypatch, sides):
    quick.from_files(GOOD, models=["main", "other"])
    quick.params(tolerance={"slices": {"tags=dsoe": {"preset": "strict"}}})
    monkeypatch.chdir(quick.root)
    with pytest.raises(AsrsnapError, match=r'clips\.csv has no "tags=dsoe"'):
        compared(quick, *sides)


def test_a_report_is_normalized_as_the_sides_were_judged(quick, tmp_path):
    base = shutil.copytree(quick.from_files(GOOD).root, tmp_path / "base")
    quick.params(normalizer={"drop_fillers": True})
    assert not compared(quick, "snapshots", base).style.drop_fillers


def test_a_project_without_dvc_is_given_no_dvc_command(quick):
    quick.from_files({"a": "send fifty boxes"}).accept()
    quick.say({"a": "send fifteen boxes"})
    quick("asrsnap run")
    comment = quick("asrsnap diff --format markdown")
    assert "`asrsnap run` and `pytest`" in comment
    assert "dvc" not in comment
