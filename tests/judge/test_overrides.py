import pytest

from asrsnap.errors import AsrsnapError
from asrsnap.judge.results import WHOLE, Kind
from asrsnap.judge.tolerances import Tolerance
from asrsnap.records.clip import Clip
from asrsnap.records.transcript import Transcript
from asrsnap.records.validation import validate
from judging import EACH, LONG, failed_sets, judged_clip, rules_broken, state_of, suite

KNOWN = {"clips": {"a": {"known_failure": "https://example.com/tickets/7"}}}


def test_overrides_stack_up():
    rows = [(Clip("a", text=LONG, tags=("vip",)), LONG, EACH)]
    strict, default = {"preset": "strict"}, {"preset": "default"}
    assert state_of(rows, models={"other": strict}).result.passed
    assert not state_of(rows, models={"main": strict}).result.passed
    assert not state_of(rows, slices={"tags=vip": strict}).result.passed
    assert state_of(rows, slices={"tags=vip": strict}, clips={"a": default}).result.passed
    assert not state_of(rows, strict, clips={"a": default}).result.passed


def test_an_excuse_covers_drift_and_shows():
    result = state_of([(Clip("a", text="yes"), "yes", "yeah")], clips={"a": {"excuse": "mumbled"}}).result
    clip = result.clips["a"]
    assert clip.passed
    assert clip.kind == Kind.EXCUSED
    assert clip.excuse == "mumbled"
    assert clip.waived[0].rule == "short_clip"
    assert result.cautions == ["Every clip is excused, so no drift could fail."]


def test_limits_bind_where_they_are_written():
    rows = suite(count=3, changed=0, old=EACH, speaker="a") + suite(count=30, changed=0, speaker="b")
    assert failed_sets(rows, max_error_rate=0.01) == {}
    assert failed_sets(rows, slices={"speaker=a": {"max_error_rate": 0.01}}) == {"speaker=a": ["max_error_rate"]}
    assert rules_broken("<silence>", "you", "you", no_symptoms=True) == ["no_symptoms"]
    assert rules_broken("<silence>", "you", "you", clips={"a": {"max_error_rate": 1}}) == ["max_error_rate"]
    dutch = Transcript(LONG, "nl")
    assert rules_broken(LONG, dutch, dutch, clips={"a": {"min_language_accuracy": 1}}) == ["min_language_accuracy"]


@pytest.mark.parametrize(
    "limit", [{"max_error_rate": 0.5}, {"min_keyword_recall": 0}, {"min_language_accuracy": 0}, {"no_symptoms": True}]
)
def test_a_limit_with_nothing_to_measure_fails(limit):
    assert failed_sets(suite(count=1, changed=0), clips={"0": {"excuse": "noisy"}}, **limit) == {WHOLE: list(limit)}


def test_a_limit_on_errors_needs_references():
    assert failed_sets(suite(count=2, changed=0, reference=""), max_error_rate=0.5) == {WHOLE: ["max_error_rate"]}


@pytest.mark.parametrize(
    ("written", "complaint"),
    [
        ({"error_rise": 0}, "`error_rise` judges a set of clips"),
        ({"preset": "no-worse"}, "`preset: no-worse` judges a set of clips"),
        ({"excuse": "noisy", "max_error_rate": 0.1}, "`max_error_rate` cannot fail"),
        ({"known_failure": "a bug", "no_symptoms": True}, "`no_symptoms` cannot fail"),
    ],
)
def test_a_rule_that_could_never_fail_on_a_clip_is_refused(written, complaint):
    with pytest.raises(AsrsnapError, match=complaint):
        validate(Tolerance, {"clips": {"a": written}}, "params.yaml")


def test_a_known_failure_is_outside_the_limits_and_says_when_it_passes():
    still = judged_clip("<silence>", "you", "you", no_symptoms=True, **KNOWN)
    assert still.passed
    assert not still.starts_to_pass
    assert still.known_failure == "https://example.com/tickets/7"
    assert judged_clip("<silence>", "you", "", **KNOWN).starts_to_pass


def test_a_known_failure_cannot_get_worse_unseen():
    assert rules_broken(LONG, EACH, EACH.replace("let", "never let"), **KNOWN) == ["negations"]


def test_a_known_failure_needs_something_to_be_right_about():
    assert "could never pass" in judged_clip("", LONG, LONG, **KNOWN).problem


def test_with_passing_runs_turned_off_the_typical_run_is_still_judged():
    assert rules_broken("yes", "yes", ["yeah", "yeah"], passing_runs=False) == ["short_clip"]


def test_with_significance_turned_off_any_rise_counts():
    assert failed_sets(suite(count=3, changed=1), significance=False) == {WHOLE: ["error_rise"]}


@pytest.mark.parametrize("setting", ["significance", "passing_runs", "error_rise"])
def test_true_is_the_default(setting):
    assert getattr(Tolerance(**{setting: True}), setting) == getattr(Tolerance(), setting)


@pytest.mark.parametrize("off", [None, False])
def test_null_and_false_both_turn_a_rule_off(off):
    assert not rules_broken(f"{LONG} at 5", f"{LONG} at 5", f"{LONG} at 9", numbers=off, no_symptoms=off)


def test_null_turns_off_a_setting_that_several_rules_share():
    assert Tolerance(keywords=None).keywords is None


def test_false_is_never_read_as_zero():
    with pytest.raises(ValueError, match="collar"):
        Tolerance(collar=False)
