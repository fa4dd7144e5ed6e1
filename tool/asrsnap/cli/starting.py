"""init"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from asrsnap.scaffold.starting import Started

_FIRST_STEPS = """
Next:
  asrsnap add PATH            import your audio
  {refresh:28}transcribe it with the model in params.yaml
  pytest --snapshot-update    accept the first snapshots, then commit"""
_AUDIO_IN_DVC = """
Privacy: snapshots and clips.csv put transcripts into git. The audio stays out of git, and on this machine
until you add a remote: dvc remote add --default storage URL && dvc push"""
_AUDIO_IN_GIT = """
Privacy: snapshots and clips.csv put transcripts into git, and corpus/ puts the audio there too.
When it grows, `asrsnap init` without --no-dvc moves it to DVC."""
_AUDIO_MOVED = """
The audio has moved from git to DVC, though git's history still holds it. Before you push this change, give it
a remote, or nobody else will have the audio: dvc remote add --default storage URL && dvc push"""


def _options(_: click.Context, __: click.Parameter, written: tuple[str, ...]) -> dict[str, Any]:
    from asrsnap.settings.yaml import parse_yaml

    options = {}
    for one in written:
        key, equals, value = one.partition("=")
        if not equals:
            raise click.BadParameter("write it as KEY=VALUE.")
        options[key] = parse_yaml(value, f"--option {key}")
    return options


@click.command()
@click.option("--engine", help="qwen (the default), transformers, openai, python, command or file.")
@click.option("--source", help="The model: a hub name, a folder, a URL, module:function, a command line or a file.")
@click.option("--option", "options", multiple=True, callback=_options, metavar="KEY=VALUE", help="An engine's option.")
@click.option("--no-dvc", is_flag=True, help="Keep the audio in git. This suits a handful of clips.")
@click.option("--ci", type=click.Choice(["github"]), help="Also write a workflow.")
@click.option(
    "--ci-install", default="pip install -r requirements.txt", show_default=True, help="How CI installs asrsnap."
)
@click.option("--ci-audio", is_flag=True, help="Put audio into the report that CI uploads.")
def init(*, no_dvc: bool, ci: str | None, ci_install: str, ci_audio: bool, **model: Any) -> None:
    """Set up a git repository for asrsnap.

    It replaces nothing, so it is safe to repeat. Run it in each new clone too, for git's merge drivers, with
    --no-dvc if the project was started so.
    """
    from asrsnap.scaffold.starting import Wishes, initialize
    from asrsnap.scaffold.workflow import Workflow

    workflow = Workflow(install=ci_install, audio=ci_audio) if ci else None
    started = initialize(Path.cwd().resolve(), Wishes(**model, dvc=not no_dvc, workflow=workflow))
    click.echo("\n".join([*started.lines, *_advice(started)]))
    if ci:
        click.echo(f"\nCI installs asrsnap with `{ci_install}`. A push runs the clips tagged `smoke`, if any are.")


def _advice(started: "Started") -> list[str]:
    if started.moved_audio:
        return [_AUDIO_MOVED]
    if not started.is_new:
        return []
    if started.uses_dvc:
        return [_FIRST_STEPS.format(refresh="dvc repro"), _AUDIO_IN_DVC]
    return [_FIRST_STEPS.format(refresh="asrsnap run"), _AUDIO_IN_GIT]
