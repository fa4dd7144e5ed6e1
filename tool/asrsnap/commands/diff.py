"""`asrsnap diff`: any two sides, in any format."""

import sys
from pathlib import Path

import click

from asrsnap.commands.ci_log import publish
from asrsnap.commands.shared import (
    COULD_NOT_JUDGE,
    GATE_FAILED,
    Amount,
    emit,
    format_option,
    here,
    output_option,
    slice_option,
)
from asrsnap.gate.compare import compare, rests_on_damage
from asrsnap.judge.rules.words import Preset
from asrsnap.private import hides_speech, is_private
from asrsnap.report import json, markdown, terminal


@click.command()
@click.argument("sides", nargs=-1, metavar="[OLD [NEW]]")
@format_option("terminal", "markdown", "html", "json")
@output_option
@click.option("--model", "models", multiple=True, help="Only these models.")
@slice_option
@click.option(
    "--preset",
    type=click.Choice(["default", "strict", "no-worse"]),
    help="Judge by this preset. no-worse suits a port: the words may differ, if they are no worse.",
)
@click.option("--exit-code", is_flag=True, help="Exit 1 if the gate would fail.")
@click.option("--all", "everything", is_flag=True, help="Terminal: list every clip and slice.")
@click.option("--counts-only", is_flag=True, help="Markdown: leave out all speech.")
@click.option(
    "--audio-mb",
    type=Amount(0, 500),
    default=20,
    envvar="ASRSNAP_AUDIO_MB",
    show_default=True,
    help="HTML: the audio budget.",
)
@click.option("--no-audio", is_flag=True, help="HTML: leave the audio out.")
def diff(
    sides: tuple[str, ...],
    form: str,
    output: Path | None,
    models: tuple[str, ...],
    slices: tuple[str, ...],
    preset: "Preset | None",
    exit_code: bool,
    everything: bool,
    counts_only: bool,
    audio_mb: float,
    no_audio: bool,
) -> None:
    """Compare snapshots, runs, revisions or models.

    \b
      asrsnap diff                       the snapshots with the run
      asrsnap diff main...               the merge base's snapshots with the working tree's
      asrsnap diff v1.0 v2.0             two revisions; needs no audio, model or run
      asrsnap diff run:small run:large   two models

    A side is `run`, `snapshots`, a git revision, another project's folder or a saved run (a run record, or CI's
    artifact as a folder or zip), and may end in :MODEL.
    """

    if len(sides) > 2:
        raise click.UsageError("give at most two sides; --model chooses models.")
    if counts_only and form != "markdown":
        raise click.UsageError("--counts-only goes with --format markdown.")
    project = here()
    counts_only |= is_private(project.root)  # Markdown is made to be posted
    form = "markdown" if hides_speech(project.root) else form
    comparison = compare(project, sides, models, slices, preset=preset)
    if form == "html":
        from asrsnap.report.html import page  # slow to import

        audio_bytes = 0 if no_audio else int(audio_mb * 2**20)
        text = page.render(comparison, page.gather_extras(project, comparison, audio_bytes=audio_bytes))
    elif form == "terminal":
        text = terminal.render_comparison(comparison, everything=everything)
        text = click.unstyle(text) if output else text
    elif form == "markdown":
        text = markdown.render(comparison, counts_only=counts_only)
    else:
        text = json.render(comparison)
    if form == "markdown" and counts_only and not output:
        publish(text.removesuffix("\n"))
    else:
        emit(text, output)
    if not comparison.judged:
        sys.exit(COULD_NOT_JUDGE)
    if exit_code and not comparison.passed:
        sys.exit(COULD_NOT_JUDGE if rests_on_damage(comparison) else GATE_FAILED)
