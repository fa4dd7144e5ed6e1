import random

from hypothesis import given
from hypothesis import strategies as st

from asrsnap.judge.changes import errors_by_passage
from asrsnap.judge.ranking import rank
from asrsnap.judge.statistics import Passage
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.scoring.align import count
from asrsnap.scoring.normalizer import normalizer_for


def ranks(**errors):
    """Each system's rank, from its errors in each clip of ten tokens."""
    systems = {name: {str(n): [Passage(one, tokens=10)] for n, one in enumerate(some)} for name, some in errors.items()}
    clips = list(next(iter(systems.values())))
    return {one.name: one.rank for one in rank(systems, {"all": clips})["all"]}


def wrong_in(clips, of=40):
    return [1] * clips + [0] * (of - clips)


def test_a_clear_lead_parts_two_systems():
    assert ranks(worse=wrong_in(clips=6), better=wrong_in(clips=0)) == {"better": 1, "worse": 2}


def test_a_lead_that_could_be_luck_does_not():
    assert ranks(worse=wrong_in(clips=5), better=wrong_in(clips=0)) == {"better": 1, "worse": 1}


def test_more_systems_need_a_clearer_lead():
    assert ranks(a=wrong_in(clips=0), b=wrong_in(clips=6), c=wrong_in(clips=6)) == {"a": 1, "b": 1, "c": 1}


def test_the_rank_after_a_shared_one_counts_the_systems_above():
    assert ranks(a=wrong_in(clips=0), b=wrong_in(clips=1), c=wrong_in(clips=20)) == {"a": 1, "b": 1, "c": 3}


def test_a_system_between_two_that_are_parted_joins_them():
    assert ranks(a=wrong_in(clips=0), b=wrong_in(clips=4), c=wrong_in(clips=8)) == {"a": 1, "b": 1, "c": 1}


def test_only_the_clips_that_every_system_has_count():
    systems = {
        "a": {"x": [Passage(errors=1, tokens=10)], "y": [Passage(errors=9, tokens=10)]},
        "b": {"x": [Passage(errors=2, tokens=10)]},
    }
    assert [one.rate for one in rank(systems, {"all": ["x", "y"]})["all"]] == [0.1, 0.2]


def test_equally_good_systems_are_seldom_parted():
    chance = random.Random(0)

    def are_parted():
        errors = {name: [chance.choice([0, 0, 1, 2]) for _ in range(20)] for name in "abcd"}
        return max(ranks(**errors).values()) > 1

    assert sum(are_parted() for _ in range(40)) <= 2


WORDS = st.lists(st.sampled_from(["well-known", "well", "known", "5%", "boat"]), max_size=30)


@given(WORDS, WORDS)
def test_the_passages_add_up_to_the_score(said, written):
    tokens = normalizer_for(NormalizerOptions(), "en").tokens
    reference, transcript = tokens(" ".join(said * 12)), tokens(" ".join(written * 12))
    passages, counts = errors_by_passage(reference, transcript), count(reference, transcript)
    assert sum(one.errors for one in passages) == counts.errors
    assert sum(one.tokens for one in passages) == counts.tokens
