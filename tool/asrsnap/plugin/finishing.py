"""The end of a session: sum up each model, or write what was accepted, all at once."""

from dataclasses import replace
from pathlib import Path

import pytest

from asrsnap.gate.choices import device_note
from asrsnap.gate.state import ModelState, environment_notes
from asrsnap.plugin.keys import GateKey
from asrsnap.plugin.selection import choice_of, session_states
from asrsnap.project import Project
from asrsnap.report.terminal import model_summary


def finish(session: pytest.Session, root: Path, ran: set[GateKey]) -> list[str]:
    """Finish with one project, given its tests that ran. Returns the lines to print."""
    config = session.config
    tested = {test.model for test in ran}
    states = [state for state in session_states(config, root) if state.name in tested]
    lines = environment_notes()
    if not config.option.update_snapshots and not config.option.update_new_snapshots_only:
        _mark_damage(session, states)
        return lines + [line for state in states for line in model_summary(state.result, pending=True)]
    if session.exitstatus in (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.INTERNAL_ERROR):
        return [*lines, "Interrupted, so no snapshot was written."]
    return lines + _update(session, root, states, ran)


def _mark_damage(session: pytest.Session, states: list[ModelState]) -> None:
    """Status 1 means drift, so a file that cannot be read gives 2, as it does for every command."""
    if session.exitstatus == pytest.ExitCode.TESTS_FAILED and any(state.is_damaged for state in states):
        session.exitstatus = pytest.ExitCode.INTERRUPTED


def _update(session: pytest.Session, root: Path, states: list[ModelState], ran: set[GateKey]) -> list[str]:
    from asrsnap.gate.accepting import write_updates
    from asrsnap.gate.planning import plan_update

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
