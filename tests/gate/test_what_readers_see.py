"""Formatting, listed keywords and speakers, from a project's files to its reports and back into its snapshots."""

import json

import pytest

from asrsnap.judge.sides import take_snapshot
from asrsnap.records.clip import Clip
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.transcript import Transcript, Turn
from asrsnap.snapshots.format import parse, render

TEXTS = {
    f"c{number}": f"After lunch, the nurse took the {thing} to the ward and asked the porter to wait."
    for number, thing in enumerate(["warfarin", "chart", "tray", "blanket"])
}


def test_lost_punctuation_fails_until_it_is_accepted(quick):
    quick("git init -q")
    quick.from_files(TEXTS).commit()
    quick.runs({clip: text.replace(",", "").replace(".", "") for clip, text in TEXTS.items()})
    assert "punctuation was lost in 4 of 4 clips" in quick("pytest", status=1)
    quick.accept().commit()
    assert quick.diff()["passed"]
    series = json.loads(quick("asrsnap history --format json"))["series"]
    rates = {one["measure"]: [commit["value"] for commit in one["commits"]] for one in series}
    assert rates["punctuation error rate"] == [0, 1]


@pytest.fixture
def with_a_list(quick):
    quick.from_files(TEXTS)
    quick.write("names.txt", "\ufeffwarfarin\r\nheparin\r\n")
    quick.params(keyword_file="names.txt")
    return quick


def test_a_listed_keyword_that_was_never_said(with_a_list):
    project = with_a_list.runs(TEXTS | {"c1": TEXTS["c1"].replace("chart", "heparin")})
    assert not project.diff()["passed"]
    assert json.loads(project.read("metrics/main.json"))["keyword_precision"] == 0.5
    assert "Keywords written but not said" in project("asrsnap errors")
    scored = json.loads(project("asrsnap score clips.csv main.jsonl --keyword-file names.txt --format json"))
    assert (scored["keyword_recall"], scored["keyword_precision"]) == (1, 0.5)


def test_a_keyword_that_leaves_the_list_is_shown_for_review(with_a_list):
    with_a_list("git init -q")
    with_a_list.commit()
    with_a_list.write("names.txt", "heparin\n")
    assert [edit["detail"] for edit in with_a_list.diff("HEAD")["edits"]] == ['"warfarin"']


def test_a_file_given_as_a_keyword_is_refused(with_a_list):
    assert "Use --keyword-file" in with_a_list("asrsnap score clips.csv main.jsonl --keyword names.txt", status=2)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"keyword_file": "gone.txt"}, "gone.txt cannot be read"),
        ({"keyword_file": ["warfarin"]}, "Give the path of a file"),
        ({"keywords_file": "names.txt"}, 'Did you mean "keyword_file"'),
    ],
)
def test_a_list_that_cannot_be_used_is_an_error(with_a_list, setting, message):
    with_a_list.params(**setting)
    assert message in with_a_list("asrsnap run", status=2)


def test_merged_speakers_fail_until_they_are_accepted(quick):
    def call(second):
        turns = [("A", "How are you feeling today?"), (second, "Much better than last week.")]
        return {"call": {"segments": [{"speaker": speaker, "text": text} for speaker, text in turns]}}

    quick.from_files({"call": "How are you feeling today? Much better than last week."}).runs(call(second="B"))
    quick("pytest --snapshot-update --asrsnap-refresh")
    assert '  "B": "Much better than last week."\n' in quick.read("snapshots/main/call.snap")
    assert "speakers were merged" in quick.runs(call(second="A"))("pytest", status=1)
    assert quick.accept().diff()["passed"]


def test_turns_read_back_from_a_snapshot():
    turns = (Turn("", "So."), Turn('Dr "A": B', 'He said "no": "never". ' * 20 + "End."), Turn("李", "好\n的"))
    snapshot = take_snapshot(Clip("a"), Transcript("text", turns=turns), audio=None, style=NormalizerOptions())
    assert parse(render(snapshot)) == snapshot
