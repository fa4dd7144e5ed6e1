"""`asrsnap accept`: taking a run, this machine's or CI's, into the snapshots without pytest."""

import sys
from dataclasses import replace
from pathlib import Path

import click

from asrsnap.commands.shared import EXISTING, GATE_FAILED, here, say
from asrsnap.errors import AsrsnapError
from asrsnap.gate import ci_runs
from asrsnap.gate.state import ModelState, judged_states, rescoring_state
from asrsnap.gate.update import beside, device_note, everything, plan_update, refusal, write_updates
from asrsnap.settings import environment_notes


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
    if rescore and (sources or refresh or also):
        raise click.UsageError("--rescore goes alone.")
    project = here()
    if rescore:  # edited references and settings, and an upgrade's scores; the raw transcripts stay
        project.require_clips()
        states = [rescoring_state(project, name) for name in project.model_names(models)]
        updates = [plan_update(state, replace(everything(state), rescore=True)) for state in states]
        click.echo("\n".join(write_updates(project, updates)))
        return
    received = ci_runs.receive(project, sources, models) if sources else []
    states = [state for _, state in received] or judged_states(project, models)
    updates = []
    for state in states:
        _require_acceptable(state, asks=sys.stdin.isatty() and not yes)
        updates.append(plan_update(state, beside(state, also) if also else everything(state, refresh=refresh)))
    notes = [f"{state.name}: {note}" for state in states for note in state.result.notes]
    lines = [*environment_notes(), *notes, *write_updates(project, updates)]
    for run, _ in received:
        ci_runs.install(project, run)
    click.echo("\n".join(lines))
    over_a_limit = ", ".join(state.name for state in states if state.result.over_a_limit)
    if over_a_limit:
        say(f"{over_a_limit}: still over an absolute limit, which no update clears. See `asrsnap diff`.")
        sys.exit(GATE_FAILED)


def _require_acceptable(state: ModelState, *, asks: bool) -> None:
    why_not, warning = refusal(state), device_note(state)
    if why_not:
        raise AsrsnapError(f"{state.name}: {why_not}")
    if warning:
        click.echo(warning)
        if asks:
            click.confirm("Accept it all the same?", abort=True)
