"""A function whose entry names no files may read any file of the project."""

import shutil

import pytest


@pytest.fixture
def project(quick_repo):
    quick_repo.listening(["yes", "no"], files=[]).write(".gitignore", "*.log\n__pycache__\n")
    quick_repo.accept().commit()
    return quick_repo


def test_an_edited_file_makes_the_run_stale(project):
    project.hears(["yes", "know"])
    assert "words.json" in project("pytest", status=2)


def test_a_file_that_is_added_to_git_makes_the_run_stale(project):
    project.write("hotwords.txt", "know")
    project("git add hotwords.txt")
    assert "hotwords.txt is new" in project("pytest", status=2)


def test_a_new_report_does_not(project):
    project("asrsnap diff --output report.json")
    assert "No transcript changed" in project("pytest")


def run_elsewhere(project, folder):
    project("asrsnap run")
    return shutil.copytree(project.root / ".asrsnap/runs", folder)


def test_a_run_is_refused_if_git_tracked_a_file_that_this_checkout_lacks(project, tmp_path):
    project.write("hotwords.txt", "know")
    project.commit()
    artifact = run_elsewhere(project, tmp_path / "artifact")
    project("git reset --hard HEAD~1")
    assert "hotwords.txt" in project(["asrsnap", "accept", "--from", artifact], status=2)


def test_what_only_lay_about_on_the_other_machine_is_no_bar(project, tmp_path):
    project.write("install-report.json", "{}")
    artifact = run_elsewhere(project, tmp_path / "artifact")
    (project.root / "install-report.json").unlink()
    project(["asrsnap", "accept", "--from", artifact])
    assert "No transcript changed" in project("pytest")
