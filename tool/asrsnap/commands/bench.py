"""`asrsnap bench`: the gate for speed and memory."""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace

import click

from asrsnap.bench import verdict
from asrsnap.bench.revision import checked_out
from asrsnap.commands.ci_log import publish
from asrsnap.commands.shared import COULD_NOT_JUDGE, GATE_FAILED, format_option, here, listening_models, say
from asrsnap.errors import AsrsnapError
from asrsnap.private import hides_speech
from asrsnap.programs import find_commit
from asrsnap.project import Project
from asrsnap.records.bench import BenchResult
from asrsnap.report.json import bench_as_json
from asrsnap.report.terminal import bench_lines
from asrsnap.wording import printable, quoted, suggestion


@click.command()
@click.argument("models", nargs=-1)
@click.option("--update", is_flag=True, help="Accept these figures as this kind of machine's baseline.")
@click.option("--against", metavar="REV|MODEL", help="Take turns with a git revision's model, or with another model.")
@format_option("terminal", "json")
def bench(models: tuple[str, ...], update: bool, against: str | None, form: str) -> None:
    """Gate speed and memory."""
    if update and against:
        raise click.UsageError("--against uses no baseline, so there is none to --update.")
    project = here()
    names = listening_models(project, models)
    timed: Iterator[BenchResult]
    if against is None:
        timed = (verdict.bench(project, name, update=update) for name in names)
    else:
        timed = _in_turns(project, names, against, were_named=bool(models))
    results = []
    for result in timed:
        results.append(result)
        if form == "terminal":
            # A failed request is counted under the model's own words for it, which may quote speech.
            shown = replace(result, errors={}) if hides_speech(project.root) else result
            publish("\n".join(bench_lines(shown)))
    passed = all(result.passed for result in results)
    if form == "json":
        click.echo(json.dumps({"passed": passed, "models": {one.model: bench_as_json(one) for one in results}}))
    if update:
        say("Baselines written under snapshots/; commit them." if passed else "No baseline is written past a limit.")
    if any(result.problem for result in results):
        sys.exit(COULD_NOT_JUDGE)
    sys.exit(0 if passed else GATE_FAILED)


def _in_turns(project: Project, names: list[str], against: str, *, were_named: bool) -> Iterator[BenchResult]:
    """`main` is often both a model and a branch. It means the model, unless that would only be timed against itself."""
    commit = find_commit(project.root, against)
    if against in project.settings.models and not (commit and names == [against]):
        others = [name for name in names if were_named or name != against]
        yield from (verdict.bench(project, name, against=against) for name in others or names)
        return
    if not commit:
        hint = suggestion(against, project.settings.models)
        raise AsrsnapError(f"--against: {quoted(against)} is neither a git revision nor a model. {hint}")
    with checked_out(project.root, commit, printable(against)) as checkout:
        new = [name for name in names if name not in checkout.models]
        if new and (were_named or new == names):
            raise AsrsnapError(f"params.yaml at {checkout.label} has no model {quoted(new[0])} to time it against.")
        for name in names:
            if name in new:
                say(f"{name} is new since {checkout.label}, so it is not timed.")
            else:
                yield verdict.bench(project, name, against=checkout)
