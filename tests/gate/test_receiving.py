"""asrsnap accept --from"""

import os
import shutil
import zipfile

import pytest

from projects import write_tone

on_posix = pytest.mark.skipif(os.name == "nt", reason="the programs are copies of POSIX tools")


def build(program, like):
    program.parent.mkdir(exist_ok=True)
    shutil.copy(shutil.which(like), program)


def run_in_ci(quick, program):
    """Leaves the run of a model that is this program in artifact/."""
    build(quick.root / program, like="basename")
    write_tone(quick.root / "corpus/a.wav")
    quick.clips([{"id": "a", "audio": "a.wav"}])
    quick.params({"main": {"engine": "command", "source": f"{program} {{audio}}"}})
    quick("asrsnap run")
    shutil.move(quick.root / ".asrsnap/runs", quick.root / "artifact")
    return quick.root / program


@on_posix
def test_a_run_of_another_build_of_the_projects_program_is_refused(quick):
    build(run_in_ci(quick, "./build/recognize"), like="false")
    assert "does not fit this checkout" in quick("asrsnap accept --from artifact", status=2)


@on_posix
def test_a_teammate_without_the_program_accepts_and_may_then_get_the_same_build(quick):
    program = run_in_ci(quick, "./build/recognize")
    program.unlink()
    quick("asrsnap accept --from artifact")
    quick("pytest")
    build(program, like="basename")
    quick("pytest")


@on_posix
def test_an_installed_program_may_differ_from_cis_until_it_changes_here(quick, tmp_path):
    program = run_in_ci(quick, tmp_path / "bin/recognize")
    build(program, like="true")
    quick("asrsnap accept --from artifact")
    quick("pytest")
    build(program, like="false")
    assert "is stale: recognize" in quick("pytest", status=2)


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_zip_file_that_is_damaged_anywhere_is_refused_by_name(quick, method):
    quick.from_files({"a": "yes"})
    path = quick.root / "run.zip"
    with zipfile.ZipFile(path, "w", method) as archive:
        archive.write(quick.root / ".asrsnap/runs/main.jsonl", "main.jsonl")
    whole, damage = path.read_bytes(), b"\xff" * 20
    for start in range(0, len(whole) - 2 * len(damage), len(damage)):
        path.write_bytes(whole[:start] + damage + whole[start + len(damage) :])
        if (
            b"PK\x01\x02" not in whole[max(0, start - 46) : start + len(damage)]
        ):  # the index has fields that nobody reads
            assert "run.zip" in quick("asrsnap accept --from run.zip", status=2)


@on_posix
def test_a_file_that_the_program_may_read_makes_a_received_run_stale(quick_repo):
    quick_repo.write("words.txt", "yes")
    run_in_ci(quick_repo, "./build/recognize")
    quick_repo("asrsnap accept --from artifact")
    quick_repo.write("words.txt", "never")
    assert "words.txt has changed" in quick_repo("pytest", status=2)
    assert "words.txt has changed" in quick_repo("asrsnap accept --from artifact", status=2)
