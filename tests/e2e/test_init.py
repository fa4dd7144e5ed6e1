"""`asrsnap init` with real git and DVC, and the workflow that it writes."""

import shutil
import sys
from pathlib import Path

import pytest

from asrsnap.settings import parse_yaml
from projects import MODEL, QuickProject, write_tone

ROOT = Path(__file__).parents[2]


@pytest.fixture
def repository(tmp_path):
    project = QuickProject(tmp_path / "repository")
    project.root.mkdir()
    project("git init -q")
    return project


def test_it_needs_a_repository(tmp_path):
    output = QuickProject(tmp_path)("asrsnap init", status=2, GIT_CEILING_DIRECTORIES=str(tmp_path.parent))
    assert "Run `git init`" in output


def test_it_adds_to_the_users_files_and_replaces_nothing(repository):
    theirs = {
        "params.yaml": "rate: 0.1  # mine",
        "dvc.yaml": "# mine\nstages:\n    train:\n        cmd: echo\n",
        ".gitattributes": "*.png binary\n",
        ".gitignore": "*.log\n",
    }
    for name, text in theirs.items():
        repository.write(name, text)
    repository.write("corpus/theirs.txt", "not audio")
    output = repository("asrsnap init")
    assert "snapshots and clips.csv put transcripts into git" in output
    assert "dvc remote add" in output
    for name, text in theirs.items():
        assert set(text.splitlines()) < set(repository.read(name).splitlines())
    assert "engine: qwen" in repository.read("params.yaml")
    assert "remote" not in repository.read(".dvc/config")
    assert repository("dvc stage list --name-only").split() == ["asrsnap@main", "asrsnap-report", "train"]
    again = repository("asrsnap init")
    assert "created" not in again
    assert "extended" not in again
    assert "it has files already" in again


def test_it_stops_at_someone_elses_models_key(repository):
    repository.write("params.yaml", "models: [resnet]\n")
    assert "Nothing was written" in repository("asrsnap init", status=2)
    assert sorted(path.name for path in repository.root.iterdir()) == [".git", "params.yaml"]


def test_a_start_without_dvc_and_the_move_to_it(repository, tmp_path):
    write_tone(tmp_path / "recordings/a.wav")
    repository.write("model.py", MODEL)
    repository.hears(["hello there"])
    repository.write(".gitignore", "calls.log\n")
    assert "asrsnap run" in repository("asrsnap init --no-dvc --engine python --source model:hear --option seed=1")
    for command in ("asrsnap add ../recordings", "asrsnap run", "pytest --snapshot-update", "pytest"):
        repository(command)
    repository.commit()
    assert repository("git ls-files corpus *dvc* *pycache*") == "corpus/recordings/a.wav\n"
    assert "The audio has moved from git to DVC" in repository("asrsnap init")
    repository.commit()
    assert repository("git ls-files corpus") == ""
    assert "nfiles: 1" in repository.read("corpus.dvc")
    repository("dvc repro")
    repository("pytest")


@pytest.mark.skipif(sys.platform == "win32", reason="the workflow's steps are for bash")
def test_the_workflows_steps_run_for_a_project_in_a_subfolder(repository, tmp_path):
    project = QuickProject(repository.root / "speech/asr")
    project.root.mkdir(parents=True)
    project("asrsnap init --no-dvc --engine file --source main.jsonl --ci github")
    project.from_files({"a": "send fifty boxes"}).commit()
    project.say({"a": "send fifteen boxes"})
    job = parse_yaml(repository.read(".github/workflows/asrsnap-speech-asr.yml"), "")["jobs"]["gate"]
    scripts = {step.get("name"): step.get("run") for step in job["steps"]}
    folder = QuickProject(repository.root / job["defaults"]["run"]["working-directory"])
    variables = {"SMOKE": "true", "AUDIO_MB": "0", "BASE": "", "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    for name, status in {"Pull the audio": 0, "Transcribe": 0, "Gate": 1, "Report": 0}.items():
        folder(["bash", "-eo", "pipefail", "-c", scripts[name]], status, **variables)
    assert "fifteen" in (tmp_path / "summary").read_text("utf-8")
    uploaded = repository.root / job["steps"][-1]["with"]["path"]
    assert sorted(path.name for path in uploaded.iterdir()) == ["comment.md", "main.jsonl", "report.html"]


@pytest.mark.skipif(sys.platform == "win32", reason="the workflow's steps are for bash")
def test_the_workflow_gates_a_push_on_the_smoke_clips(repository, tmp_path):
    project = QuickProject(repository.root)
    project("asrsnap init --no-dvc --engine file --source main.jsonl --ci github")
    project.from_files({"a": "send fifty boxes", "b": "send ten boxes"})
    project("asrsnap pick 1")
    project.accept().commit()
    job = parse_yaml(project.read(".github/workflows/asrsnap.yml"), "")["jobs"]["gate"]
    scripts = {step.get("name"): ["bash", "-eo", "pipefail", "-c", step.get("run")] for step in job["steps"]}
    project(scripts["Transcribe"], SMOKE="true", GITHUB_ENV=str(tmp_path / "env"))
    passed_on = dict(line.split("=", 1) for line in (tmp_path / "env").read_text("utf-8").splitlines())
    assert "only 1 of 2 clips" in project(scripts["Gate"], **passed_on)
    project(scripts["Report"], AUDIO_MB="0", BASE="", GITHUB_STEP_SUMMARY=str(tmp_path / "summary"), **passed_on)
    assert "only some clips were compared" in (tmp_path / "summary").read_text("utf-8")


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_the_workflows_pass_actionlint(repository):
    (repository.root / "my asr").mkdir()
    QuickProject(repository.root / "my asr")("asrsnap init --no-dvc --ci github --ci-audio")
    written = ".github/workflows/asrsnap-my-asr.yml"
    assert 'AUDIO_MB: "20"' in repository.read(written)
    repository(["actionlint", written, *ROOT.glob(".github/workflows/*.yml")])
