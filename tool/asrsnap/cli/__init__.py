"""The command line. Each command parses its options, calls one function and prints; it imports what it needs late."""

import gc
import io
import os
import sys
from contextlib import suppress
from typing import Any

import click

from asrsnap.cli import (
    accepting,
    corpus,
    measuring,
    mistakes,
    project,
    reports,
    running,
    scoring,
    stability,
    starting,
    upkeep,
)
from asrsnap.cli.shared import COULD_NOT_JUDGE, say
from asrsnap.errors import AsrsnapError
from asrsnap.signals import exit_status, stopping_like_ctrl_c


class _Commands(click.Group):
    """Lists the commands in the order given, and turns each kind of failure into a message and an exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with stopping_like_ctrl_c():
                return super().invoke(ctx)
        except (KeyboardInterrupt, EOFError, click.Abort) as interruption:
            with suppress(OSError):  # after SIGHUP there is no terminal to write to
                say("Interrupted.")
            ctx.exit(exit_status(interruption))
        except AsrsnapError as error:
            say(f"error: {error}")
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            say(f"error: {error.filename or 'a file'}: {error.strerror or error}.")
        raise SystemExit(COULD_NOT_JUDGE)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="asrsnap")
def commands() -> None:
    """Golden-file regression tests for speech recognition.

    \b
      dvc repro                  transcribe what changed
      pytest                     fail on meaningful drift
      pytest --snapshot-update   accept

    Exit status: 0 done, 1 a gate failed, 2 could not judge, 130 interrupted.
    """


_IN_ORDER_OF_USE = [
    starting.init,
    corpus.add,
    running.run,
    reports.diff,
    mistakes.errors,
    accepting.review,
    accepting.accept,
    reports.history,
    scoring.score,
    corpus.augment,
    corpus.synth,
    corpus.slices,
    upkeep.rename,
    upkeep.remove,
    measuring.bench,
    stability.stability,
    stability.pick,
    accepting.merge,
    project.settle,
    project.prune,
    project.merge_clips,
]
for _command in _IN_ORDER_OF_USE:
    commands.add_command(_command)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")  # those of downloading and loading a model
    # A large suite is millions of small, long-lived objects, which the collector would walk again and again.
    gc.set_threshold(50_000, 20, 100)
    commands(prog_name="asrsnap")
