"""The end of a session: what its options and its tests allow an update to do, and doing it all at once."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pytest

from asrsnap.gate.state import ModelState, load_states
from asrsnap.gate.update import Choice, device_note, plan_update, write_updates
from asrsnap.judge.results import Kind
from asrsnap.plugin.gate_key import GateKey
from asrsnap.private import LEFT_OUT, hides_speech
from asrsnap.project import Project
from asrsnap.report.summary import ReportSection, pending_section, verdict
from asrsnap.report.terminal import model_summary
from asrsnap.settings import environment_notes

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


def finish(session: pytest.Session, root: Path, ran: set[GateKey]) -> list[str]:
    """Finish with one project, given its tests that ran. Returns the lines to print."""
    config = session.config
    tested = {test.model for test in ran}
    states = [state for state in session_states(config, root) if state.name in tested]
    lines = environment_notes()
    if not config.option.update_snapshots and not config.option.update_new_snapshots_only:
        _mark_damage(session, states)
        if hides_speech(root):
            sections = map(pending_section, (state.result for state in states))
            return [*lines, *map(_counts_only, sections)]
        return lines + [line for state in states for line in model_summary(state.result, pending=True)]
    if session.exitstatus in (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.INTERNAL_ERROR):
        return [*lines, "Interrupted, so no snapshot was written."]
    receipt = _update(session, root, states, ran)
    return lines + ([LEFT_OUT] if hides_speech(root) else receipt)


def _counts_only(section: ReportSection) -> str:
    return f"{section.title}: {' '.join([*verdict(section, lambda _: 'of one label'), *section.model.cautions])}"


def _mark_damage(session: pytest.Session, states: list[ModelState]) -> None:
    """Status 1 means drift, so a file that cannot be read gives 2, as it does for every command."""
    if session.exitstatus == pytest.ExitCode.TESTS_FAILED and any(state.is_damaged for state in states):
        session.exitstatus = pytest.ExitCode.INTERRUPTED


def _update(session: pytest.Session, root: Path, states: list[ModelState], ran: set[GateKey]) -> list[str]:
    config = session.config
    updates = [plan_update(state, choice_of(config, root, state, ran)) for state in states]
    lines = []
    for update in updates:
        state = update.state
        if update.refused and session.exitstatus == pytest.ExitCode.OK:  # no failure has said so, as in a refresh
            lines.append(f"{state.name}: not accepted: {update.refused}")
            session.exitstatus = pytest.ExitCode.USAGE_ERROR
        if update.after == state.stored:
            lines += model_summary(state.result, pending=not config.option.asrsnap_refresh)
            continue
        # The verdict from before the update is no longer true, so only what is left of it is shown.
        left = state.judge(update.after)
        if not left.passed:
            lines += ["After this update:", *model_summary(left, pending=False)]
        lines += [f"{state.name}: {note}" for note in state.result.notes if note not in left.notes]
        warning = device_note(state)
        if warning and update.after.provenance != state.stored.provenance:
            lines.append(warning)
    _mark_damage(session, [replace(update.state, stored=update.after) for update in updates])
    return lines + write_updates(Project(root), updates)
