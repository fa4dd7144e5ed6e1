"""`asrsnap slices`: the slices, and how many clips each has."""

from typing import TYPE_CHECKING

import click

from asrsnap.commands.shared import here
from asrsnap.records.clip import slices_of
from asrsnap.report.layout import table
from asrsnap.wording import printable

if TYPE_CHECKING:
    pass


@click.command()
def slices() -> None:
    """List the slices, and how many clips each has."""

    rows = [[printable(name), f"{len(clips):,}"] for name, clips in slices_of(here().clips).items()]
    for line in table(rows):
        click.echo(line)
