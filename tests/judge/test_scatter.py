import random
from dataclasses import replace

import pytest

from asrsnap.judge.results import Kind, Waiver
from asrsnap.records.clip import Clip
from judging import LONG, made_up_words, misspell, scattered, state_of


def doses(count, *, old=15, new=50, reference=True, name="dose", **cells):
    """Clips whose number changes. Each has another number, so that no fault repeats word for word."""
    rows = []
    for number in range(count):
        said, before, after = (f"{LONG} and {100 * number + dose} ropes" for dose in (15, old, new))
        rows.append((Clip(f"{name}{number}", text=said if reference else "", language="en", **cells), before, after))
    return rows


def noise(changed, count=200):
    """A suite in which words that were wrong already are now wrong in another way."""
    return scattered(count=count, wrong=2, change=misspell(places=[1], clips=changed))


def passes(rows, **tolerance):
    return state_of(rows, **tolerance).result.passed


def test_a_number_amid_scatter_is_let_through_and_comes_first():
    result = state_of(noise(changed=10) + doses(count=1)).result
    first = result.notable[0]
    assert result.passed
    assert first.id == "dose0"
    assert first.kind == Kind.TOLERATED
    assert first.waiver == Waiver.SCATTER
    assert result.cautions[0].startswith("Let through: a number changed (1 clip).")


@pytest.mark.parametrize("others", [0, 2, 5])
def test_a_number_in_a_quiet_run_fails(others):
    assert not passes(noise(changed=others) + doses(count=1))


def test_a_small_suite_needs_fewer_other_changes():
    assert passes(noise(changed=3, count=40) + doses(count=1))
    assert not passes(noise(changed=2, count=40) + doses(count=1))


def test_findings_in_over_a_quarter_of_the_changes_fail():
    assert passes(noise(changed=9) + doses(count=3))
    assert not passes(noise(changed=8) + doses(count=3))


def test_repairs_make_up_for_findings():
    steady = doses(count=300, new=15, name="steady")
    repairs = doses(count=8, old=50, new=15, name="repair")
    assert passes(noise(changed=2) + steady + doses(count=8) + repairs)


def test_findings_that_go_one_way_fail():
    steady = doses(count=600, new=15, name="steady")
    assert not passes(noise(changed=100) + steady + doses(count=7))


def test_numbers_that_are_singled_out_fail_even_with_no_references():
    assert not passes(noise(changed=100) + doses(count=12, reference=False))


def test_findings_in_most_of_a_slice_fail():
    assert passes(noise(changed=40) + doses(count=3))
    assert not passes(noise(changed=40) + doses(count=3, tags=("ward",)))


def test_nothing_is_scatter_in_a_run_whose_set_drifted():
    result = state_of(noise(changed=40) + doses(count=1), changed_tokens=0.001).result
    assert not result.clips["dose0"].passed


@pytest.mark.parametrize(
    "written",
    [
        {"numbers": True},
        {"clips": {"dose0": {"numbers": True}}},
        {"clips": {"dose0": {"preset": "strict"}}},
    ],
)
def test_what_the_user_wrote_is_never_let_through(written):
    assert not passes(noise(changed=40) + doses(count=1), **written)


def test_a_clips_own_keyword_is_never_let_through():
    assert not passes(noise(changed=40) + doses(count=1, keywords=("15",)))


def test_a_control_tag_is_never_let_through():
    assert not passes([*noise(changed=40), (Clip("a", text=LONG, language="en"), LONG, f"<|en|>{LONG}")])


def recording(change):
    """One clip of thirty passages, with a number in the last."""
    words = [*made_up_words(count=2990), "15", *made_up_words(count=9, start=3000)]
    old = [word + "x" if place % 10 == 1 else word for place, word in enumerate(words)]
    return [(Clip("call", text=" ".join(words), language="en"), " ".join(old), " ".join(change(old)))]


def scatter_over(passages, words):
    return [word + "y" if place % 100 == 1 and place < 100 * passages else word for place, word in enumerate(words)]


@pytest.mark.parametrize(("passages", "is_let_through"), [(4, False), (12, True)])
def test_a_long_recording_counts_by_its_passages(passages, is_let_through):
    rows = recording(lambda words: ["50" if word == "15" else word for word in scatter_over(passages, words)])
    assert passes(rows) == is_let_through


def test_a_long_loss_is_no_scatter():
    assert not passes(recording(lambda words: scatter_over(passages=25, words=words)[:-80]))


def test_a_finding_carries_its_words():
    clip = Clip("a", text=f"uh {LONG} at nine", language="en")
    (finding,) = state_of([(clip, clip.text, f"uh {LONG} at five")]).result.findings
    (cause,) = finding.causes
    assert (cause.old, cause.new) == ("nine", "five")
    assert cause.place.start == len(clip.text.split()) - 1


def test_the_order_of_the_clips_decides_nothing():
    chance = random.Random(0)
    for _ in range(10):
        rows = noise(changed=chance.randrange(12), count=30) + doses(count=chance.randrange(4))
        renamed = [(replace(clip, id=f"x{clip.id}"), old, new) for clip, old, new in chance.sample(rows, len(rows))]
        assert passes(rows) == passes(renamed)
