"""`asrsnap slices`: the slices, and how many clips each has."""

import click

from asrsnap.commands.shared import here
from asrsnap.records.clip import slices_of
from asrsnap.report.layout import table
from asrsnap.wording import printable


@click.command()
def slices() -> None:
    """List the slices, and how many clips each has."""
    for line in table([[printable(name), f"{len(clips):,}"] for name, clips in slices_of(here().clips).items()]):
        click.echo(line)
