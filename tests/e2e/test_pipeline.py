"""The pipeline with real DVC and git."""

import json
import shutil
from pathlib import Path

import pytest

from projects import Project, write_tone


def test_dvc_metrics_plots_and_experiments(project):
    project.listening(["yes", ["go home", "go roam"]], seed=0).write(
        ".gitignore", project.read(".gitignore") + "calls.log\n__pycache__\ndvc_plots\n"
    )
    project.write("clips.csv", "id,audio,text\nc1,c1.wav,yes\nc2,c2.wav,go home\n")
    project.params(project.models | {"v1.5": project.models["main"]})
    project.call("dvc add -q corpus")
    project("dvc repro")
    project.call("pytest --snapshot-update")
    project.commit()
    shutil.rmtree(project.root / ".asrsnap")
    project.call("dvc repro")
    assert project("git status --porcelain") == ""
    assert (project.root / ".asrsnap/report.html").exists()
    project("dvc exp run -S models.main.options.seed=1")
    changes = json.loads(project.call("dvc metrics diff --json"))
    assert {Path(name).name: metrics["errors"]["diff"] for name, metrics in changes.items()} == {"main.json": 1}
    project.call("dvc plots diff")
    assert "all clips" in project.read("dvc_plots/index.html")
    project.call("pytest -k main", status=1)


def test_a_forgotten_pull_never_shrinks_corpus_dvc(project):
    project.listening(["yes", "no"]).call("dvc add -q corpus")
    tracked = project.read("corpus.dvc")
    (project.root / "corpus/c2.wav").unlink()
    assert "dvc pull" in project("dvc repro", status=255)
    assert project.read("corpus.dvc") == tracked


@pytest.fixture(scope="module")
def two_branches(initialized, tmp_path_factory):
    """`left` and `right` each add a clip to the first. `right` is checked out."""
    project = Project(shutil.copytree(initialized, tmp_path_factory.mktemp("branches") / "project"))
    project.listening(["one", "two", "three"]).write(
        ".gitignore", project.read(".gitignore") + "calls.log\n__pycache__\n"
    )
    project.clips([])
    for path in (project.root / "corpus").iterdir():
        path.unlink()
    for number, switch in enumerate(["git switch -c left", "git switch -c right left~1", "git status"], 1):
        write_tone(project.root.parent / f"new{number}/c{number}.wav", number)
        project.call(f"asrsnap add ../new{number}" + " --tag late" * (number == 3))
        project.call("dvc repro")
        project.call("asrsnap accept")
        project.commit()
        project(switch)
        project.call("dvc checkout")
    return project.root


@pytest.mark.parametrize("drivers", [True, False], ids=["with drivers", "in a clone without"])
def test_two_branches_that_each_add_clips(two_branches, tmp_path, drivers):
    project = Project(shutil.copytree(two_branches, tmp_path / "project"))
    if not drivers:
        project("git config --remove-section merge.asrsnap-corpus")
        project("git config --remove-section merge.asrsnap-clips")
    conflicts = project("git merge left", status=1)
    assert ("conflict in clips.csv" in conflicts) == (not drivers)
    assert ("conflict in corpus.dvc" in conflicts) == (not drivers)
    project.call("asrsnap settle")
    project("git commit --no-edit")
    assert sorted(project.rows()) == ["c1", "c2", "c3"]
    assert json.loads(project.read("metrics/main.json"))["clips"] == 3
    project.call("pytest")
    project.call("dvc repro")
    assert project("git status --porcelain") == ""


def test_a_merge_keeps_both_branches_audio_in_a_subfolder(tmp_path):
    project = Project(tmp_path / "repository/my asr")
    project.root.mkdir(parents=True)
    project("git init -q -b trunk ..")
    project.call("asrsnap init")
    project.commit()
    for number, branch in enumerate(["left", "right"], 1):
        project(f"git switch -c {branch} trunk")
        project.call("dvc checkout")
        write_tone(tmp_path / f"{branch}/c{number}.wav", number)
        project.call(["asrsnap", "add", tmp_path / branch])
        project.commit()
    project("git merge left --no-edit")
    assert "nfiles: 2" in project.read("corpus.dvc")
