"""`asrsnap bench`: the gate for speed and memory."""

import json
import sys

import click

from asrsnap.bench import verdict
from asrsnap.commands.shared import COULD_NOT_JUDGE, GATE_FAILED, format_option, here, listening_models, say
from asrsnap.report.json import bench_as_json
from asrsnap.report.terminal import bench_lines


@click.command()
@click.argument("models", nargs=-1)
@click.option("--update", is_flag=True, help="Accept these figures as this kind of machine's baseline.")
@click.option("--against", metavar="MODEL", help="Take turns with this model and gate on the ratio; needs no baseline.")
@format_option("terminal", "json")
def bench(models: tuple[str, ...], update: bool, against: str | None, form: str) -> None:
    """Gate speed and memory."""

    if update and against:
        raise click.UsageError("--against uses no baseline, so there is none to --update.")
    project = here()
    names = listening_models(project, models)
    if against:
        project.model_names([against])  # an error if there is no such model
        if not models and names != [against]:
            names = [name for name in names if name != against]
    results = []
    for name in names:
        results.append(verdict.bench(project, name, update=update, against=against))
        if form == "terminal":
            click.echo("\n".join(bench_lines(results[-1])))
    passed = all(result.passed for result in results)
    if form == "json":
        by_model = {result.model: bench_as_json(result) for result in results}
        click.echo(json.dumps({"passed": passed, "models": by_model}))
    if update:
        say("Baselines written under snapshots/; commit them." if passed else "No baseline is written past a limit.")
    if any(result.problem for result in results):
        sys.exit(COULD_NOT_JUDGE)
    sys.exit(0 if passed else GATE_FAILED)
