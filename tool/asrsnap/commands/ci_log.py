"""What a command prints in a private project's CI: only what is known to hold no speech.

A model, a library or an error may print anything, so everything else goes to a file that stays on the machine.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import click

from asrsnap.files import find_root, state_folder
from asrsnap.private import LEFT_OUT, hides_speech, message_of

_published: list[tuple[str, bool]] | None = None  # while output is withheld: each text, and whether it is an error


def publish(text: str, *, err: bool = False) -> None:
    """Print text that holds no speech, no clip's id and no label."""
    if _published is None:
        click.echo(text, err=err)
    else:
        _published.append((text, err))


def say_error(error: BaseException | str) -> None:
    click.echo(f"error: {error}", err=True)
    if _published is not None:
        publish(f"error: {message_of(error, find_root(Path.cwd()))}", err=True)


@contextmanager
def withholding_speech() -> Iterator[None]:
    global _published
    root = find_root(Path.cwd())
    if not root or not hides_speech(root):
        yield
        return
    path = state_folder(root) / "ci.log"
    published: list[tuple[str, bool]] = []
    _published = published
    try:
        with path.open("a", encoding="utf-8", errors="backslashreplace") as log, ExitStack() as undo:
            for descriptor in (1, 2):  # so that C libraries and other programs are covered too
                original = os.dup(descriptor)
                undo.callback(os.close, original)
                undo.callback(os.dup2, original, descriptor)
                os.dup2(log.fileno(), descriptor)
            for stream in (sys.stdout, sys.stderr):
                undo.callback(stream.flush)
            with redirect_stdout(log), redirect_stderr(log):
                yield
    finally:
        _published = None
        for text, err in published:
            click.echo(text, err=err)
        if not published:
            click.echo(LEFT_OUT, err=True)
