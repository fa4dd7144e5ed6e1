"""The keys of `asrsnap review`."""

import click
import pytest

from asrsnap.commands.review import Review
from asrsnap.gate.state import load_state
from asrsnap.project import Project
from projects import LONG


@pytest.fixture
def accepted_by(quick, monkeypatch):
    """The clips whose snapshots change when these keys are pressed, all of which must be asked for."""

    def review(keys):
        quick("asrsnap run")
        state, pressed = load_state(Project(quick.root), "main"), iter(keys)
        monkeypatch.setattr(click, "getchar", lambda: next(pressed))
        after = Review().walk(state).after.snapshots
        assert not list(pressed)
        return sorted(clip for clip in after if after[clip] != state.stored.snapshots[clip])

    return review


def test_clips_are_accepted_one_by_one_or_with_their_like(quick, accepted_by):
    quick.from_files({"a": "send fifty", "b": "pay fifty", "c": "lend fifty"})
    quick.say({"a": "send fifteen", "b": "pay fifteen", "c": "lend fifteen"})
    assert accepted_by("a?sq") == ["a"]
    assert accepted_by("sA") == ["b", "c"]


def test_a_set_is_asked_about_once_and_accepts_its_clips(quick, accepted_by):
    ids = [f"c{n}" for n in range(9)]
    quick.from_files(dict.fromkeys(ids, LONG)).say(dict.fromkeys(ids, LONG.replace("rope", "robe")))
    assert accepted_by("a") == ids
    assert accepted_by("q") == []


def test_under_other_weights_one_question_is_about_every_clip(quick, accepted_by):
    quick.from_files({"a": "send fifty", "b": "yes"}).record_weights("earlier")
    quick.say({"a": "send fifteen", "b": "Yes."})
    assert accepted_by("as") == []
    assert accepted_by("A") == ["a", "b"]
