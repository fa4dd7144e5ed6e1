"""The command line. Each command is one module or folder here, with its options, its work and what it prints."""

import gc
import io
import os
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from asrsnap.commands.ci_log import say_error, withholding_speech
from asrsnap.commands.shared import COULD_NOT_JUDGE, PIPE_CLOSED, say
from asrsnap.errors import AsrsnapError
from asrsnap.signals import exit_status, stopping_like_ctrl_c
from asrsnap.wording import cause, quoted

# The module of each command, in the order of use. It is imported only when the command is asked for.
COMMANDS = {
    "init": "init.command",
    "add": "add.command",
    "run": "run.command",
    "diff": "diff",
    "errors": "errors",
    "review": "review",
    "accept": "accept",
    "history": "history",
    "score": "score",
    "augment": "augment",
    "synth": "synth",
    "slices": "slices",
    "rename": "rename",
    "remove": "rename",
    "bench": "bench",
    "stability": "stability",
    "pick": "pick",
    "merge": "merge",
    "settle": "settle",
    "prune": "prune",
    "merge-clips": "settle",
    "merge-corpus": "settle",
}


class _Commands(click.Group):
    """Lists the commands in the order given, and turns each kind of failure into a message and an exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"{__name__}.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for word in args:
            # Python reads a byte that is not UTF-8 as a lone surrogate. Only a file that exists may have such a name.
            if word != word.encode(errors="replace").decode() and not os.path.lexists(word):
                raise click.UsageError(f"{quoted(word)} is not valid Unicode. Set the terminal to UTF-8.")
        return super().parse_args(ctx, args)

    @withholding_speech()
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with stopping_like_ctrl_c():
                return super().invoke(ctx)
        except (KeyboardInterrupt, EOFError, click.Abort) as interruption:
            with suppress(OSError):  # after SIGHUP there is no terminal to write to
                say("Interrupted.")
            ctx.exit(exit_status(interruption))
        except AsrsnapError as error:
            say_error(error)
        except BrokenPipeError:
            # The reader has gone, as `head` does. Python would complain again when it flushes the stream at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(PIPE_CLOSED)
        except OSError as error:
            say_error(f"{error.filename or 'a file'}: {error.strerror or error}.")
        except (click.ClickException, click.exceptions.Exit):
            raise
        except Exception as error:  # Python's own status for it would be 1, which means drift
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{Path(frame.filename).name}, line {frame.lineno}"
            say_error(f"asrsnap did not foresee this: {cause(error)} ({place}).")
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


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")  # those of downloading and loading a model
    # A large suite is millions of small, long-lived objects, which the collector would walk again and again.
    gc.set_threshold(50_000, 20, 100)
    commands(prog_name="asrsnap")
