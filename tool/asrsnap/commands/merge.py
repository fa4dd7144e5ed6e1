"""`asrsnap merge`: joining the shards of a run."""

from pathlib import Path

import click

from asrsnap.commands.shared import EXISTING, here
from asrsnap.gate import ci_runs
from asrsnap.wording import command


@click.command()
@click.argument("shards", nargs=-1, required=True, type=EXISTING)
def merge(shards: tuple[Path, ...]) -> None:
    """Join the shards of a run into the run that pytest judges. A gap is refused."""

    project = here()
    for run, _ in ci_runs.receive(project, shards):
        ci_runs.install(project, run)
        gate = command("pytest", *(f"--asrsnap-slice={name}" for name in run.slices))
        click.echo(f"{run.model}: a run of {len(run.entries):,} clips is in place. Run `{gate}`.")
