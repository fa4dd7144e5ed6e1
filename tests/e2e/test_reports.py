"""The reports that need git or a terminal: diff of revisions, history and review."""

import json
import sys

import pexpect
import pytest

from projects import ENV, LONG, words_of


def test_a_revision_needs_no_run_and_shows_a_loosened_gate(quick_repo):
    project = quick_repo
    texts = {"a": "send fifty boxes", "b": "pay fifty now", "c": "yes", "d": "call Jon", "e": "go"}
    project.from_files(texts).commit()
    project("git switch -c change")
    del texts["c"]
    project.clips([{"id": clip, "text": text, "language": "en"} for clip, text in (texts | {"e": "go on"}).items()])
    let_off = {"e": {"excuse": "mumbled"}, "b": {"known_failure": "teens"}}
    project.params(tolerance={"error_rise": 0.5, "clips": let_off})
    project.say({clip: text.replace("fifty", "fifteen") for clip, text in texts.items()} | {"d": "call John"})
    project("asrsnap run")
    project("asrsnap accept --also d")
    project("asrsnap accept --refresh")
    project.commit()
    for name in ("main.jsonl", ".asrsnap/runs/main.jsonl"):
        (project.root / name).unlink()
    edits = {(edit["topic"], edit["subject"]) for edit in project.diff("trunk...")["edits"]}
    assert edits == {
        ("tolerance", "error_rise (not set) -> 0.5"),
        ("excuse", "clips.e.excuse (not set) -> mumbled"),
        ("known failure", "clips.b.known_failure (not set) -> teens"),
        ("removed clip", "c"),
        ("reference", "e"),
        ("also accepted", "main/d"),
    }
    assert "fifty -> fifteen, 2 clips" in project("asrsnap diff trunk HEAD --exit-code", status=1)
    assert "`fifty` → `fifteen`, 2 clips" in project("asrsnap diff trunk --format markdown")
    assert "Could not judge" in project("asrsnap diff", status=2)
    assert "is not `run`" in project("asrsnap diff nowhere", status=2)


def test_the_comment_tells_what_a_fresh_run_shows(quick_repo):
    texts = {f"c{n}": LONG for n in range(12)}
    quick_repo.from_files(texts).commit()
    quick_repo.say(texts | {"c1": LONG.replace("every", "each")})
    quick_repo("asrsnap run")
    comment = quick_repo("asrsnap diff trunk... --format markdown")
    assert "✅ asrsnap: No meaningful drift" in comment
    assert "~~`every`~~ **`each`**" in comment
    assert "`main`, latest run compared with the snapshots: 1 of 12 clips changed, within tolerance." in comment
    assert "The error rate went from 0.0% to 0.4%." in comment
    assert "main, latest run" in quick_repo("asrsnap diff trunk... --format html")
    assert quick_repo.diff("trunk...")["run"]["main"]["kinds"] == {"same": 11, "tolerated": 1}

    quick_repo.say(texts | {"c1": "never"})
    quick_repo("asrsnap run")
    assert "❌ asrsnap: The gate fails" in quick_repo("asrsnap diff trunk... --format markdown")


def test_history(quick_repo):
    project = quick_repo
    subject = "Second, with a subject that runs on for a good deal longer than most do"
    project.from_files({"a": "one two", "b": "three four"}, tags="x").commit("First")
    project.say({"a": "one", "b": "three four"})
    project.accept().commit(subject)
    (series,) = json.loads(project("asrsnap history --slice x --format json"))["series"]
    assert [(commit["subject"], commit["value"]) for commit in series["commits"]] == [("First", 0), (subject, 0.25)]
    table, page = project("asrsnap history"), project("asrsnap history --format html")
    assert "25.0%  ████" in table
    assert subject in table
    assert page.count("<circle") == 2
    assert subject in page
    assert [line.split('"')[1] for line in project("asrsnap history --clip a").splitlines()[2:]] == ["one two", "one"]
    project("asrsnap history --clip nobody", status=2)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_review_in_a_terminal(quick):
    before = quick.from_files({"a": "send fifty", "b": "turn on", "c": "pay fifty", "d": "yes"}).snapshots()
    quick.say({"a": "send fifteen", "b": "turn off", "c": "pay fifteen", "d": "no"})
    quick("asrsnap run")
    assert "needs a terminal" in quick("asrsnap review", status=2)

    def review(keys_by_clip):
        terminal = pexpect.spawn(
            words_of("asrsnap")[0], ["review"], cwd=quick.root, env=ENV, encoding="utf-8", timeout=120
        )
        terminal.delaybeforesend = None
        while terminal.expect([r"\] main / (\w)", pexpect.EOF]) == 0:
            key = keys_by_clip[terminal.match[1]]
            terminal.expect_exact("save and quit")
            terminal.waitnoecho()  # until the prompt reads keys, the terminal would hold them back
            terminal.send(key)
        return terminal.wait()

    assert review({"a": "a", "b": "a", "c": "\x03", "d": "a"}) == 130
    assert quick.snapshots() == before
    assert review({"a": "A", "b": "s", "d": "a"}) == 0
    assert quick.changed_since(before) == ["main/a.snap", "main/c.snap", "main/d.snap"]
    assert "1 failed" in quick("pytest", status=1)
