"""stability and pick"""

import json
from dataclasses import asdict

import click

from asrsnap.cli.shared import format_option, here, listening_models, say, slice_option


@click.command()
@click.argument("models", nargs=-1)
@click.option("--record", is_flag=True, help="Measure and store the noise floor, and accept a model's own flips.")
@click.option("--runs", type=click.IntRange(2, 100), help="How often to repeat the run.  [default: 5]")
@slice_option
@format_option("terminal", "json")
def stability(models: tuple[str, ...], record: bool, runs: int | None, slices: tuple[str, ...], form: str) -> None:
    """Measure a model's own noise, so that the gate can tell drift from it."""
    from asrsnap.gate.stability import check_stability, record_stability
    from asrsnap.report.stability import render

    project, results = here(), {}
    for name in listening_models(project, models):
        if record:
            result = record_stability(project, name, slices=slices, runs=runs, say=say)
        else:
            result = check_stability(project, name, slices=slices, runs=runs)
        results[name] = asdict(result.repeats) | {"floor": result.floor and asdict(result.floor)}
        if form == "terminal":
            click.echo(render(result))
    if form == "json":
        click.echo(json.dumps({"models": results}, ensure_ascii=False))


@click.command()
@click.argument("count", type=click.IntRange(1), metavar="N")
@click.option("--afresh", is_flag=True, help="Take the tag off every clip first, also those tagged by hand.")
def pick(count: int, afresh: bool) -> None:
    """Tag the N clips that tell the most as `smoke`. It runs no model."""
    from asrsnap.gate.picking import tag_telling_clips
    from asrsnap.report.picks import render

    click.echo(render(tag_telling_clips(here(), count, afresh=afresh)))
