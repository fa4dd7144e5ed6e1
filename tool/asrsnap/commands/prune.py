"""`asrsnap prune`: emptying the cache of what is no longer used."""

import click

from asrsnap.commands.shared import here
from asrsnap.run.cache import open_cache


@click.command()
@click.option("--days", type=click.IntRange(0, 36_500), default=30, show_default=True, help="0 empties the cache.")
def prune(days: int) -> None:
    """Drop cached transcripts that no recent run has used."""

    with open_cache(here().cache) as cache:
        click.echo(f"Dropped {cache.prune(days):,} from the cache.")
