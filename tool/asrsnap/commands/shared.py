"""What the commands have in common."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asrsnap.errors import AsrsnapError
from asrsnap.files import find_root, write_text
from asrsnap.private import exposure_warning

if TYPE_CHECKING:
    from asrsnap.project import Project

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

# Exit statuses.
GATE_FAILED = 1
COULD_NOT_JUDGE = 2
PIPE_CLOSED = 141  # as a shell reports SIGPIPE

_STDOUT, _STDERR = 1, 2
_REPORT_SUFFIXES = (".md", ".html", ".json", ".txt")

EXISTING = click.Path(exists=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

slice_option = click.option(
    "--slice", "slices", multiple=True, metavar="COLUMN=VALUE", help="Only these clips. A bare word is a tag."
)
output_option = click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file."
)
tag_option = click.option("--tag", "tags", multiple=True, help="A tag for every new clip.")
seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, show_default=True, help="Another seed gives another random choice."
)


class NumberRange(click.FloatRange):
    """A number within a range. click's own lets NaN through, since that is below and above nothing."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


def format_option(*formats: str) -> Decorator:
    """--format. By default it is the one that the suffix of --output names, or else the first."""

    def chosen(context: click.Context, _: click.Parameter, form: str | None) -> str:
        if form:
            return form
        suffix = Path(context.params.get("output") or "").suffix.lower().removeprefix(".")
        implied = "markdown" if suffix == "md" else suffix
        return implied if implied in formats else formats[0]

    explanation = f"By default {formats[0]}, or what the suffix of --output says." if "html" in formats else None
    return click.option("--format", "form", type=click.Choice(formats), callback=chosen, help=explanation)


def say(line: str) -> None:
    """Print to standard error, which leaves standard output to the command's result."""
    click.echo(line, err=True)


def emit(text: str, output: Path | None = None, *, made_from: Iterable[Path] = ()) -> None:
    """Write a report to a file, or else to standard output. It never takes the place of a file that is read."""
    if not output or _leads_to(output, _STDOUT):
        click.echo(text, nl=False)
    elif _leads_to(output, _STDERR):
        click.echo(text, nl=False, err=True)
    else:
        target = output.resolve()
        inputs = chain(made_from, _own_files(target))
        if target.is_file() and any(target.is_relative_to(path.resolve()) for path in inputs):
            raise AsrsnapError(f"--output {output} would replace a file that asrsnap may read. Choose another name.")
        write_text(output, text)
        say(f"Wrote {output}")
        warn_of_exposure(output)


def _leads_to(path: Path, descriptor: int) -> bool:
    """Whether the path is this stream, as /dev/stdout is. Replacing it would lose the log behind it."""
    return path.exists() and os.path.samestat(path.stat(), os.fstat(descriptor))


def _own_files(target: Path) -> Iterator[Path]:
    """The files and folders of the project that holds this file, and of the one that the command was started in."""
    from asrsnap.project import Project

    for root in filter(None, {find_root(target.parent), find_root(Path.cwd())}):
        project = Project(root)
        yield from project.own_files()
        if (root / "params.yaml").exists():
            yield from _model_files(project, target)


def _model_files(project: "Project", target: Path) -> Iterator[Path]:
    """A report needs no model, so one's files may be missing here. Then any file but a report may be that model's."""
    from asrsnap.engines.registry import make_engine

    for name, model in project.settings.models.items():
        try:
            yield from make_engine(name, model, project.root).project_files()
        except AsrsnapError:
            if target.suffix.lower() not in _REPORT_SUFFIXES:
                yield project.root


def warn_of_exposure(*paths: Path | None) -> None:
    """In a private project, name those of these files of speech that git would take."""
    root = find_root(Path.cwd())
    for line in exposure_warning(root, [path.absolute() for path in paths if path]) if root else ():
        say(line)


def here() -> "Project":
    """The project that the command was started in."""
    from asrsnap.project import find_project

    return find_project(Path.cwd())


def listening_models(project: "Project", models: tuple[str, ...]) -> list[str]:
    """The models named; or all that are given audio, unless there are none."""
    from asrsnap.engines.registry import make_engine

    project.require_clips()
    names = project.model_names(models)
    listening = [name for name in names if make_engine(name, project.settings.models[name], project.root).takes_audio]
    return names if models or not listening else listening
