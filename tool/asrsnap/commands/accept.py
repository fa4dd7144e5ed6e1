"""`asrsnap accept`: taking a run, this machine's or CI's, into the snapshots without pytest."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import click

from asrsnap.commands.shared import EXISTING, GATE_FAILED, here, say
from asrsnap.errors import AsrsnapError
from asrsnap.gate import ci_runs
from asrsnap.gate.state import environment_notes, judged_states, rescoring_state
from asrsnap.gate.update import beside, device_note, everything, plan_update, refusal, write_updates
from asrsnap.project import Project


@click.command()
@click.argument("models", nargs=-1)
@click.option("--from", "sources", multiple=True, type=EXISTING, help="A run that CI uploaded: a file, folder or zip.")
@click.option("--refresh", is_flag=True, help="Rewrite passing clips and the model's record too.")
@click.option(
    "--also", "also", multiple=True, metavar="ID", help="Only this clip, and beside its snapshot's transcript."
)
@click.option("--rescore", is_flag=True, help="Only refresh the stored scores. Needs no run.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask about a run from another kind of device.")
def accept(
    models: tuple[str, ...], sources: tuple[Path, ...], refresh: bool, also: tuple[str, ...], rescore: bool, yes: bool
) -> None:
    """Update the snapshots from a run, this machine's or CI's. No audio or model is needed."""

    def warn(warning: str) -> None:
        click.echo(warning)
        if sys.stdin.isatty() and not yes:
            click.confirm("Accept it all the same?", abort=True)

    if rescore and (sources or refresh or also):
        raise click.UsageError("--rescore goes alone.")
    if rescore:
        accepted = accept_rescoring(here(), models)
    else:
        accepted = accept_run(here(), models, sources=sources, refresh=refresh, also=also, warn=warn)
    click.echo("\n".join(accepted.lines))
    if accepted.over_a_limit:
        names = ", ".join(accepted.over_a_limit)
        say(f"{names}: still over an absolute limit, which no update clears. See `asrsnap diff`.")
        sys.exit(GATE_FAILED)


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
    received = ci_runs.receive(project, sources, models) if sources else []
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
        ci_runs.install(project, run)
    return Accepted(lines, over_a_limit=[state.name for state in states if state.result.over_a_limit])


def accept_rescoring(project: Project, models: Sequence[str]) -> Accepted:
    """Accept edited references and settings, and an upgrade's scores. The raw transcripts stay, so no run is needed."""
    project.require_clips()
    states = [rescoring_state(project, name) for name in project.model_names(models)]
    updates = [plan_update(state, replace(everything(state), rescore=True)) for state in states]
    return Accepted(write_updates(project, updates))
