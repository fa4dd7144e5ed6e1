"""run"""

import re
import sys
from typing import TYPE_CHECKING

import click

from asrsnap.cli.shared import COULD_NOT_JUDGE, GATE_FAILED, here, say, slice_option
from asrsnap.errors import AsrsnapError

if TYPE_CHECKING:
    from asrsnap.gate.failing_fast import Lookout
    from asrsnap.project import Project
    from asrsnap.records.run import Run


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
@click.option(
    "--fail-fast", is_flag=True, help="Take the most telling clips first, and exit 1 once the gate must fail."
)
@click.option("--shard", callback=_shard, metavar="I/N", help="One part of a run, for `asrsnap merge`.")
def run(
    models: tuple[str, ...],
    slices: tuple[str, ...],
    no_cache: bool,
    no_confirm: bool,
    workers: int,
    scheduler: str | None,
    fail_fast: bool,
    shard: list[int] | None,
) -> None:
    """Transcribe what changed. Drift does not fail it, except with --fail-fast."""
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
            lookout = _lookout(project, name, slices) if fail_fast else None
            record = running.refresh(project, name, method, slices=slices, shard=shard, lookout=lookout)
            click.echo(running.summary(project, record))
            if record.failures:
                raise AsrsnapError(running.failure_list(project, record))
        except AsrsnapError as error:
            say(f"error: {error}")
            failed = True
            continue
        if lookout:
            _exit_if_certain_to_fail(lookout, record, later_models=names[names.index(name) + 1 :])
    sys.exit(COULD_NOT_JUDGE if failed else 0)


def _lookout(project: "Project", name: str, slices: tuple[str, ...]) -> "Lookout":
    from asrsnap.gate.failing_fast import Lookout  # it loads the judge, which an ordinary run does without

    return Lookout(project, name, slices)


def _exit_if_certain_to_fail(lookout: "Lookout", record: "Run", *, later_models: list[str]) -> None:
    from asrsnap.report.stopping import render

    lookout.look_at(record, is_over=True)
    if lookout.saw_a_failure:
        click.echo(render(record.model, clips=lookout.clips, sets=lookout.sets, stopped_early=record.stopped_early))
        if later_models:
            click.echo(f"Not run: {', '.join(later_models)}.")
        sys.exit(GATE_FAILED)
