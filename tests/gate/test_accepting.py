"""What an update writes, and what it leaves alone."""

import json

import pytest

from projects import DOSES, LONG

TOLERATED = LONG.replace("every", "each")


def kinds(project):
    return project.diff()["models"]["main"]["kinds"]


def test_tolerated_drift_adds_up_against_a_fixed_point(quick):
    before = quick.from_files({"long": LONG, "short": "yes"}).snapshots()
    quick.runs({"long": TOLERATED, "short": "no"})("asrsnap accept")
    assert quick.changed_since(before) == ["main/short.snap"]
    quick("asrsnap accept --refresh")
    assert quick.changed_since(before) == ["main/long.snap", "main/short.snap"]


def test_new_and_removed_clips_fail_until_accepted_and_only_our_files_are_deleted(quick):
    quick.from_files(DOSES, models=["main", "old"])
    quick.write("snapshots/main/NOTES.md", "mine")
    quick.write("snapshots/main/jest.snap", "exports[`a`] = `b`;")
    quick.write("snapshots/other/jest.snap", "exports[`a`] = `b`;")
    before = quick.snapshots()
    texts = {clip: text for clip, text in DOSES.items() if clip != "a/b"} | {"fresh": "yes"}
    quick.clips([{"id": clip, "text": text, "language": "en"} for clip, text in texts.items()])
    quick.params({"main": quick.models["main"]})
    assert kinds(quick.runs(texts)) == {"same": 9, "new": 1, "removed": 1}
    quick("asrsnap diff --exit-code", status=1)
    quick("asrsnap accept")
    of_old = sorted(name for name in before if name.startswith("old/"))
    assert quick.changed_since(before) == ["main/a/b.snap", "main/fresh.snap", *of_old]
    assert not (quick.root / "snapshots/old").exists()
    quick("asrsnap diff --exit-code")


def test_a_corrected_reference_is_accepted_with_no_run(quick):
    before = quick.from_files({"a": "yes", "b": "go home"}).snapshots()
    quick.write("clips.csv", quick.read("clips.csv").replace("go home", "go roam"))
    assert "the reference was edited" in quick("asrsnap diff --exit-code", status=1)
    (quick.root / ".asrsnap/runs/main.jsonl").unlink()
    quick("asrsnap accept --rescore")
    assert quick.changed_since(before) == ["main/b.snap"]
    assert 'raw: "go home"\nnormalized: "go home"\nerrors: 1/2' in quick.read("snapshots/main/b.snap")


def test_a_new_normalizer_rescores(quick):
    quick.from_files(DOSES).params(normalizer="none")
    assert kinds(quick) == {"rescored": 10}
    quick("asrsnap accept")
    quick("asrsnap diff --exit-code")


@pytest.mark.parametrize("name", ["a.snap", "model.json"])
def test_a_conflict_is_red_and_an_update_repairs_it(quick, name):
    before = quick.from_files({"a": "yes"}).snapshots()
    quick.write(f"snapshots/main/{name}", f"<<<<<<< HEAD\n{before[f'main/{name}'].decode()}=======\n>>>>>>> other\n")
    assert "conflict" in quick("asrsnap diff --exit-code", status=2)
    quick("asrsnap accept")
    assert quick.snapshots() == before


@pytest.mark.parametrize(
    ("name", "old", "new"), [("model.json", '"format": 1', '"format": 2'), ("a.snap", "raw:", "tone: 3\nraw:")]
)
def test_a_newer_format_is_never_overwritten(quick, name, old, new):
    quick.from_files({"a": "yes"})
    quick.write(f"snapshots/main/{name}", quick.read(f"snapshots/main/{name}").replace(old, new))
    before = quick.snapshots()
    assert "Upgrade asrsnap" in quick("pytest --snapshot-update --asrsnap-refresh", status=2)
    assert quick.snapshots() == before


def test_other_weights_refresh_every_clip_and_symptoms_are_named(quick):
    quick.from_files({"a": LONG, "b": "yes", "c": "go home"}).record_weights("earlier")
    before = quick.runs({"a": TOLERATED, "b": "no", "c": "go " * 30}).snapshots()
    output = quick("pytest", status=1)
    assert "Likely cause" in output
    assert "cannot join them" in quick("asrsnap accept --also b", status=2)
    assert "c: a loop" in quick("pytest --snapshot-update")
    assert quick.changed_since(before) == sorted(before)


@pytest.fixture
def reweighted(quick):
    """Under other weights, clip a is tolerated, and b and c fail."""
    quick.from_files({"a": LONG, "b": "yes", "c": "go home"}).record_weights("earlier")
    return quick.runs({"a": TOLERATED, "b": "no", "c": "stay"})


@pytest.mark.parametrize(
    ("choice", "status"),
    [
        ("--asrsnap-clip=main/b", 1),
        ("--asrsnap-clip=main/b --asrsnap-clip=main/c", 1),
        ("tests/test_asrsnap.py::main::b", 1),
        ("--asrsnap-clip=main/a --asrsnap-refresh", 4),
    ],
)
def test_under_other_weights_no_clip_is_accepted_alone(reweighted, choice, status):
    before = reweighted.snapshots()
    output = reweighted(f"pytest --snapshot-update {choice}", status=status)
    assert "To accept everything: pytest --snapshot-update" in output
    assert reweighted.snapshots() == before


@pytest.mark.parametrize(("command", "status"), [("pytest", 1), ("asrsnap diff", 0), ("asrsnap diff --format html", 0)])
def test_under_other_weights_only_the_command_that_accepts_everything_is_printed(reweighted, command, status):
    output = reweighted(command, status=status)
    assert "Accept everything" in output
    assert "--asrsnap-clip" not in output
    assert "--asrsnap-set" not in output


def test_other_weights_are_not_accepted_from_a_run_with_a_hole(quick):
    before = quick.from_files({"a": "yes", "b": "go home"}).record_weights("earlier").snapshots()
    quick.say({"a": "no"})
    quick("asrsnap run", status=2)
    assert "Not accepted: the weights" in quick("pytest --snapshot-update", status=2)
    assert quick.snapshots() == before


def test_a_clip_can_have_two_accepted_transcripts(quick):
    quick.from_files({"a": "call Jon"}).runs({"a": "call John"})("asrsnap accept --also a")
    for text, passes in (("Call Jon.", True), ("call john", True), ("call Joan", False)):
        assert quick.runs({"a": text}).diff()["passed"] == passes
    assert "no longer accept their earlier alternatives:\n  a" in quick("asrsnap accept")


@pytest.mark.parametrize("text", [TOLERATED, "something else altogether"])
def test_a_refresh_keeps_accepted_alternatives(quick, text):
    quick.from_files({"a": LONG}).runs({"a": "the storm"})("asrsnap accept --also a")
    quick.runs({"a": text})("asrsnap accept --refresh")
    assert f'raw: "{text}"' in quick.read("snapshots/main/a.snap")
    assert quick.read("snapshots/main/a.snap").endswith('also: "the storm"\n')


def test_an_alternative_that_gains_a_flag_can_be_accepted(quick):
    quick.from_files({"a": LONG}).runs({"a": "the storm"})("asrsnap accept --also a")
    quick.runs({"a": {"text": "the storm", "truncated": True}})("asrsnap accept --refresh")
    assert quick.read("snapshots/main/a.snap").endswith(f'flags: truncated\nalso: "{LONG}"\n')
    quick("asrsnap diff --exit-code")


def test_a_run_from_another_device_is_named_and_one_from_another_checkout_is_refused(quick):
    quick.from_files({"a": "yes"}).runs({"a": "no"})
    quick.write("snapshots/main/model.json", quick.read("snapshots/main/model.json").replace('ce": null', 'ce": "cpu"'))
    header, row = quick.read(".asrsnap/runs/main.jsonl").splitlines()
    header = json.loads(header)
    header["provenance"]["device"] = "cuda"
    quick.write("../ci.jsonl", f"{json.dumps(header)}\n{row}\n")
    quick.say({"a": "perhaps"})
    assert "does not fit this checkout" in quick("asrsnap accept --from ../ci.jsonl", status=2)
    quick.say({"a": "no"})
    assert "made on cpu, and this run on cuda" in quick("asrsnap accept --from ../ci.jsonl")
    assert 'raw: "no"' in quick.read("snapshots/main/a.snap")
    quick("asrsnap diff --exit-code")
