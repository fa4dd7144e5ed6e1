"""errors"""

from pathlib import Path

import click

from asrsnap.cli.shared import emit, format_option, here, output_option, slice_option


@click.command()
@click.argument("models", nargs=-1)
@slice_option
@click.option("-n", "--top", "most", type=click.IntRange(1), default=10, show_default=True, help="Rows in each table.")
@format_option("terminal", "markdown", "json")
@output_option
def errors(models: tuple[str, ...], slices: tuple[str, ...], most: int, form: str, output: Path | None) -> None:
    """Show what each model gets wrong.

    It reads the run if that is fresh, and otherwise the snapshots. No audio or model is needed.
    """
    from asrsnap.gate.mistakes import project_mistakes
    from asrsnap.report.mistakes import as_json, as_markdown, as_terminal

    mistakes = project_mistakes(here(), models, slices)
    if form == "json":
        text = as_json(mistakes)
    elif form == "markdown":
        text = as_markdown(mistakes, most)
    else:
        text = as_terminal(mistakes, most)
    emit(click.unstyle(text) if output else text, output)
