"""What the commands have in common."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from asrsnap.project import Project

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

GATE_FAILED, COULD_NOT_JUDGE = 1, 2
EXISTING = click.Path(exists=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

slice_option = click.option(
    "--slice", "slices", multiple=True, metavar="COLUMN=VALUE", help="Only these clips. A bare word is a tag."
)
output_option = click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file."
)
tag_option = click.option("--tag", "tags", multiple=True, help="A tag for every new clip.")


def format_option(*formats: str) -> Decorator:
    def chosen(context: click.Context, _: click.Parameter, form: str | None) -> str:
        suffix = Path(context.params.get("output") or "").suffix.lower()
        implied = {".md": "markdown"}.get(suffix, suffix[1:])
        return form or (implied if implied in formats else formats[0])

    return click.option(
        "--format", "form", type=click.Choice(formats), callback=chosen,
        help=f"By default {formats[0]}, or what the suffix of --output says." if "html" in formats else None,
    )  # fmt: skip


def say(line: str) -> None:
    click.echo(line, err=True)


def emit(text: str, output: Path | None = None) -> None:
    if output:
        from asrsnap.files import write_text

        write_text(output, text)
        say(f"Wrote {output}")
    else:
        click.echo(text, nl=False)


def here() -> "Project":
    from asrsnap.project import find_project

    return find_project(Path.cwd())
