"""The plugin in real pytest processes, with a model that listens. tests/plugin/ has its logic."""

import os
import re
import signal
from xml.etree import ElementTree

import pytest

from projects import DOSES, Project, sh, write_tone
from stopping import Stop, check_all_or_nothing

# Sends the process a signal once the update has replaced one snapshot of several.
SIGNAL_MIDWAY = """
import os, sys

def audit(event, arguments, renamed=[]):
    if event == "os.rename" and str(arguments[1]).endswith(".snap"):
        renamed.append(arguments)
        if len(renamed) == 2:
            os.kill(os.getpid(), int(os.environ["SIGNAL"]))

sys.addaudithook(audit)
"""


def test_under_xdist(quick):
    project = Project(quick.from_files(DOSES | {"gone": "yes"}).root)
    quick.clips([{"id": clip, "text": text, "language": "en"} for clip, text in DOSES.items()])
    quick.runs(DOSES | {"ab": "Take 50 mg at night.", "会议 [1]": "Take 50 mg at night."})
    output = project("pytest -n 2 --junitxml out.xml", status=1)
    assert "3 failed" in output
    assert "2 regressed" in output
    assert len(ElementTree.parse(project.root / "out.xml").findall(".//failure")) == 3
    assert "1 failed" in quick("pytest -x", status=1)
    assert "2 snapshots written" in quick("pytest --lf --snapshot-update", status=1)
    assert "1 snapshot deleted" in project("pytest -n 2 --snapshot-update")


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize(("name", "status"), [("SIGTERM", 2), ("SIGKILL", -9)])
def test_an_update_stopped_by_a_signal_changes_nothing(quick, name, status):
    before = quick.from_files(DOSES).runs(dict.fromkeys(DOSES, "Take 50 mg.")).snapshots()
    quick.write("conftest.py", SIGNAL_MIDWAY)
    sh(quick.root, "pytest --snapshot-update", status, SIGNAL=str(signal.Signals[name].value))
    assert (quick.snapshots() == before) == (name == "SIGTERM")
    (quick.root / "conftest.py").unlink()
    assert ("its changes were undone" in quick("pytest -k nothing", status=5)) == (name == "SIGKILL")
    assert quick.snapshots() == before
    assert not (quick.root / ".asrsnap/undo").exists()


@pytest.mark.parametrize("stop", Stop)
@pytest.mark.parametrize(
    ("command", "most"), [("asrsnap accept", None), ("pytest --snapshot-update -pno:cacheprovider", 4)]
)
def test_stopped_at_any_write_an_update_is_all_or_nothing(quick, command, most, stop):
    quick.from_files({"a": "yes", "old/b": "no"})
    quick.clips([{"id": clip, "text": "yes", "language": "en"} for clip in ("a", "new/c")])
    quick.runs({"a": "no", "new/c": "yes"})
    check_all_or_nothing(quick.root, lambda: quick(command), stop, most)


def test_a_run_goes_stale_with_its_options_and_its_audio(quick):
    before = quick.listening(["one", "two"]).accept().snapshots()
    quick.params({"main": quick.models["main"] | {"options": {"files": ["words.json"], "seed": 4}}})
    assert "stale: seed 0 -> 4. Run `dvc repro`" in quick("pytest --snapshot-update", status=2)
    quick("asrsnap run")
    write_tone(quick.root / "corpus/c1.wav", number=1, seconds=0.5)
    assert 'audio "c1.wav" has changed' in quick("pytest", status=2)
    assert quick.snapshots() == before
    quick("asrsnap run")
    assert "the audio changed" in quick("pytest", status=1)
    quick("pytest --snapshot-update")
    quick("pytest")


def test_passing_under_new_libraries_says_how_to_record_them(quick):
    before = quick.listening(["yes"]).accept().snapshots()
    record = quick.read("snapshots/main/model.json")
    quick.write("snapshots/main/model.json", re.sub(r'"numpy": ".*"', '"numpy": "1.0"', record))
    output = quick("pytest")
    assert "numpy 1.0 -> " in output
    quick(re.search(r"To record that: (.*)", output)[1])
    assert quick.snapshots() == before


def test_the_run_that_ci_uploaded_is_accepted_with_no_audio(project, tmp_path):
    project.listening(["yes", "go home"]).accept()
    project.call("dvc add -q corpus")
    project.hears(["no", "go home"])
    project.call("asrsnap run")
    (project.root / ".asrsnap/runs").rename(tmp_path / "artifact")
    for path in project.root.glob("corpus/*"):
        path.unlink()
    project.hears(["perhaps", "go home"])
    assert "does not fit this checkout" in project.call("asrsnap accept --from ../artifact", status=2)
    project.hears(["no", "go home"])
    project.call("asrsnap accept --from ../artifact")
    assert 'raw: "no"' in project.read("snapshots/main/c1.snap")
    project.call("pytest")


def test_snapshots_that_git_ignores_are_named(quick_repo):
    quick_repo.write(".gitignore", "*.snap\n")
    quick_repo.clips([{"id": "a"}])
    assert "Edit .gitignore:\n  snapshots/main/a.snap\n" in quick_repo.runs({"a": "yes"})("asrsnap accept")


def test_it_stays_out_of_other_projects(tmp_path):
    loaded = "{name for name in sys.modules if name.startswith('asrsnap.')}"
    plugin = ["plugin", "plugin.fixtures", "plugin.gate_key", "plugin.guard", "plugin.outcomes"]
    allowed = {f"asrsnap.{name}" for name in ("errors", "files", *plugin)}
    (tmp_path / "test_mine.py").write_text(f"import sys\ndef test_mine():\n    assert {loaded} <= {allowed}\n")
    (tmp_path / "clips.csv").write_text("another tool's\n")
    assert "= asrsnap =" not in sh(tmp_path, "pytest --snapshot-update")
    assert not (tmp_path / ".asrsnap").exists()


def test_a_disabled_plugin_is_not_a_green_gate(quick):
    quick.from_files({"a": "yes"}).write("tests/test_mine.py", "def test_mine():\n    assert 1\n")
    assert "plugin is disabled" in sh(quick.root, "pytest", status=2, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert "3 passed" in sh(quick.root, "pytest -p asrsnap -p syrupy", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
