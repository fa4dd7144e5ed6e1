from dataclasses import replace

import pytest

from asrsnap.judge.results import WHOLE, Verdict, Waiver
from asrsnap.records.clip import Clip
from asrsnap.records.transcript import Transcript, Word
from judging import EACH, LONG, MODEL, failed_sets, misspell, scattered, state_of, suite

NO_WORSE = {"preset": "no-worse"}


def verdict(rows, **tolerance):
    return state_of(rows, **NO_WORSE, **tolerance).result.verdict


def test_other_words_and_fewer_errors_fail_nothing():
    assert verdict(scattered(count=40, wrong=2, change=misspell(places=[1, 5], clips=40))) == Verdict.PASS
    assert verdict(suite(count=20, changed=20, old=EACH, new=LONG)) == Verdict.PASS


def test_error_rise_is_the_margin():
    rows = scattered(count=40, change=misspell(places=[3], clips=20))
    assert verdict(rows) == Verdict.FAIL
    assert verdict(rows, error_rise=0.05) == Verdict.PASS


def test_unproven_says_how_many_more_clips_would_decide():
    result = state_of(scattered(count=20, change=misspell(places=[3], clips=1)), **NO_WORSE).result
    assert result.verdict == Verdict.UNPROVEN
    assert not result.passed
    assert result.sets[WHOLE].findings[0].title == "no-worse is unproven: about 60 more clips would decide it"


def test_what_can_never_be_proven():
    def title(rows):
        return state_of(rows, **NO_WORSE).result.sets[WHOLE].findings[0].title

    assert "no references" in title(suite(count=20, changed=5, reference=""))
    unreferenced = [(Clip(f"u{number}"), LONG, EACH) for number in range(5)]
    assert "no references" in title(suite(count=20, changed=1, old=EACH, new=LONG) + unreferenced)
    assert "one clip" in title(suite(count=1, changed=1))
    assert "no practical number of clips" in title(scattered(count=20, change=misspell(places=[3], clips=2)))


def numbered(made, repaired):
    right, wrong = f"{LONG} at nine", f"{LONG} at five"
    rows = [(right, wrong)] * made + [(wrong, right)] * repaired
    return [(Clip(f"n{number}", text=right, language="en"), *row) for number, row in enumerate(rows)]


def test_clip_findings_are_listed_and_fail_only_when_more_common():
    balanced = state_of(numbered(made=8, repaired=6) + scattered(count=30), **NO_WORSE, error_rise=0.1).result
    assert balanced.passed
    assert balanced.clips["n0"].waived[0].rule == "numbers"
    assert balanced.clips["n0"].waiver == Waiver.NO_WORSE
    one_way = state_of(numbered(made=8, repaired=0) + scattered(count=30), **NO_WORSE, error_rise=0.1).result
    assert {finding.rule for finding in one_way.findings} == {"numbers"}


@pytest.mark.parametrize("clips", [1, 2, 6])
def test_a_small_language_may_not_come_back_empty(clips):
    french = "le chauffeur est parti tôt ce matin"
    lost = [(Clip(f"fr{number}", text=french, language="fr"), french, "") for number in range(clips)]
    assert verdict(lost + scattered(count=400), error_rise=0.05) == Verdict.FAIL


def test_two_clips_whose_changes_cancel_prove_nothing():
    assert verdict(scattered(count=2, wrong=1, change=misspell(places=[1], clips=2))) == Verdict.UNPROVEN


def test_runs_that_are_ruined_count():
    rows = [(clip, old, [old, old, old, "", ""]) for clip, old, _ in scattered(count=4)]
    assert verdict(rows) == Verdict.FAIL


@pytest.mark.parametrize(
    "asked", [{"numbers": True}, {"changed_tokens": 0}, {"slices": {"language=en": {"preset": "strict"}}}]
)
def test_what_the_user_asked_to_have_judged_still_counts(asked):
    rows = numbered(made=1, repaired=1) + scattered(count=100)
    assert state_of(rows, environment=NO_WORSE).result.passed
    assert not state_of(rows, environment=NO_WORSE, **asked).result.passed


def test_a_slice_that_is_worse_fails_though_the_whole_is_better():
    rows = (
        suite(count=60, changed=60, old=EACH, new=LONG, site="a")
        + suite(count=15, changed=15, site="b")
        + suite(count=10, changed=1, site="c")
    )
    assert failed_sets(rows, **NO_WORSE) == {"site=b": ["error_rise"]}


def test_a_new_clip_is_a_failure_and_not_unproven():
    state = state_of(scattered(count=20, change=misspell(places=[3], clips=1)), **NO_WORSE)
    snapshots = {clip: snapshot for clip, snapshot in state.stored.snapshots.items() if clip != "5"}
    assert state.judge(replace(state.stored, snapshots=snapshots)).verdict == Verdict.FAIL


def test_a_pass_says_that_clips_with_no_reference_changed():
    unreferenced = [(Clip(f"u{number}", language="en"), LONG, EACH) for number in range(3)]
    result = state_of(suite(count=20, changed=20, old=EACH, new=LONG) + unreferenced, **NO_WORSE).result
    assert result.cautions == ["The words changed in 3 clips with no reference, which may well be worse."]


@pytest.mark.parametrize(("asked", "expected"), [({}, Verdict.PASS), ({"timestamps": True}, Verdict.FAIL)])
def test_word_times_that_are_gone_count_only_if_the_port_is_asked_for_them(asked, expected):
    timed = Transcript("yes", words=(Word("yes", start=0, end=1),))
    state = state_of([(Clip("a", text="yes"), timed, "yes")], **NO_WORSE)
    port = replace(state.new_side, provenance=replace(MODEL, options=asked))
    assert replace(state, new_side=port).result.verdict == expected
