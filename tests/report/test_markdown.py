"""A pull request's comment keeps speech as text, and fits."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from asrsnap.judge.results import Comparison
from asrsnap.records.clip import Clip
from asrsnap.report import markdown, markup
from asrsnap.snapshots.store import parse_set
from judging import MODEL, state_of

HOSTILE = "<img src=x> **b** [a](http://127.0.0.1) www.example.com @ann #1 `x` | \x1b[31m \n# h </details> :smile:"
SPEECH = "after the storm the old sailor walked"


def parsed(text):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    return blocks, [part for block in blocks for part in block.children or []]


def plain_text(inline):
    return " ".join(part.content for part in inline if part.type == "text")


def test_counts_only_does_not_name_the_clip_of_a_damaged_snapshot():
    damaged = replace(parse_set("main", [("ann-lee.snap", b"<<<<<<< HEAD\nnormalized:")]), provenance=MODEL)
    result = state_of([(Clip("ann-lee"), SPEECH, SPEECH)]).judge(damaged)
    comparison = Comparison("snapshots", "run", {"main": result}, pending=True)
    assert "ann-lee.snap" in markdown.render(comparison)
    assert "ann-lee" not in markdown.render(comparison, counts_only=True)


def test_it_keeps_speech_as_text_fits_a_comment_and_can_leave_speech_out(quick, monkeypatch):
    monkeypatch.setattr(markdown, "MAX_BYTES", 6000)
    ids = [f"@ann/<b>secret{n}" for n in range(16)]
    quick.from_files(dict.fromkeys(ids, SPEECH)).say(dict.fromkeys(ids, f"{HOSTILE} {SPEECH}") | {"new": HOSTILE})
    labelled = enumerate([*ids, "new"])
    quick.clips([{"id": c, "text": SPEECH, "language": "en", "who": f"@secret|{n % 4}"} for n, c in labelled])
    quick.params(tolerance={"clips": {ids[0]: {"excuse": f"secret {HOSTILE}"}, ids[1]: {"known_failure": HOSTILE}}})
    quick("asrsnap run")

    comment = quick("asrsnap diff --format markdown")
    assert len(comment.encode()) <= 6000
    assert "Left out:" in comment
    blocks, inline = parsed(comment)
    assert not {"link_open", "image", "html_inline"} & {part.type for part in inline}
    assert not any(mark in plain_text(inline) for mark in ("@", "www.", "#1", "img"))
    html = [block.content for block in blocks if block.type == "html_block"]
    assert all(one.startswith(("<!-- asrsnap", "<details><summary>", "</details>")) for one in html)

    private = quick("asrsnap diff --format markdown --counts-only")
    assert "15 regressed" in private
    assert not any(word in private for word in ("secret", "sailor", "img"))
    assert "\x1b" not in quick("asrsnap diff --all")


def test_with_too_many_models_the_worst_verdict_survives(quick, monkeypatch):
    monkeypatch.setattr(markdown, "MAX_BYTES", 300)
    models = [f"m{n}" for n in range(5)]
    quick.from_files({"a": "yes"}, models=models).say({"a": "no"}, "m4")
    quick("asrsnap run")
    comment = quick("asrsnap diff --format markdown")
    assert len(comment.encode()) <= 300
    assert "❌ `m4`" in comment
    assert "Left out: the remaining models" in comment


@settings(max_examples=60)
@given(st.text("`*_[]()<>@#|\\~:!a1. \n", max_size=20))
def test_a_sentence_makes_no_markup_but_code(text):
    _, inline = parsed("So " + markup.sentence(text))
    assert {part.type for part in inline} <= {"text", "code_inline"}
    assert not set("@#<[") & set(plain_text(inline))
