"""The keywords of the list: those that are lost count, and so do those that were never said."""

import pytest

from asrsnap.records.clip import Clip
from judging import EACH, LONG, misspell, rules_broken, scattered, state_of

LISTED = ("sailor", "Monro", "small boats", "warfarin")
FORCED = LONG.replace("rope", "warfarin")
LOST = LONG.replace("sailor", "tailor")


@pytest.mark.parametrize("reference", [LONG, ""])
@pytest.mark.parametrize(
    ("new", "rules"),
    [
        (LOST, ["lost_keyword"]),
        (LONG.replace("small boats", "small red boats"), ["lost_keyword"]),
        (FORCED, ["added_keyword"]),
        (LONG.replace("sailor", "warfarin"), ["lost_keyword", "added_keyword"]),
        (LONG.replace("old sailor", "bold sailor"), []),
        (LONG.replace("sailor", "sailor's"), []),
        (EACH, []),
    ],
)
def test_one_clip(reference, new, rules):
    assert rules_broken(reference, LONG, new, listed=LISTED) == rules


@pytest.mark.parametrize("old", [LOST, FORCED])
def test_a_repair_passes(old):
    assert rules_broken(LONG, old, LONG, listed=LISTED) == []


def test_the_setting_for_keywords_turns_them_off():
    result = state_of([(Clip("a", text=LONG), LONG, LOST)], listed=LISTED, keywords=False).result
    assert result.passed


def test_a_clips_own_keyword_is_reported_once():
    assert rules_broken(LONG, LONG, LOST, listed=LISTED, keywords=("Sailor",)) == ["keywords"]


def among_scatter(count, reference):
    noise = scattered(count=600, wrong=3, change=misspell(places=[1], clips=150))
    clips = [(Clip(f"named{number}", text=reference), LONG, FORCED) for number in range(count)]
    return state_of(noise + clips, listed=LISTED, repeated_fault=None, error_rise=None).result


@pytest.mark.parametrize("reference", [LONG, ""])
def test_one_among_scattered_edits_is_let_through_and_many_are_not(reference):
    assert among_scatter(count=1, reference=reference).passed
    assert not among_scatter(count=30, reference=reference).passed
