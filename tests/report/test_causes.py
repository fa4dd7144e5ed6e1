"""Every report shows the very words that fired a finding, before any other change."""

import json
import random
from dataclasses import replace
from functools import cache

import pytest
from markdown_it import MarkdownIt

from asrsnap.judge.results import WHOLE, Comparison
from asrsnap.records.clip import Clip
from asrsnap.report import json as json_report
from asrsnap.report import markdown, phrases, terminal
from asrsnap.report.summary import pending_section, verdict
from judging import LONG, judged_clip, made_up_words, misspell, scattered, state_of, suite

FORMATS = {
    "pytest": lambda comparison: "\n".join(as_pytest_prints(comparison.models["main"])),
    "terminal": terminal.render_comparison,
    "markdown": markdown.render,
    "json": json_report.render,
}


def as_pytest_prints(model):
    yield from (terminal.failure("main", clip) for clip in model.clips.values() if clip.findings)
    yield from (terminal.failure("main", one) for one in model.sets.values() if one.findings)
    yield from terminal.model_summary(model, pending=True)


def compared(rows, **tolerance):
    return Comparison("snapshots", "run", {"main": state_of(rows, **tolerance).result}, pending=True)


def long_clip(name, *, swap, at, small_changes=(), start=0):
    """A clip of 600 words, with one word swapped and a letter added to some others."""
    old = made_up_words(count=600, start=start)
    new = [word + "y" if place in small_changes else word for place, word in enumerate(old)]
    old[at], new[at] = swap
    return Clip(name, text=" ".join(old), language="en"), " ".join(old), " ".join(new)


@cache
def amid_scatter(*doses):
    """Each dose is a clip in which one number changes."""
    rows = scattered(count=600, wrong=2, change=misspell(places=[1], clips=150))
    for number, (old, new) in enumerate(doses):
        words = " ".join(made_up_words(count=12, start=20_000 + 12 * number))
        rows.append(
            (Clip(f"dose{number}", text=f"{words} {old} mg", language="en"), f"{words} {old} mg", f"{words} {new} mg")
        )
    return compared(rows)


@pytest.mark.parametrize("form", ["pytest", "terminal", "markdown"])
@pytest.mark.parametrize("seed", range(4))
def test_a_long_clip_shows_the_cause_and_counts_its_other_changes(form, seed):
    at, *others = random.Random(seed).sample(range(0, 600, 20), k=5)
    row = long_clip("call", swap=("15", "50"), at=at, small_changes=others)
    output = FORMATS[form](compared([row]))
    assert "a number changed: " + ("`15` became `50`" if form == "markdown" else '"15" became "50"') in output
    assert "4 more changes in this clip are not shown" in output
    assert row[2].split()[others[0]] not in output


def test_the_detail_view_has_every_change_and_the_rules_names():
    row = long_clip("call", swap=("15", "50"), at=590, small_changes=[10])
    output = terminal.render_comparison(compared([row]), everything=True)
    assert row[2].split()[10] in output
    assert "numbers: 1 change" in output


def test_json_gives_a_findings_words():
    document = json.loads(json_report.render(compared([long_clip("call", swap=("15", "50"), at=590)])))
    (finding,) = document["models"]["main"]["clips"]["call"]["findings"]
    assert finding["causes"] == [{"old": "15", "new": "50"}]
    assert finding["let_through"] is False


def test_a_mark_that_the_normalizer_drops_is_named():
    clip = judged_clip(LONG, LONG, LONG.replace("every rope", "each rope 🎵"))
    assert "🎵" in terminal.failure("main", clip)


def test_a_repeated_fault_carries_its_word_and_its_examples_show_it():
    swap = ("porter", "potter")
    rows = [long_clip(f"c{n}", swap=swap, at=590, small_changes=range(0, 120, 20), start=600 * n) for n in range(8)]
    whole = state_of(rows).result.sets[WHOLE]
    (finding,) = [one for one in whole.findings if one.rule == "repeated_fault"]
    assert phrases.changed_words(finding) == '"porter" became "potter"'
    assert terminal.failure("main", whole).count(" potter ") == 3


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (lambda _, words: words[1:], "was lost"),
        (lambda _, words: words[:-1], "was lost"),
        (lambda _, words: words[:6] + words[5:], "was added"),
    ],
)
def test_a_fault_that_hits_other_words_each_time_carries_them(change, told):
    findings = state_of(scattered(count=12, change=change)).result.sets[WHOLE].findings
    (finding,) = [one for one in findings if one.rule == "repeated_fault"]
    assert len(finding.causes) == 12
    assert told in phrases.changed_words(finding)


@pytest.mark.parametrize(
    ("old", "new", "reasons"),
    [
        ("take 15 mg", "take 50 mg", "a number changed"),
        ("call us when it is empty", "call us when it is" + " nearly" * 200, "a new symptom: a loop"),
        (f"{LONG} from bay 7 and out to the open sea", LONG, "a number changed; a run of words is gone"),
    ],
)
def test_a_clip_gives_one_reason_for_each_thing_that_went_wrong(old, new, reasons):
    assert phrases.reasons(judged_clip(old, old, new)) == reasons


def test_a_formatting_failure_marks_the_very_characters():
    clip = judged_clip("", "Ask for McKay, at night.", "Ask for Mckay at night.", formatting=True)
    assert terminal.clip_lines("main", clip)[2:] == [
        "  snapshot  Ask for McKay, at night.",
        "  now       Ask for Mckay  at night.",
        "                      ^  ^",
    ]


def test_formatting_is_marked_in_a_clip_whose_words_changed_too():
    clip = judged_clip(LONG, LONG + ".", LONG.replace("every", "each") + "!", formatting=True)
    assert any(line.endswith("boats go!") for line in terminal.clip_lines("main", clip))


def test_markdown_marks_characters_inside_a_word():
    comment = markdown.render(compared([(Clip("a"), "Ask McKay or O Neil.", "Ask Mckay or ONeil!")], formatting=True))
    page = MarkdownIt("commonmark").enable("strikethrough").render(comment).replace("<code>", "").replace("</code>", "")
    assert "Ask Mc<s>K</s><strong>k</strong>ay or O<s>␣</s>Neil<s>.</s><strong>!</strong>" in page


@pytest.mark.parametrize("form", ["pytest", "terminal", "markdown"])
def test_what_was_let_through_comes_first_with_its_words_and_the_reason(form):
    comparison = amid_scatter((15, 50))
    output = FORMATS[form](comparison).replace("`", '"')
    assert comparison.passed
    assert '"15" became "50"' in output.partition("tolerated\n  reference")[0].partition("Tolerated changes")[0]
    assert "by chance a few land on words that matter" in output


def test_json_says_what_was_let_through():
    model = json.loads(json_report.render(amid_scatter((15, 50))))["models"]["main"]
    assert model["let_through"] == ["dose0"]
    assert [finding["let_through"] for finding in model["clips"]["dose0"]["waived"]] == [True]


@pytest.mark.parametrize("form", ["pytest", "terminal", "markdown"])
def test_every_changed_number_outlasts_the_cutting_of_lists(form, monkeypatch):
    monkeypatch.setattr(markdown, "MAX_BYTES", 3000)
    monkeypatch.setattr(terminal, "_MOST_LET_THROUGH", 1)
    output = FORMATS[form](amid_scatter((15, 50), (16, 60), (17, 70), (18, 80))).replace("`", '"')
    assert [new for new in (50, 60, 70, 80) if f'became "{new}"' not in output] == []


def test_a_comment_lists_the_changed_numbers_of_clips_that_it_has_no_room_to_show(monkeypatch):
    monkeypatch.setattr(markdown, "MAX_BYTES", 8000)
    rows = [(Clip(f"c{n}", text=f"{LONG} at {n}"), f"{LONG} at {n}", f"{LONG} at {n + 500}") for n in range(60)]
    comment = markdown.render(compared(rows))
    assert [n for n in range(500, 560) if f"`{n}`" not in comment] == []


def test_a_rate_says_what_it_covers_when_that_is_not_all():
    rows = suite(count=5, changed=0) + suite(count=45, changed=0, reference="", who="x")
    assert verdict(pending_section(state_of(rows).result)) == [
        "No transcript changed in 50 clips. The error rate is 0.0%, in the 5 of 50 clips with a reference."
    ]


def test_clips_that_got_better_are_counted_apart():
    right, wrong = f"{LONG} at 15", f"{LONG} at 50"
    rows = suite(count=2, changed=2, old=right, new=wrong, reference=right, who="a")
    rows += suite(count=1, changed=1, old=wrong, new=right, reference=right, who="b")
    assert "2 clips got worse, and 1 got better." in verdict(pending_section(state_of(rows).result))


@pytest.mark.parametrize("form", ["pytest", "terminal"])
def test_rule_names_and_statistics_are_kept_for_the_detail_view(form):
    comparison = compared(suite(count=12, changed=12))
    for jargon in ("error_rise", "p = ", "95% interval"):
        assert jargon not in FORMATS[form](comparison)
        assert jargon not in markdown.render(comparison).partition("<summary>Rules and statistics")[0]
        assert jargon in markdown.render(comparison)
        assert jargon in terminal.render_comparison(comparison, everything=True)


def test_a_comment_from_ci_links_to_the_report_and_says_how_to_accept_without_the_model(monkeypatch):
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://git.example.com")
    monkeypatch.setenv("GITHUB_REPOSITORY", "team/asr")
    monkeypatch.setenv("GITHUB_RUN_ID", "42")
    comment = markdown.render(compared(suite(count=12, changed=12)))
    assert "(https://git.example.com/team/asr/actions/runs/42)" in comment
    assert "`dvc pull`, `dvc repro` and `pytest`" in comment
    assert "`gh run download 42 --name asrsnap --dir ../ci-run`, and run `asrsnap accept --from ../ci-run`" in comment


def test_a_comment_does_not_offer_to_accept_a_partial_run():
    comparison = compared(suite(count=12, changed=12))
    partial = {name: replace(model, is_partial=True) for name, model in comparison.models.items()}
    assert "accept --from" not in markdown.render(replace(comparison, models=partial))


def spoken_by_two(first_turn, text=LONG):
    words = text.split()
    turns = {"Ann": words[:first_turn], "Bob": words[first_turn:]}
    return {"segments": [{"speaker": name, "text": " ".join(said)} for name, said in turns.items()]}


@pytest.mark.parametrize("form", ["terminal", "markdown", "html"])
@pytest.mark.parametrize("text", [LONG, LONG.replace("boats", "goats")], ids=["same words", "another word"])
@pytest.mark.parametrize(("first_turn", "status"), [(12, 0), (17, 1)], ids=["tolerated", "failing"])
def test_a_change_of_speaker_is_told_once(quick, form, text, first_turn, status):
    before = {f"c{n}": spoken_by_two(10) for n in range(12)}
    quick.from_files(dict.fromkeys(before, LONG)).runs(before)("asrsnap accept --refresh")
    quick.runs(before | {"c0": spoken_by_two(10, LONG.capitalize()), "c1": spoken_by_two(first_turn, text)})
    report = quick(f"asrsnap diff --format {form} --exit-code", status=status)
    told = {
        "terminal": 'words went to another speaker: "<v Bob>and checked',
        "markdown": "words went to another speaker: `‹v Bob>and checked",
        "html": '"title": "words went to another speaker"',
    }
    in_view = report.partition("<details>")[0] if form == "markdown" else report
    assert in_view.count(told[form]) == 1
