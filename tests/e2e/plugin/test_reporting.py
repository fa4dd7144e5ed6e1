"""What a session says, and what its printed commands do."""

import re
import shlex
from xml.etree import ElementTree

from projects import AWKWARD_IDS, DOSES, LONG


def accept_commands(output):
    return [shlex.split(command) for command in re.findall(r"^Accept with: (.*)", output, re.MULTILINE)]


def test_a_failure_explains_itself_and_its_command_accepts_that_clip_alone(quick):
    before = quick.from_files(DOSES).snapshots()
    assert len(before) == len(AWKWARD_IDS) + 1
    quick.runs(DOSES | dict.fromkeys(["会议 [1]", "dose-3", "dose-30"], "Take 50 mg at night."))
    output = quick("pytest --junitxml out.xml", status=1)
    assert "main / dose-3: a number changed" in output
    assert (
        "  reference  take 15 mg at night\n"
        "  snapshot   take 15 mg at night\n"
        "  now        take 50 mg at night\n"
        "                  ^^\n"
    ) in output
    assert "7 same, 3 regressed" in output
    assert len(ElementTree.parse(quick.root / "out.xml").findall(".//failure")) >= 3
    assert "1 failed" in quick("pytest -k 会议", status=1)
    for command in accept_commands(output)[:2]:
        assert "After this update:" in quick(command)
    assert quick.changed_since(before) == ["main/dose-3.snap", "main/会议 [1].snap"]


def test_an_update_that_succeeds_says_what_it_wrote_and_never_fail(quick):
    quick.from_files({"a": "yes", "b": "go home"}).runs({"a": "no", "b": "go home"})
    output = quick("pytest --snapshot-update")
    assert "main: 1 snapshot written (1 regressed). The run's error rate is 33.3%, and it was 0.0%." in output
    assert "fail" not in output.partition("= asrsnap =")[2].lower()
    assert "no snapshot was written" in quick("pytest --snapshot-update")


def test_a_missing_or_stale_run_is_an_error_said_once_and_never_has_the_status_of_drift(quick):
    before = quick.from_files({"a": "one", "b": "two", "c": "three"}).snapshots()
    quick.say({"a": "won", "b": "two", "c": "three"})
    output = quick("pytest --snapshot-update", status=2)
    assert "is stale" in output
    assert "Run `dvc repro`" in output
    assert "1 error, 4 not judged" in output
    (quick.root / ".asrsnap/runs/main.jsonl").unlink()
    assert "There is no run of main" in quick("pytest --asrsnap-clip=main/b", status=2)
    assert quick.snapshots() == before


def test_a_set_is_a_test_of_its_own_and_an_update_clears_it_but_not_a_limit(quick):
    ids = [f"c{n}" for n in range(10)]
    quick.from_files(dict.fromkeys(ids, LONG)).runs(dict.fromkeys(ids, LONG.replace("every", "each")))
    output = quick("pytest", status=1, ASRSNAP_TOLERANCE_ERROR_RISE="0.01")
    assert "main / all clips (10 clips): the error rate rose" in output
    assert "Tolerances set from the environment" in output
    quick(accept_commands(output)[0])
    assert quick.diff()["passed"]
    quick.params(tolerance={"max_error_rate": 0.01})
    assert "No update clears a limit" in quick("pytest --snapshot-update", status=1)


def test_a_misspelt_clip_is_refused(quick):
    quick.from_files({"dose-3": "yes"})
    assert 'Did you mean "main/dose-3"?' in quick("pytest --asrsnap-clip=main/dose3", status=4)
