"""Which stored scores an upgrade explains."""

from dataclasses import replace

import pytest

from asrsnap.records.counts import Counts
from asrsnap.records.normalizer import EDITION, NormalizerOptions
from asrsnap.records.snapshot import Snapshot
from asrsnap.records.transcript import Transcript
from asrsnap.scoring.stored import outdated_scores


def earlier(reference, text, counts, normalized=None):
    return Snapshot(None, "en", reference, Transcript(text), normalized or text, counts, edition=0)


UPGRADED = earlier("i don't go", "i dont go", Counts(tokens=4, substitutions=1, deletions=1))
WITH_A_FILLER = earlier("yes", "um yes", Counts(tokens=1, insertions=1))
WITH_A_NAME = earlier("ask john", "ask jon", Counts(tokens=2, substitutions=1))
SET = {"upgraded": UPGRADED, "filler": WITH_A_FILLER, "name": WITH_A_NAME}


def test_an_outdated_score_is_given_as_it_is_today():
    assert outdated_scores(SET, NormalizerOptions()) == {"upgraded": replace(UPGRADED, counts=Counts(tokens=4))}


def test_a_wrong_score_of_this_release_is_not_outdated():
    assert outdated_scores({"clip": replace(UPGRADED, edition=EDITION)}, NormalizerOptions()) == {}


@pytest.mark.parametrize(
    "options", [NormalizerOptions(drop_fillers=True), NormalizerOptions(equivalences=(("Jon", "John"),))]
)
def test_a_score_that_a_setting_changed_is_not_outdated(options):
    assert list(outdated_scores(SET, options)) == ["upgraded"]


def test_leaving_the_none_normalizer_is_no_upgrade():
    as_written = earlier("yes", "Yes.", Counts(tokens=1, substitutions=1))
    assert outdated_scores({"clip": as_written}, NormalizerOptions()) == {}


def test_a_setting_that_other_snapshots_were_scored_with_explains_nothing():
    kept_a_filler = earlier("yes", "umm yes", Counts(tokens=1, insertions=1))
    dropped_a_filler = earlier("yes", "um yes", Counts(tokens=1), normalized="yes")
    snapshots = {"kept": kept_a_filler, "dropped": dropped_a_filler}
    assert list(outdated_scores(snapshots, NormalizerOptions(drop_fillers=True))) == ["kept"]
