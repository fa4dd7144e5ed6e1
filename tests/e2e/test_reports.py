"""diff, history and review"""

import json
import sys

import pexpect
import pytest
from markdown_it import MarkdownIt

from asrsnap.judge.changes import Column
from asrsnap.report.layout import aligned
from projects import ENV, LONG, words_of

HOSTILE = "<img src=x> **b** [a](http://127.0.0.1) www.example.com @ann #1 `x` | \x1b[31m \n# h </details> :smile:"


def test_carets_sit_under_wide_characters():
    columns = [Column("明", "明"), Column("下", "上"), Column("午", "午"), Column("ok", "")]
    assert list(aligned(columns, {"old": "old", "new": "new"})) == ["old  明下午 ok", "new  明上午", "       ^^   ^^"]


def test_a_revision_needs_no_run_and_shows_a_loosened_gate(project):
    texts = {"a": "send fifty boxes", "b": "pay fifty now", "c": "yes", "d": "call Jon", "e": "go"}
    project.from_files(texts).commit()
    project("git switch -c change")
    del texts["c"]
    project.clips([{"id": clip, "text": text, "language": "en"} for clip, text in (texts | {"e": "go on"}).items()])
    project.params(tolerance={"error_rise": 0.5, "clips": {"e": {"excuse": "mumbled"}}})
    project.say({clip: text.replace("fifty", "fifteen") for clip, text in texts.items()} | {"d": "call John"})
    project("asrsnap run")
    project("asrsnap accept --also d")
    project("asrsnap accept")
    project.commit()
    for name in ("main.jsonl", ".asrsnap/runs/main.jsonl"):
        (project.root / name).unlink()
    edits = {(edit["topic"], edit["subject"]) for edit in project.diff("trunk...")["edits"]}
    assert edits == {
        ("tolerance", "error_rise (not set) -> 0.5"),
        ("excuse", "clips.e.excuse (not set) -> mumbled"),
        ("removed clip", "c"),
        ("reference", "e"),
        ("also accepted", "main/d"),
    }
    assert "fifty -> fifteen, 2 clips" in project("asrsnap diff trunk HEAD --exit-code", 1)
    assert "`fifty` → `fifteen`, 2 clips" in project("asrsnap diff trunk --format markdown")
    assert "Could not judge" in project("asrsnap diff", 2)
    assert "is not `run`" in project("asrsnap diff nowhere", 2)


def test_models_side_by_side(project):
    ids = [f"c{n}" for n in range(12)]
    project.from_files(dict.fromkeys(ids, LONG), models=["big", "small"]).say(dict.fromkeys(ids, LONG[:-3]), "small")
    project.accept()
    assert {name: cell["best"] for name, cell in project.diff()["matrix"]["all clips"].items()} == {
        "big": True,
        "small": False,
    }
    assert "Good news" in project("asrsnap diff snapshots:small big")


def test_markdown_keeps_speech_as_text_fits_a_comment_and_can_leave_speech_out(project):
    ids = [f"@ann/<b>secret{n}" for n in range(900)]
    project.from_files(dict.fromkeys(ids, LONG)).say(dict.fromkeys(ids, f"{HOSTILE} {LONG[:50]}") | {"new": HOSTILE})
    rows = [
        {"id": clip, "text": LONG, "language": "en", "who": f"@secret|{n % 200}"}
        for n, clip in enumerate([*ids, "new"])
    ]
    project.clips(rows)
    project("asrsnap run")
    markdown = project("asrsnap diff --format markdown")
    assert len(markdown.encode()) < 65_000 and "Left out:" in markdown
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    inline = [part for block in blocks for part in block.children or []]
    assert not {"link_open", "image", "html_inline"} & {part.type for part in inline}
    assert not any(
        mark in part.content for part in inline if part.type == "text" for mark in ("@", "www.", "#1", "img")
    )
    assert all(
        block.content.startswith(("<!-- asrsnap", "<details><summary>", "</details>"))
        for block in blocks
        if block.type == "html_block"
    )
    private = project("asrsnap diff --format markdown --counts-only")
    assert "900 regressed" in private and not any(word in private for word in ("secret", "sailor", "img"))
    assert "\x1b" not in project("asrsnap diff --all")


def test_history(project):
    project.from_files({"a": "one two", "b": "three four"}, tags="x").commit("First")
    project.say({"a": "one", "b": "three four"})
    project.accept().commit("Second")
    (series,) = json.loads(project("asrsnap history --slice x --format json"))["series"]
    assert [(commit["subject"], commit["value"]) for commit in series["commits"]] == [("First", 0), ("Second", 0.25)]
    assert "25.0%  ████" in project("asrsnap history")
    assert [line.split('"')[1] for line in project("asrsnap history --clip a").splitlines()[2:]] == ["one two", "one"]
    assert project("asrsnap history --format html").count("<circle") == 2
    project("asrsnap history --clip nobody", 2)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_review_in_a_terminal(project):
    texts = {"a": "send fifty", "b": "turn on", "c": "pay fifty", "d": "yes"}
    before = project.from_files(texts).snapshots()
    project.say({"a": "send fifteen", "b": "turn off", "c": "pay fifteen", "d": "no"})
    project("asrsnap run")
    assert "needs a terminal" in project("asrsnap review", 2)

    def review(*turns):
        terminal = pexpect.spawn(
            words_of("asrsnap")[0], ["review"], cwd=project.root, env=ENV, encoding="utf-8", timeout=60
        )
        terminal.delaybeforesend = 0.3  # until the prompt reads keys, the terminal would hold them back
        for title, key in turns:
            terminal.expect_exact(title)
            terminal.expect_exact("save and quit")
            terminal.send(key)
        terminal.expect(pexpect.EOF)
        return terminal.wait()

    assert review(("main / a", "a"), ("main / b", "\x03")) == 130
    assert project.snapshots() == before
    assert review(("accept all 2 clips", "A"), ("main / b", "s"), ("main / d", "a")) == 0
    assert project.changed_since(before) == ["main/a.snap", "main/c.snap", "main/d.snap"]
    assert "1 failed" in project("pytest", 1)
