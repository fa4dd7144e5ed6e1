"""review, accept and merge"""

import sys
from pathlib import Path

import click

from asrsnap.cli.shared import EXISTING, GATE_FAILED, here, say
from asrsnap.errors import AsrsnapError


@click.command()
@click.argument("models", nargs=-1)
def review(models: tuple[str, ...]) -> None:
    """Go through the failures one by one, and accept or skip each."""
    from asrsnap.cli.reviewing import Review
    from asrsnap.gate.accepting import write_updates
    from asrsnap.gate.state import judged_states

    if not sys.stdin.isatty():
        raise AsrsnapError(
            "`review` needs a terminal. `asrsnap accept` accepts everything, and `asrsnap diff` shows it."
        )
    project, session = here(), Review()
    updates = [session.walk(state) for state in judged_states(project, models)]
    click.echo("\n".join(["", *write_updates(project, updates)]))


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
    from asrsnap.gate.taking import accept_rescoring, accept_run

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


@click.command()
@click.argument("shards", nargs=-1, required=True, type=EXISTING)
def merge(shards: tuple[Path, ...]) -> None:
    """Join the shards of a run into the run that pytest judges. A gap is refused."""
    from asrsnap.gate import receiving

    project = here()
    for run, _ in receiving.receive(project, shards):
        receiving.install(project, run)
        click.echo(f"{run.model}: a run of {len(run.entries):,} clips is in place. Run `pytest`.")
