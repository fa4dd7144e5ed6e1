"""`asrsnap accept`: taking a run, this machine's or CI's, into the snapshots without pytest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from asrsnap.errors import AsrsnapError
from asrsnap.gate import receiving
from asrsnap.gate.accepting import write_updates
from asrsnap.gate.choices import beside, device_note, everything, refusal
from asrsnap.gate.planning import plan_update
from asrsnap.gate.state import environment_notes, judged_states, rescoring_state
from asrsnap.project import Project


@dataclass(frozen=True)
class Accepted:
    lines: list[str]  # what was done
    over_a_limit: list[str] = field(default_factory=list)  # the models that still fail


def accept_run(
    project: Project,
    models: Sequence[str],
    *,
    sources: Sequence[Path],
    refresh: bool,
    also: Sequence[str],
    warn: Callable[[str], None],
) -> Accepted:
    """Accept the runs in `sources`, or else the last ones. `warn` is called before any write, and may raise."""
    received = receiving.receive(project, sources, models) if sources else []
    states = [state for _, state in received] or judged_states(project, models)
    updates = []
    for state in states:
        why_not = refusal(state)
        if why_not:
            raise AsrsnapError(f"{state.name}: {why_not}")
        warning = device_note(state)
        if warning:
            warn(warning)
        choice = beside(state, also) if also else everything(state, refresh=refresh)
        updates.append(plan_update(state, choice))
    notes = [f"{state.name}: {note}" for state in states for note in state.result.notes]
    lines = [*environment_notes(), *notes, *write_updates(project, updates)]
    for run, _ in received:
        receiving.install(project, run)
    return Accepted(lines, over_a_limit=[state.name for state in states if state.result.over_a_limit])


def accept_rescoring(project: Project, models: Sequence[str]) -> Accepted:
    """Accept edited references and settings, and an upgrade's scores. The raw transcripts stay, so no run is needed."""
    project.require_clips()
    states = [rescoring_state(project, name) for name in project.model_names(models)]
    updates = [plan_update(state, replace(everything(state), rescore=True)) for state in states]
    return Accepted(write_updates(project, updates))
