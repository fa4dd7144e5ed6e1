"""After a pass, enough is said; after a failure, not too much."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asrsnap.gate.state import load_state
from asrsnap.judge.changes import Column
from asrsnap.project import Project
from asrsnap.records.provenance import Provenance
from asrsnap.report import terminal
from asrsnap.report.layout import Room, aligned, excerpts
from asrsnap.report.summary import setup_of
from judging import judged_clip
from projects import LONG

IDS = [f"c{n}" for n in range(12)]


def result_of(project):
    project("asrsnap run")
    return load_state(Project(project.root), "main").result


def test_a_failure_reads_like_a_review_comment(quick):
    quick.from_files({"dose-3": "take 15 mg at night"}).say({"dose-3": "take 50 mg at night"})
    assert terminal.failure("main", result_of(quick).clips["dose-3"]).splitlines() == [
        "main / dose-3: a number changed",
        "  reference  take 15 mg at night",
        "  snapshot   take 15 mg at night",
        "  now        take 50 mg at night",
        "                  ^^",
        "Accept with: pytest --snapshot-update --asrsnap-clip=main/dose-3",
    ]


@pytest.mark.parametrize("loop", [" again", " and then we go round", "！啊", "ha"])
def test_a_loop_takes_a_few_lines(quick, loop):
    quick.from_files({"a": LONG}).say({"a": LONG[:40] + loop * 150})
    assert len(terminal.failure("main", result_of(quick).clips["a"]).splitlines()) <= 14


def test_carets_sit_under_wide_characters():
    columns = [Column("明", "明"), Column("下", "上"), Column("午", "午"), Column("ok", "")]
    assert aligned(columns, {"old": "old", "new": "new"}) == ["old  明下午 ok", "new  明上午", "       ^^   ^^"]


@settings(max_examples=60)
@given(st.lists(st.sampled_from([Column("a", "a")] * 6 + [Column("a", "b"), Column("", "b"), Column("a", "")])))
def test_an_excerpt_is_short_and_starts_with_the_first_difference(columns):
    changed = judged_clip("", LONG, LONG + " now")
    clip = replace(changed, findings=(), change=replace(changed.change, columns=tuple(columns)))
    kept = excerpts(clip, Room(context=1, run=4, whole=10))[0].columns
    assert len(kept) <= 11
    assert [one for one in kept if one.old != one.new][:1] == [one for one in columns if one.old != one.new][:1]


def test_a_pass_says_what_changed_and_the_error_rate(quick):
    texts = dict.fromkeys(IDS, LONG)
    assert "main: No transcript changed in 12 clips. The error rate is 0.0%." in quick.from_files(texts)("asrsnap diff")
    quick.say(texts | {"c1": LONG.replace("every", "each")})
    result_of(quick)
    output = quick("asrsnap diff")
    assert "main: 1 of 12 clips changed, within tolerance. The error rate went from 0.0% to 0.4%." in output
    assert "checked each  rope" in output
    assert "Accept with" not in output


def test_of_a_changed_setup_the_few_changes_that_matter_are_shown(quick):
    options = {f"added_{n}": n for n in range(13)}
    old = Provenance("python", "model:hear", "a" * 40, options={"dtype": "float32"})
    new = Provenance("transformers", "openai/whisper-base", "b" * 40, options=options | {"dtype": "bfloat16"})
    model = replace(result_of(quick.from_files({"a": "yes"})), causes=old.setup_changes(new))
    setup = setup_of(model)
    assert [change.subject for change in setup.changes] == ["engine", "source", "weights", "dtype"]
    assert str(setup).endswith("bbbbbbbbbbbb; dtype float32 -> bfloat16; and 13 other changes")
    assert len(setup_of(model, everything=True).changes) == 17


@pytest.mark.parametrize(
    ("wrong", "verdict"),
    [
        (12, "0.0% against 4.8%, and that is not chance"),
        (2, "0.0% against 0.8%, but a lead this small could be chance"),
    ],
)
def test_two_models_go_by_their_names_and_a_lead_is_told_from_chance(quick, wrong, verdict):
    texts = dict.fromkeys(IDS, LONG)
    quick.from_files(texts, models=["big", "small"]).say(texts | dict.fromkeys(IDS[:wrong], LONG[:-3]), "small")
    quick("asrsnap run")
    assert [cell["best"] for cell in quick.diff()["matrix"]["all clips"].values()] == [wrong == 12, False]
    for form in ("terminal", "markdown", "html"):
        assert f"big makes fewer errors than small, {verdict}" in quick(f"asrsnap diff small big --format {form}")
    assert "small and big have the same error rate" in quick("asrsnap diff snapshots:small big")
    assert [line.split()[0] for line in quick("asrsnap diff small big").splitlines() if " boats" in line][:3] == [
        "reference",
        "small",
        "big",
    ]


@pytest.fixture
def big_and_small(quick):
    texts = dict.fromkeys(IDS, LONG)
    quick.from_files(texts, models=["small", "big"])
    return quick.runs(dict.fromkeys(IDS, LONG.replace("rope", "robe")), "small")


@pytest.mark.parametrize("form", ["terminal", "markdown", "html"])
def test_two_models_are_a_choice_unless_a_verdict_is_asked_for(big_and_small, form):
    command = f"asrsnap diff big small --format {form}"
    assert "A choice between big and small" in big_and_small(command)
    assert "the error rate rose" not in big_and_small(command).partition("<script")[0]
    assert "Meaningful drift" in big_and_small(f"{command} --exit-code", status=1)
    assert "Meaningful drift" in big_and_small(f"{command} --preset no-worse")


@pytest.mark.parametrize("form", ["terminal", "markdown", "html"])
def test_the_ranking_leads_the_report_of_several_models(big_and_small, form):
    report = big_and_small(f"asrsnap diff --format {form}")
    assert report.index("big makes the fewest errors") < report.index("robe")


def test_a_project_with_no_snapshots_is_not_said_to_fail(quick):
    quick.clips([{"id": "a", "text": LONG}])
    assert quick.runs({"a": LONG})("asrsnap diff").startswith("Nothing has been accepted yet")


def test_a_gain_is_good_news_that_still_fails_the_gate(quick):
    quick.from_files(dict.fromkeys(IDS, LONG)).say(dict.fromkeys(IDS, LONG.replace("rope", "robe")))
    quick.accept().say(dict.fromkeys(IDS, LONG))
    result_of(quick)
    output = quick("asrsnap diff")
    assert output.startswith("The gate fails until these changes are accepted")
    assert "Good news: the error rate fell from 4.8% to 0.0%." in output


def test_the_headline_of_a_pass_says_when_the_run_was_partial(quick):
    quick.from_files({"a": LONG, "b": LONG})
    quick("asrsnap pick 1")
    assert quick("asrsnap diff").startswith("The gate passes (")
    quick("asrsnap run --slice smoke")
    assert quick("asrsnap diff").startswith("The gate passes, but only some clips were compared")


def test_a_failure_in_a_partial_run_says_that_new_weights_need_a_whole_one(quick):
    quick.from_files({"a": "take 15 mg", "b": "take 15 mg"}).record_weights("other")
    quick("asrsnap pick 1")
    quick.say({"a": "take 50 mg", "b": "take 50 mg"})
    quick("asrsnap run --slice smoke")
    assert "That needs a whole run first" in quick("pytest --asrsnap-slice=smoke", status=1)


def test_a_known_failure_that_starts_to_pass_says_so_in_every_format(quick):
    quick.from_files({"a": LONG}).say({"a": LONG.replace("rope", "robe")})
    quick("asrsnap run")
    quick("asrsnap accept --refresh")
    quick.params(tolerance={"clips": {"a": {"known_failure": "ropes"}}})
    quick.say({"a": LONG})
    result_of(quick)
    for form in ("terminal", "markdown", "html"):
        assert "nown failure that now passes" in quick(f"asrsnap diff --format {form}")
    assert quick.diff()["models"]["main"]["clips"]["a"]["starts_to_pass"]


def test_an_unproven_port_is_neither_a_pass_nor_drift(quick):
    texts = dict.fromkeys(IDS, LONG)
    quick.from_files(texts).say(texts | {"c1": LONG.replace("every rope", "each robe")})
    quick.params(tolerance={"preset": "no-worse"})
    result_of(quick)
    for form in ("terminal", "markdown", "html"):
        output = quick(f"asrsnap diff --format {form}")
        assert "not yet shown to be no worse" in output
        assert "would decide it" in output
    assert quick.diff()["models"]["main"]["verdict"] == "unproven"


def test_a_limit_leads_to_its_clips_and_offers_no_update(quick):
    quick.from_files({"a": LONG, "b": LONG}).say({"a": LONG, "b": LONG.replace("rope", "robe")})
    quick("asrsnap run")
    quick("asrsnap accept --refresh")
    quick.params(tolerance={"max_error_rate": 0.01, "clips": {"b": {"max_error_rate": 0.01}}})
    output, page = quick("asrsnap diff"), quick("asrsnap diff --format html")
    assert "main: Over all clips, the error rate is over its limit (2.4%, where the gate allows 1.0%)." in output
    assert "worst clips: b\n" in output
    assert "Accept with" not in output
    assert "No update clears a limit" in page
    assert "fails: over a limit" in page
    assert "accept it all" not in page


def test_a_set_that_cannot_be_judged_says_why_in_every_format(quick):
    quick.from_files({"a": ""}).write("snapshots/main/noise-floor.jsonl", "<<<<<<< HEAD\n")
    for form in ("terminal", "markdown", "html"):
        output = quick(f"asrsnap diff --format {form}", status=2)
        assert "The whole set could not be judged." in output
        assert "noise-floor.jsonl cannot be read" in output
