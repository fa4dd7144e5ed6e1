"""run, prune and settle"""

import re
import sys
from pathlib import Path

import click

from asrsnap.cli.shared import COULD_NOT_JUDGE, FILE, GATE_FAILED, here, say, slice_option
from asrsnap.errors import AsrsnapError


def _shard(_: click.Context, __: click.Parameter, written: str | None) -> list[int] | None:
    if not written:
        return None
    found = re.fullmatch(r"(\d{1,4})/(\d{1,4})", written)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter("write it as 2/4, counting from 1.")
    return [int(found[1]), int(found[2])]


@click.command()
@click.argument("models", nargs=-1)
@slice_option
@click.option(
    "--no-cache", is_flag=True, envvar="ASRSNAP_NO_CACHE", show_envvar=True, help="Transcribe every clip again."
)
@click.option(
    "--no-confirm", is_flag=True, envvar="ASRSNAP_NO_CONFIRM", show_envvar=True, help="Always decode in full."
)
@click.option(
    "--workers",
    type=click.IntRange(1, 256),
    default=1,
    envvar="ASRSNAP_WORKERS",
    show_envvar=True,
    help="Processes; each gets a GPU.",
)
@click.option("--scheduler", envvar="ASRSNAP_SCHEDULER", show_envvar=True, metavar="ADDRESS", help="A Dask scheduler.")
@click.option("--shard", callback=_shard, metavar="I/N", help="One part of a run, for `asrsnap merge`.")
def run(
    models: tuple[str, ...],
    slices: tuple[str, ...],
    no_cache: bool,
    no_confirm: bool,
    workers: int,
    scheduler: str | None,
    shard: list[int] | None,
) -> None:
    """Transcribe what changed. Drift never fails it."""
    from asrsnap.gate import running
    from asrsnap.run.task import Method

    project, failed = here(), False
    names = project.model_names(models)
    project.require_clips()
    note = running.tracking_note(project)
    if note:
        say(f"note: {note}")
    method = Method(cached=not no_cache, confirm=not no_confirm, workers=workers, scheduler=scheduler, say=say)
    for name in names:
        try:
            record = running.refresh(project, name, method, slices=slices, shard=shard)
            click.echo(running.summary(project, record))
            if record.failures:
                raise AsrsnapError(running.failure_list(project, record))
        except AsrsnapError as error:
            say(f"error: {error}")
            failed = True
    sys.exit(COULD_NOT_JUDGE if failed else 0)


@click.command()
@click.option("--days", type=click.IntRange(0), default=30, show_default=True, help="0 empties the cache.")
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
