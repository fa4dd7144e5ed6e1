"""The plugin, in real pytest sessions."""

import json
import re
import shlex
from xml.etree import ElementTree

import pytest

from projects import LONG, sh, write_tone

IDS = ["a/b", "ab", "a:b", "会议 [1]", "007", "con", "x.snap/y", "x", "dose-3", "dose-30"]
GOOD = dict.fromkeys(IDS, "Take 15 mg at night.")
TOLERATED = LONG.replace("every", "each")


def test_a_failure_explains_itself_and_its_command_accepts_that_clip_alone(project):
    before = project.from_files(GOOD).snapshots()
    assert len(before) == len(IDS) + 1
    project.say(GOOD | dict.fromkeys(["会议 [1]", "dose-3", "dose-30"], "Take 50 mg at night."))
    project("asrsnap run")
    output = project("pytest", 1)
    assert (
        "main / dose-3: a number changed; a short clip was right and now is not\n"
        "  reference  take 15 mg at night\n"
        "  snapshot   take 15 mg at night\n"
        "  now        take 50 mg at night\n"
        "                  ^^\n"
        "  a number changed (numbers: 1 change; allowed 0)\n"
    ) in output
    assert "7 same, 3 regressed" in output
    for command in re.findall(r"^Accept with: (.*)", output, re.MULTILINE)[:2]:
        project(shlex.split(command))
    assert project.changed_since(before) == ["main/dose-3.snap", "main/会议 [1].snap"]


def test_selection_junit_and_xdist(project):
    project.from_files(GOOD)
    project.say(GOOD | {"ab": "Take 50 mg.", "会议 [1]": "Take 50 mg."})
    project("asrsnap run")
    assert "1 failed" in project("pytest -k 会议", 1)
    assert "2 failed" in project("pytest -n 2 --junitxml out.xml", 1)
    assert len(ElementTree.parse(project.root / "out.xml").findall(".//failure")) == 2
    assert "1 failed" in project("pytest -x", 1)
    assert "2 snapshots written" in project("pytest -n 2 --lf --snapshot-update")
    assert "no snapshot was written" in project("pytest --snapshot-update")


def test_a_missing_or_stale_run_is_an_error_said_once(project):
    before = project.listening(["one", "two", "three"]).accept().snapshots()
    project.params({"main": project.models["main"] | {"options": {"files": ["words.json"], "seed": 4}}})
    output = project("pytest --snapshot-update", 1)
    assert "stale: seed 0 -> 4. Run `dvc repro`" in output
    assert "1 error, 4 not judged" in output
    project("pytest -k c2", 1)
    project("asrsnap run")
    write_tone(project.root / "corpus/c1.wav", 2)
    assert 'audio "c1.wav" has changed' in project("pytest", 1)
    (project.root / ".asrsnap/runs/main.jsonl").unlink()
    assert "There is no run of main" in project("pytest -n 2", 1)
    assert project.snapshots() == before


def test_new_and_audio_changed_clips_fail_until_accepted(project):
    project.listening(["one", "two"])("asrsnap run")
    assert "2 new" in project("pytest", 1)
    project("pytest --snapshot-update")
    write_tone(project.root / "corpus/c1.wav", 1, seconds=0.5)
    project("asrsnap run")
    assert "the audio changed" in project("pytest", 1)
    project("pytest --snapshot-update")
    project("pytest")


def test_only_a_whole_clean_update_deletes_and_only_our_files(project):
    project.from_files(GOOD, models=["main", "old"])
    project.write("snapshots/main/NOTES.md", "mine")
    project.write("snapshots/main/jest.snap", "exports[`a`] = `b`;")
    project.write("snapshots/other/jest.snap", "exports[`a`] = `b`;")
    before = project.snapshots()
    project.clips([{"id": clip, "text": GOOD[clip], "language": "en"} for clip in IDS[1:]])
    project("asrsnap run")
    assert "the clip was removed" in project("pytest", 1)
    assert "only by a whole, clean update" in project(["pytest", "--snapshot-update", "-k", "not 007"], 1)
    assert project.snapshots() == before
    project.params({"main": project.models["main"]})
    project("pytest --snapshot-update")
    assert project.changed_since(before) == [
        "main/a/b.snap",
        *sorted(name for name in before if name.startswith("old/")),
    ]
    project("pytest")


def test_an_interrupted_update_writes_nothing(project):
    before = project.from_files(GOOD).snapshots()
    project.say(dict.fromkeys(IDS, "Take 50 mg."))
    project("asrsnap run")
    project.write("tests/test_z.py", "def test_ctrl_c():\n    raise KeyboardInterrupt\n")
    assert "no snapshot was written" in project("pytest --snapshot-update", 2)
    assert project.snapshots() == before


def test_an_emptied_manifest_is_red_and_deletes_nothing(project):
    before = project.from_files(GOOD).snapshots()
    project.clips([])
    assert "clips.csv has no clips" in project("pytest --snapshot-update", 1)
    for how in ("", "--rescore", "--from .asrsnap/runs"):
        project(f"asrsnap accept {how}", 2)
    assert project.snapshots() == before


def test_tolerated_drift_adds_up_against_a_fixed_point(project):
    before = project.from_files({"long": LONG, "short": "yes"}).snapshots()
    project.say({"long": TOLERATED, "short": "no"})
    project("asrsnap run")
    project("pytest --snapshot-update")
    assert project.changed_since(before) == ["main/short.snap"]
    project("pytest --snapshot-update --asrsnap-refresh")
    assert project.changed_since(before) == ["main/long.snap", "main/short.snap"]


def test_accepting_under_other_weights_refreshes_every_clip_and_names_symptoms(project):
    before = project.listening([LONG, "yes", "go home"]).accept().snapshots()
    project.hears([TOLERATED, "no", "go " * 30])
    project("asrsnap run --no-cache")
    output = project("pytest", 1)
    assert "Likely cause: weights" in output and "that accepts every clip of this model" in output
    output = project("pytest --snapshot-update -k c2")
    assert "c3: a loop" in output and "1 failing clip that you did not choose:\n  c3" in output
    assert project.changed_since(before) == sorted(before)


def test_other_weights_are_not_accepted_from_a_run_with_a_hole(project):
    before = project.listening(["yes", "go home"]).accept().snapshots()
    project.hears(["no", "!raise"])
    project("asrsnap run", 2)
    assert "Not accepted: the weights" in project("pytest --snapshot-update", 1)
    assert project.snapshots() == before


def test_a_corrected_reference_is_accepted_with_no_run_or_audio(project):
    before = project.listening(["yes", "go home"]).accept().snapshots()
    project.write("clips.csv", project.read("clips.csv").replace("go home", "go roam"))
    assert "the reference was edited" in project("pytest", 1)
    (project.root / ".asrsnap/runs/main.jsonl").unlink()
    (project.root / "corpus/c2.wav").unlink()
    project("asrsnap accept --rescore")
    assert project.changed_since(before) == ["main/c2.snap"]
    assert 'raw: "go home"\nnormalized: "go home"\nerrors: 1/2' in project.read("snapshots/main/c2.snap")


def test_snapshots_that_git_ignores_are_named(project):
    project.listening(["yes"]).write(".gitignore", "*.snap\n")
    project("asrsnap run")
    assert "Edit .gitignore:\n  snapshots/main/c1.snap\n" in project("asrsnap accept")


def test_a_new_normalizer_rescores(project):
    project.from_files(GOOD).params(normalizer="none")
    assert "10 rescored" in project("pytest", 1)
    project("pytest --snapshot-update")
    project("pytest")


@pytest.mark.parametrize("name", ["ab.snap", "model.json"])
def test_a_conflict_is_red_and_an_update_repairs_it(project, name):
    before = project.from_files(GOOD).snapshots()
    project.write(f"snapshots/main/{name}", f"<<<<<<< HEAD\n{before[f'main/{name}'].decode()}=======\n>>>>>>> other\n")
    assert "conflict" in project("pytest", 1)
    project("pytest --snapshot-update")
    assert project.snapshots() == before


@pytest.mark.parametrize(
    ("name", "old", "new"), [("model.json", '"format": 1', '"format": 2'), ("ab.snap", "raw:", "tone: 3\nraw:")]
)
def test_a_newer_format_is_never_overwritten(project, name, old, new):
    project.from_files(GOOD).write(f"snapshots/main/{name}", project.read(f"snapshots/main/{name}").replace(old, new))
    before = project.snapshots()
    assert "Upgrade asrsnap" in project("pytest --snapshot-update --asrsnap-refresh", 1)
    assert project.snapshots() == before


def test_a_set_is_a_test_of_its_own_and_an_update_clears_it_but_not_a_limit(project):
    ids = [f"c{n}" for n in range(10)]
    project.from_files(dict.fromkeys(ids, LONG)).say(dict.fromkeys(ids, TOLERATED))
    project("asrsnap run")
    output = project("pytest", 1)
    assert "main / all clips (10 clips): the error rate rose" in output
    assert "Tolerances set from the environment" in project("pytest", ASRSNAP_TOLERANCE_ERROR_RISE="0.2")
    project(shlex.split(re.search(r"^Accept with: (.*)", output, re.MULTILINE)[1]))
    project("pytest")
    project.params(tolerance={"max_error_rate": 0.01})
    assert "No update clears a limit" in project("pytest --snapshot-update", 1)


def test_a_clip_can_have_two_accepted_transcripts(project):
    project.from_files({"a": "call Jon"}).say({"a": "call John"})
    project("asrsnap run")
    project("pytest --snapshot-update --asrsnap-also --asrsnap-clip=main/a")
    for text, status in (("Call Jon.", 0), ("call john", 0), ("call Joan", 1)):
        project.say({"a": text})
        project("asrsnap run")
        project("pytest", status)


def test_a_partial_run_says_so_and_prunes_nothing(project):
    rows = [{"id": clip, "text": "yes", "language": "en", "tags": tag} for clip, tag in (("a", "smoke"), ("b", ""))]
    before = project.from_files(dict.fromkeys(["a", "b", "gone"], "yes")).snapshots()
    project.clips(rows)
    assert "A partial run" in project("asrsnap run --slice smoke")
    assert "the run was partial" in project("pytest -k b", 1)
    assert "Partial: only 1 of 2" in project("pytest --asrsnap-slice smoke --snapshot-update", 1)
    project("asrsnap accept")
    assert project.snapshots() == before


def test_plain_pytest_finds_the_gate_whatever_the_testpaths(project):
    project.from_files({"a": "yes"}).say({"a": "no"})
    project.write("pytest.ini", "[pytest]\ntestpaths = unit\n")
    project.write("unit/test_mine.py", "def test_mine():\n    assert 1\n")
    project("pytest", 1)


def test_it_stays_out_of_other_projects(tmp_path):
    loaded = "{name for name in sys.modules if name.startswith('asrsnap')}"
    allowed = {
        "asrsnap",
        "asrsnap.errors",
        "asrsnap.files",
        "asrsnap.plugin",
        "asrsnap.plugin.fixtures",
        "asrsnap.plugin.outcomes",
    }
    (tmp_path / "test_mine.py").write_text(f"import sys\ndef test_mine():\n    assert {loaded} <= {allowed}\n")
    assert "= asrsnap =" not in sh(tmp_path, "pytest --snapshot-update")
    assert not (tmp_path / ".asrsnap").exists()


def test_accepting_the_run_that_ci_uploaded(project, tmp_path):
    project.listening(["yes", "go home"]).accept()
    project("dvc add -q corpus")
    record = project.read("snapshots/main/model.json")
    project.write("snapshots/main/model.json", record.replace('"device": null', '"device": "cpu"'))
    project.hears(["no", "go home"])
    project("asrsnap run")
    header, *rows = project.read(".asrsnap/runs/main.jsonl").splitlines()
    header = json.loads(header)
    header["provenance"] |= {"device": "cuda", "libraries": {"numpy": "9.9"}}
    (tmp_path / "ci.jsonl").write_text("\n".join([json.dumps(header), *rows]))
    for path in [*project.root.glob("corpus/*"), project.root / ".asrsnap/runs/main.jsonl"]:
        path.unlink()
    project.hears(["perhaps", "go home"])
    assert "does not fit this checkout" in project("asrsnap accept --from ../ci.jsonl", 2)
    project.hears(["no", "go home"])
    assert project("asrsnap accept --from ../ci.jsonl").startswith(
        "main: the snapshots were made on cpu, and this run on cuda"
    )
    assert 'raw: "no"' in project.read("snapshots/main/c1.snap")
    project("pytest")


def test_passing_under_new_libraries_says_how_to_record_them(project):
    before = project.listening(["yes"]).accept().snapshots()
    project.write(
        "snapshots/main/model.json", re.sub(r'"numpy": ".*"', '"numpy": "1.0"', before["main/model.json"].decode())
    )
    output = project("pytest")
    assert "numpy 1.0 -> " in output
    project(re.search(r"To record that: (.*)", output)[1])
    assert project.snapshots() == before


def test_a_renamed_model_keeps_its_snapshots_until_the_new_name_has_a_whole_run(project):
    before = project.from_files({"a": "yes"}).snapshots()
    project.params({"big": project.models["main"]})
    project("pytest --snapshot-update", 1)
    project("asrsnap run")
    project("pytest --snapshot-update -k main", 1)
    assert project.snapshots() == before
    project("pytest --snapshot-update -n 2")
    assert sorted(project.snapshots()) == ["big/a.snap", "big/model.json"]


def test_new_only_never_touches_an_existing_snapshot(project):
    project.listening(["yes", "no"]).accept()
    (project.root / "snapshots/main/c2.snap").unlink()
    before = project.snapshots()
    project.hears(["garbage", "no"])
    project("asrsnap run")
    project("pytest --snapshot-update-new-only", 1)
    assert project.snapshots() == before
    project.hears(["yes", "no"])
    project("asrsnap run")
    project("pytest --snapshot-update-new-only")
    assert project.changed_since(before) == ["main/c2.snap"]


def test_a_disabled_plugin_is_not_a_green_gate(project):
    project.from_files({"a": "yes"}).write("tests/test_mine.py", "def test_mine():\n    assert 1\n")
    assert "plugin is disabled" in project("pytest", 2, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert "3 passed" in project("pytest -p asrsnap -p syrupy", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")


def test_a_slice_alone_is_judged_as_it_is_in_the_whole_suite(project):
    ids = [f"c{n}" for n in range(200)]
    project.from_files(dict.fromkeys(ids, LONG)).params(tolerance={"slices": {"tags=noisy": {"error_rise": 0.2}}})
    project.clips([{"id": clip, "text": LONG, "language": "en", "tags": "noisy" * (clip in ids[:12])} for clip in ids])
    project.say(dict.fromkeys(ids, LONG) | dict.fromkeys(ids[:12], TOLERATED))
    project("asrsnap run")
    project("pytest")
    project("pytest --asrsnap-slice noisy")
