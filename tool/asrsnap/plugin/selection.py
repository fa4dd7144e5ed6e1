"""What a session's options, and the tests that take part in it, allow an update to do."""

from collections.abc import Iterable
from pathlib import Path

import pytest

from asrsnap.gate.choices import Choice
from asrsnap.gate.state import ModelState, load_states
from asrsnap.judge.results import Kind
from asrsnap.plugin.keys import GateKey
from asrsnap.project import Project

STATES = pytest.StashKey[dict[Path, list[ModelState]]]()  # by project's root


def session_states(config: pytest.Config, root: Path) -> list[ModelState]:
    """The states that the project's tests were collected from. xdist's controller has to load its own."""
    known = config.stash.setdefault(STATES, {})
    if root not in known:
        known[root] = load_states(Project(root), slices=config.option.asrsnap_slice)
    return known[root]


def tests_of(states: Iterable[ModelState]) -> set[GateKey]:
    tests = set()
    for state in states:
        tests |= {GateKey(state.name, False, clip) for clip in state.result.clips}
        if not state.is_left_over:
            tests |= {GateKey(state.name, True, name) for name in state.result.sets}
    return tests


def may_prune(config: pytest.Config, root: Path, state: ModelState, tests: set[GateKey]) -> bool:
    """Whether snapshots may be deleted: only when all of the model's tests are among these.

    For a model that has left params.yaml, that goes for every model's tests.
    """
    if config.option.no_cleanup or not state.is_whole:
        return False
    return tests_of(session_states(config, root) if state.is_left_over else [state]) <= tests


def adds_new(config: pytest.Config, state: ModelState) -> bool:
    """Whether --snapshot-update-new-only writes new clips.

    The flag promises to leave existing snapshots alone, which accepting under other weights would not.
    """
    return bool(config.option.update_new_snapshots_only) and not state.other_weights


def choice_of(config: pytest.Config, root: Path, state: ModelState, ran: set[GateKey]) -> Choice:
    """What an update in which these tests ran accepts of one model."""
    option, result = config.option, state.result
    clips = [clip for clip in result.clips.values() if GateKey(state.name, False, clip.id) in ran]
    if not option.update_snapshots:
        return Choice([clip.id for clip in clips if clip.kind == Kind.NEW and adds_new(config, state)])
    if option.asrsnap_also and not option.asrsnap_clip:
        clips = [clip for clip in clips if not clip.passed]
    return Choice(
        clips=[clip.id for clip in clips],
        sets=[name for name in result.sets if GateKey(state.name, True, name) in ran],
        remove=result.clips if may_prune(config, root, state, ran) else (),
        refresh=option.asrsnap_refresh,
        also=option.asrsnap_also,
    )
