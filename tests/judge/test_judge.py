import itertools
import json
import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asrsnap.gate.choices import everything
from asrsnap.gate.planning import plan_update
from asrsnap.gate.state import ModelState
from asrsnap.judge.comparison import WHOLE, Kind
from asrsnap.judge.matrix import build_matrix
from asrsnap.judge.models import judge_model
from asrsnap.judge.new_side import NewSide, Output
from asrsnap.judge.snapshotting import take_snapshot
from asrsnap.judge.statistics import chance_of_rise
from asrsnap.records.clip import Clip
from asrsnap.records.provenance import Provenance
from asrsnap.records.snapshot import SnapshotSet
from asrsnap.records.style import Style
from asrsnap.records.tolerance import Policy, Rules, Tolerance
from asrsnap.records.transcript import Recognition, Telemetry, Transcript, Word
from asrsnap.report import phrases
from projects import LONG

CASES = [json.loads(line) for line in (Path(__file__).parents[1] / "cases/gate.jsonl").read_text("utf-8").splitlines()]
FILE = Provenance("file", "main.jsonl")
EACH = LONG.replace("every", "each")


def state_of(rows, environment=None, **tolerance):
    """Each row is (clip, before, after); `after` may be a list of runs."""

    def said(one):
        if isinstance(one, str):
            one = Transcript(one)
        return one if isinstance(one, Recognition) else Recognition(one)

    old = {clip.id: take_snapshot(clip, said(before).transcript, None, Style()) for clip, before, _ in rows}
    heard = {
        clip.id: Output(tuple(map(said, after if isinstance(after, list) else [after]))) for clip, _, after in rows
    }
    policy = Policy(Tolerance(**tolerance), "main", Rules(**environment or {}))
    new_side = NewSide([row[0] for row in rows], heard, provenance=FILE)
    return ModelState("main", SnapshotSet(old, provenance=FILE), new_side, Style(), policy)


def rules_broken(text, before, after, language="en", **tolerance):
    result = state_of([(Clip("a", text=text, language=language), before, after)], **tolerance).result
    return [finding.rule for finding in result.clips["a"].findings]


def suite(count, changed, before=LONG, after=EACH, text=LONG, **labels):
    name = "".join(labels.values())
    return [
        (Clip(f"{name}{n}", text=text, labels=labels), before, after if n < changed else before) for n in range(count)
    ]


def failed_sets(rows, **tolerance):
    return {
        name: [f.rule for f in one.findings]
        for name, one in state_of(rows, **tolerance).result.sets.items()
        if one.findings
    }


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_known_cases(case):
    keywords = tuple(filter(None, [case.get("keywords")]))
    clip = Clip("a", text=case["text"], language=case["language"], keywords=keywords, context=case.get("context", ""))
    assert state_of([(clip, case["before"], case["after"])]).result.clips["a"].passed == case["passes"]


@pytest.mark.parametrize(
    ("language", "right", "wrong", "rules"),
    [
        ("en", "5 mg", "5 g", ["numbers"]),
        ("en", "minus five", "five", ["numbers"]),
        ("en", "for $5", "for €5", ["numbers"]),
        ("en", "at nine", "at nine thirty", ["numbers"]),
        ("en", "on the third", "on the first", ["numbers"]),
        ("en", "he can stay", "he can't stay", ["negations"]),
        ("en", "he doesn't", "he didn't", []),
        ("en", "oh well", "ah well", []),
        ("en", "so it went", "so it went and thank you all for watching this", ["added_run"]),
        ("fr", "un chat", "le chat", []),
        ("fr", "deux chats", "des chats", ["numbers"]),
        ("de", "keine Zeit", "eine Zeit", ["negations"]),
        ("es", "con sal", "sin sal", ["negations"]),
        ("ru", "он не знал", "он знал", ["negations"]),
        ("zh", "一起走", "以起走", []),
        ("zh", "十一点", "十点", ["numbers"]),
        ("zh", "非常好", "飞常好", []),
        ("ja", "行きません", "行きます", ["negations"]),
    ],
)
def test_critical_words_in_a_long_clip(language, right, wrong, rules):
    assert rules_broken(f"{LONG} {right}", f"{LONG} {right}", f"{LONG} {wrong}", language) == rules


def test_a_number_that_was_already_wrong_may_move():
    assert rules_broken(f"{LONG} at nine", f"{LONG} at five", f"{LONG} at ten") == []


def test_symptoms_that_only_the_engine_sees():
    assert rules_broken(LONG, LONG, Transcript(LONG, flags=("truncated",))) == ["symptoms"]
    assert rules_broken(LONG, Transcript(LONG, "en"), Transcript(EACH, "nl")) == ["symptoms"]


def test_strict_and_formatting():
    assert rules_broken(LONG, LONG, EACH, preset="strict") == ["preset"]
    assert rules_broken(LONG, LONG, LONG.upper(), preset="strict") == []
    assert rules_broken(LONG, LONG, LONG.capitalize(), formatting=True) == ["formatting"]
    assert rules_broken(LONG, LONG, f"{LONG}.", formatting=True) == ["formatting"]
    assert rules_broken(LONG, LONG, EACH, formatting=True) == []


def test_overrides_stack_up():
    rows = [(Clip("a", text=LONG, tags=("vip",)), LONG, EACH)]
    strict, default = {"preset": "strict"}, {"preset": "default"}
    assert state_of(rows, models={"other": strict}).result.passed
    assert not state_of(rows, models={"main": strict}).result.passed
    assert not state_of(rows, slices={"tags=vip": strict}).result.passed
    assert state_of(rows, slices={"tags=vip": strict}, clips={"a": default}).result.passed
    assert not state_of(rows, strict, clips={"a": default}).result.passed


def test_an_excuse_covers_drift_and_shows():
    clip = state_of([(Clip("a", text="yes"), "yes", "no")], clips={"a": {"excuse": "mumbled"}}).result.clips["a"]
    assert (clip.passed, clip.kind, clip.excuse) == (True, Kind.EXCUSED, "mumbled")


def test_ten_clips_are_enough_and_a_few_are_chance():
    assert failed_sets(suite(10, 10)) == {WHOLE: ["error_rise"]}
    assert failed_sets(suite(10, 4)) == {}


def test_a_real_rise_must_also_be_large():
    assert failed_sets(suite(1000, 30)) == {}
    assert failed_sets(suite(1000, 30), error_rise=0.001) == {WHOLE: ["error_rise"]}


def test_slices_share_the_significance_level():
    others = [row for name in "bcdefghijk" for row in suite(30, 0, speaker=name)]
    assert failed_sets(suite(8, 8, speaker="a") + others) == {}
    assert failed_sets(suite(12, 12, speaker="a") + others) == {"speaker=a": ["error_rise"]}


def test_changed_tokens_need_no_reference():
    assert failed_sets(suite(100, 100, after=EACH.replace("old", "cold"), text="")) == {WHOLE: ["changed_tokens"]}


def test_one_long_recording_counts_as_many_passages():
    words = [f"w{chr(97 + n % 26)}{chr(97 + n // 26 % 26)}" for n in range(3000)]
    worse = ["other" if n % 50 == 25 else word for n, word in enumerate(words)]
    assert failed_sets(suite(1, 1, " ".join(words), " ".join(worse), " ".join(words))) == {WHOLE: ["error_rise"]}


def test_one_flip_to_traditional_is_formatting_and_many_fail():
    texts = ("这个问题很难", "這個問題很難", "这个问题很难")
    assert failed_sets(suite(10, 1, *texts)) == {}
    assert failed_sets(suite(10, 6, *texts)) == {WHOLE: ["script_flips"]}


def test_an_improvement_fails_as_good_news():
    result = state_of([*suite(12, 12, EACH, LONG), (Clip("worse", text="yes"), "yes", "no")]).result
    assert not result.passed
    assert phrases.verdict(result) == "Good news: the error rate fell from 4.7% to 0.4%. But 1 clip regressed."


def test_limits_bind_where_they_are_written_and_never_pass_unmeasured():
    rows = suite(3, 0, EACH, speaker="a") + suite(30, 0, speaker="b")
    assert failed_sets(rows, max_error_rate=0.01) == {}
    assert failed_sets(rows, slices={"speaker=a": {"max_error_rate": 0.01}}) == {"speaker=a": ["max_error_rate"]}
    assert failed_sets(rows, min_keyword_recall=0.5) == {WHOLE: ["min_keyword_recall"]}
    assert rules_broken("<silence>", "you", "you", no_symptoms=True) == ["no_symptoms"]


def test_eight_runs_of_ten():
    assert rules_broken("yes", "yes", ["no"] * 2 + ["yes"] * 8) == []
    assert rules_broken("yes", "yes", ["no"] * 3 + ["yes"] * 7)[0] == "passing_runs"


def timed(move, duration=None):
    words = tuple(Word(w, n + move(n), n + 0.8 + move(n)) for n, w in enumerate(LONG.split()))
    return Recognition(Transcript(LONG, words=words), Telemetry(duration=duration))


@pytest.mark.parametrize(
    ("after", "rules"),
    [
        (timed(lambda n: 0.1 * (n % 2)), []),
        (timed(lambda n: 0.5 * (n == 3)), []),
        (timed(lambda n: 0.2), ["shift"]),
        (timed(lambda n: 0.5 * (n % 3 == 0)), ["mistimed"]),
        (timed(lambda n: -2 * (n == 5)), ["timestamps"]),
        (timed(lambda n: 5 * (n == 20), duration=21), ["timestamps"]),
        (Transcript(LONG), ["timestamps"]),
    ],
)
def test_word_times(after, rules):
    assert rules_broken(LONG, timed(lambda n: 0), after) == rules


def test_the_matrix_marks_a_best_only_beyond_chance():
    def best(changed):
        models = {"a": state_of(suite(12, 0)).result, "b": state_of(suite(12, changed)).result}
        return [name for name, cell in build_matrix(models)[WHOLE].items() if cell.best]

    assert (best(12), best(2)) == (["a"], [])


@given(st.lists(st.integers(-5, 5), max_size=8))
def test_the_paired_test_is_exact(differences):
    flips = [
        sum(d * s for d, s in zip(differences, signs, strict=True))
        for signs in itertools.product([1, -1], repeat=len(differences))
    ]
    assert chance_of_rise(differences) == pytest.approx(sum(total >= sum(differences) for total in flips) / len(flips))


@settings(max_examples=60)
@given(st.integers(0, 10**6))
def test_an_update_ends_green_and_a_second_changes_nothing(seed):
    chance = random.Random(seed)

    def noisy(rate):
        return " ".join(
            word if chance.random() > rate else chance.choice(["not", "nine", "hull", ""]) for word in LONG.split()
        )

    old, new, runs = chance.choice([0, 0.05, 0.2]), chance.choice([0, 0.05, 0.2]), chance.choice([1, 1, 3])
    clips = [Clip(f"c{n}", text=LONG, labels={"speaker": chance.choice("ab")}) for n in range(25)]
    state = state_of([(clip, noisy(old), [noisy(new) for _ in range(runs)]) for clip in clips])
    after = plan_update(state, everything(state)).after
    assert judge_model("main", after, state.new_side, Style(), state.policy).passed
    again = ModelState("main", after, state.new_side, Style(), state.policy)
    assert plan_update(again, everything(again)).after == after
