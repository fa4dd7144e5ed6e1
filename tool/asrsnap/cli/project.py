"""prune and settle"""

import sys
from pathlib import Path

import click

from asrsnap.cli.shared import FILE, GATE_FAILED, here, say
from asrsnap.errors import AsrsnapError


@click.command()
@click.option("--days", type=click.IntRange(0, 36_500), default=30, show_default=True, help="0 empties the cache.")
def prune(days: int) -> None:
    """Drop cached transcripts that no recent run has used."""
    from asrsnap.run.cache import open_cache

    with open_cache(here().cache) as cache:
        click.echo(f"Dropped {cache.prune(days):,} from the cache.")


@click.command()
@click.option("--no-repro", is_flag=True, help="Run no model; metrics/ stays this branch's until the next `dvc repro`.")
def settle(no_repro: bool) -> None:
    """After a merge, resolve dvc.lock, metrics/, clips.csv and corpus.dvc."""
    from asrsnap.curation import settling

    settling.settle(here(), repro=not no_repro, say=say)
    click.echo("Settled. Run `pytest`, then `git commit` and `dvc push`.")


@click.command("merge-clips", hidden=True)
@click.argument("paths", nargs=3, type=FILE)
def merge_clips(paths: tuple[Path, Path, Path]) -> None:
    """git's merge driver for clips.csv: BASE OURS THEIRS."""
    from asrsnap.curation.settling import drive_merge

    try:
        drive_merge(*paths)
    except AsrsnapError as error:
        say(str(error))
        sys.exit(GATE_FAILED)
