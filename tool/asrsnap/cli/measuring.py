"""bench and stability"""

import json
import sys
from dataclasses import asdict

import click

from asrsnap.cli.shared import COULD_NOT_JUDGE, GATE_FAILED, format_option, here, say, slice_option


def _listening(models: tuple[str, ...]) -> list[str]:
    """The models named; or all but files of transcripts, unless those are all there is."""
    project = here()
    project.require_clips()
    names = project.model_names(models)
    return [name for name in names if models or project.settings.models[name].engine != "file"] or names


@click.command()
@click.argument("models", nargs=-1)
@click.option("--update", is_flag=True, help="Accept these figures as this kind of machine's baseline.")
@click.option("--against", metavar="MODEL", help="Take turns with this model and gate on the ratio; needs no baseline.")
@format_option("terminal", "json")
def bench(models: tuple[str, ...], update: bool, against: str | None, form: str) -> None:
    """Gate speed and memory."""
    from asrsnap.bench import benching
    from asrsnap.report.json import bench_as_json
    from asrsnap.report.terminal import bench_lines

    if update and against:
        raise click.UsageError("--against uses no baseline, so there is none to --update.")
    project, results = here(), []
    project.model_names([against] if against else [])
    names = _listening(models)
    for name in [name for name in names if models or name != against] or names:
        results.append(benching.bench(project, name, update=update, against=against))
        if form == "terminal":
            click.echo("\n".join(bench_lines(results[-1])))
    passed = all(result.passed for result in results)
    if form == "json":
        click.echo(
            json.dumps({"passed": passed, "models": {result.model: bench_as_json(result) for result in results}})
        )
    if update:
        say("Baselines written under snapshots/; commit them." if passed else "No baseline is written past a limit.")
    sys.exit(0 if passed else COULD_NOT_JUDGE if any(result.problem for result in results) else GATE_FAILED)


@click.command()
@click.argument("models", nargs=-1)
@click.option("--runs", type=click.IntRange(2, 100), default=5, show_default=True)
@slice_option
@click.option("--record", is_flag=True, help="Accept each flip beside its snapshot's transcript.")
@format_option("terminal", "json")
def stability(models: tuple[str, ...], runs: int, slices: tuple[str, ...], record: bool, form: str) -> None:
    """Repeat a run, to find the clips that flip and the noise floor."""
    from asrsnap.gate.stability import record_flips, repeat
    from asrsnap.report.stability import render

    project, results = here(), {}
    for name in _listening(models):
        result, new_side = repeat(project, name, runs, slices)
        results[name] = asdict(result)
        if form == "terminal":
            click.echo(render(result))
        if record:
            say("\n".join(record_flips(project, result, new_side)))
    if form == "json":
        click.echo(json.dumps({"models": results}, ensure_ascii=False))
