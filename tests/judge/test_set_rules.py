from dataclasses import replace

import pytest

from asrsnap.judge.results import WHOLE
from asrsnap.records.clip import Clip
from judging import EACH, LONG, failed_sets, made_up_words, misspell, scattered, state_of, suite

ONLY_ERRORS = {"changed_tokens": None, "repeated_fault": None}


def test_error_rise_needs_ten_clips_and_a_few_are_chance():
    assert failed_sets(suite(count=10, changed=10), **ONLY_ERRORS) == {WHOLE: ["error_rise"]}
    assert failed_sets(suite(count=10, changed=4)) == {}


def test_error_rise_must_also_be_large():
    assert failed_sets(suite(count=400, changed=20), **ONLY_ERRORS) == {}
    assert failed_sets(suite(count=400, changed=20), error_rise=0.001, **ONLY_ERRORS) == {WHOLE: ["error_rise"]}


def test_with_no_significance_any_rise_past_the_margin_fails():
    assert failed_sets(suite(count=10, changed=2), significance=None) == {WHOLE: ["error_rise"]}
    assert failed_sets(suite(count=20, changed=2), significance=None) == {}


def test_error_fall_is_good_news():
    (finding,) = state_of(suite(count=12, changed=12, old=EACH, new=LONG), **ONLY_ERRORS).result.sets[WHOLE].findings
    assert finding.rule == "error_fall"
    assert finding.good_news
    assert len(finding.clips) == 12


def test_slices_share_the_significance_level():
    others = [row for name in "bcdefghijk" for row in suite(count=30, changed=0, speaker=name)]
    assert failed_sets(suite(count=8, changed=8, speaker="a") + others, **ONLY_ERRORS) == {}
    assert failed_sets(suite(count=12, changed=12, speaker="a") + others, **ONLY_ERRORS) == {
        "speaker=a": ["error_rise"]
    }


def test_one_long_recording_counts_as_many_passages():
    words = made_up_words(count=3000)
    worse = [word + "y" if place % 50 == 25 else word for place, word in enumerate(words)]
    rows = suite(count=1, changed=1, old=" ".join(words), new=" ".join(worse), reference=" ".join(words))
    assert failed_sets(rows, **ONLY_ERRORS) == {WHOLE: ["error_rise"]}


def test_changed_tokens_follow_the_models_own_error_rate():
    # The words that change were wrong already, so the error rate stands still.
    change = misspell(places=[1], clips=70)
    assert failed_sets(scattered(count=100, wrong=1, change=change)) == {WHOLE: ["changed_tokens"]}
    assert failed_sets(scattered(count=100, wrong=3, change=change)) == {}


def test_changed_tokens_as_the_user_wrote_them():
    change = misspell(places=[1], clips=60)
    assert failed_sets(scattered(count=100, wrong=1, change=change), changed_tokens=0.045) == {}
    assert failed_sets(scattered(count=100, wrong=3, change=change), changed_tokens=0.02) == {WHOLE: ["changed_tokens"]}
    assert failed_sets(suite(count=3, changed=1), changed_tokens=0) == {WHOLE: ["changed_tokens"]}


@pytest.mark.parametrize("written", [{"changed_tokens": 0.01}, {"error_rise": 0.001}])
def test_a_written_tolerance_binds_on_few_clips(written):
    rows = scattered(count=5, change=misspell(places=[3], clips=5))
    assert failed_sets(rows) == {}
    assert failed_sets(rows, **written) == {WHOLE: list(written)}


def test_a_slice_that_only_inherits_a_tolerance_has_room_for_its_size():
    rows = scattered(count=100, site="a") + scattered(count=2, change=misspell(places=[3], clips=1), site="b")
    assert failed_sets(rows, changed_tokens=0.01) == {}
    assert failed_sets(rows, slices={"site=b": {"changed_tokens": 0.01}}) == {"site=b": ["changed_tokens"]}


def test_undoing_a_change_uses_as_much_of_the_allowance_as_making_it():
    for clips in range(10, 60, 5):
        rows = scattered(count=200, wrong=0, change=misspell(places=[3], clips=clips))
        undone = [(clip, new, old) for clip, old, new in rows]
        assert failed_sets(rows, error_rise=None) == failed_sets(undone, error_fall=None)


def test_changed_tokens_need_no_reference():
    def unreferenced(rows):
        return [(replace(clip, text=""), old, new) for clip, old, new in rows]

    assert failed_sets(unreferenced(scattered(count=100, change=misspell(places=[3], clips=80)))) == {}
    assert failed_sets(unreferenced(scattered(count=100, change=misspell(places=[3, 9], clips=80)))) == {
        WHOLE: ["changed_tokens"]
    }


def test_changed_tokens_in_one_slice():
    steady = scattered(count=200, wrong=2, site="a")
    rows = scattered(count=30, wrong=3, change=misspell(places=[1, 5, 9], clips=30), site="b")
    assert failed_sets(steady + rows) == {"site=b": ["changed_tokens"]}


def test_one_hallucination_that_went_away_does_not_fail_the_set():
    rows = [*scattered(count=50), (Clip("a", text=LONG), f"{LONG} {' '.join(made_up_words(count=80))}", LONG)]
    assert state_of(rows).result.passed


def sentences(count, fault, clips):
    """Clips that all hold "with", of which the first few get the fault."""
    rows = []
    for number, (clip, old, _) in enumerate(scattered(count)):
        words = old.split()
        words.insert(7, "with")
        text = " ".join(words)
        rows.append((replace(clip, text=text), text, " ".join(fault(words)) if number < clips else text))
    return rows


FAULTS = {
    'the same word is swapped again and again: "with" becomes "width"': lambda w: [*w[:7], "width", *w[8:]],
    'the same word is lost again and again: "with" is lost': lambda w: w[:7] + w[8:],
    'the same word is added again and again: "so" is added': lambda w: [*w[:3], "so", *w[3:]],
    "the first words are gone in clip after clip: ": lambda w: w[1:],
    "the last words are gone in clip after clip: ": lambda w: [*w[:-1], w[-1][:2]],
    "a word is doubled in clip after clip: ": lambda w: w[:4] + w[3:],
}


@pytest.mark.parametrize("name", FAULTS)
def test_repeated_fault_names_its_pattern(name):
    (finding,) = state_of(sentences(count=60, fault=FAULTS[name], clips=5)).result.sets[WHOLE].findings
    assert finding.rule == "repeated_fault"
    assert f"{finding.title}: {finding.detail}" == name
    assert finding.clips == ("0", "1", "2", "3", "4")
    assert failed_sets(sentences(count=60, fault=FAULTS[name], clips=4)) == {}


def test_repeated_fault_is_not_noise_that_goes_both_ways():
    rows = sentences(count=60, fault=lambda words: words[1:], clips=10)
    mixed = [(clip, new, old) if number % 3 == 0 else (clip, old, new) for number, (clip, old, new) in enumerate(rows)]
    assert failed_sets(mixed) == {}


def test_repeated_fault_is_rare_enough_to_be_chance_in_a_large_suite():
    assert failed_sets(sentences(count=400, fault=lambda words: words[:7] + words[8:], clips=6)) == {}


def test_repeated_fault_passes_over_fillers():
    assert failed_sets(sentences(count=200, fault=lambda words: [*words[:3], "uh", *words[3:]], clips=12)) == {}


def test_repeated_fault_passes_over_a_word_that_changes_no_oftener_than_others():
    rows = []
    for number, (clip, old, new) in enumerate(scattered(count=300, wrong=3, change=misspell(places=[1], clips=280))):
        now = "a" if number < 11 else "the"
        rows.append((replace(clip, text=f"{clip.text} the end"), f"{old} the end", f"{new} {now} end"))
    assert failed_sets(rows) == {}


def test_repeated_fault_inside_one_long_recording():
    rows = sentences(count=200, fault=lambda words: [*words[:7], "width", *words[8:]], clips=40)
    reference, old, new = (" ".join(texts) for texts in zip(*((c.text, old, new) for c, old, new in rows), strict=True))
    assert "repeated_fault" in failed_sets([(Clip("call", text=reference), old, new)])[WHOLE]


def test_script_flips_in_one_clip_are_formatting_and_in_many_fail():
    texts = {"old": "这个问题很难", "new": "這個問題很難", "reference": "这个问题很难"}
    assert failed_sets(suite(count=10, changed=1, **texts)) == {}
    assert failed_sets(suite(count=10, changed=6, **texts)) == {WHOLE: ["script_flips"]}


def test_a_partial_run_is_judged_for_drift_and_not_for_limits():
    def failed(rows):
        state = state_of(rows, max_error_rate=0.01, **ONLY_ERRORS)
        partial = replace(state, new_side=replace(state.new_side, left_out=[Clip("other", labels={"site": "a"})]))
        return {name: [finding.rule for finding in one.findings] for name, one in partial.result.sets.items()}

    assert failed(suite(count=10, changed=10, site="a")) == {WHOLE: ["error_rise"], "site=a": []}
