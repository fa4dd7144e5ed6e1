"""Running `asrsnap`, `pytest` and `dvc` inside the test's own process. Each gives its exit status and both streams."""

import io
import logging
import os
import subprocess
import sys
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from unittest import mock

import pytest
from click.testing import CliRunner

from asrsnap.commands import commands

# These cost most of a short session's time, and the gate uses none of them.
UNUSED_PLUGINS = ("faulthandler", "unraisableexception", "threadexception", "doctest", "unittest", "logging")
_run_process = subprocess.run


@contextmanager
def surroundings(folder, variables):
    """Work in this folder with these variables, and forget the modules that were imported from it."""
    known = set(sys.modules)
    with (
        chdir(folder),
        mock.patch.dict(os.environ, variables, clear=True),
        mock.patch("sys.path", [*sys.path]),
        mock.patch("subprocess.run", _run_any_process_but_dvc),
    ):
        try:
            yield
        finally:
            for name in sys.modules.keys() - known:
                if str(vars(sys.modules[name]).get("__file__")).startswith(str(folder)):
                    del sys.modules[name]


def run_asrsnap(words):
    result = CliRunner().invoke(commands, words, prog_name="asrsnap", catch_exceptions=False)
    return result.exit_code, result.stdout + result.stderr


def run_pytest(words):
    """A session with asrsnap's and syrupy's plugins and no others, so xdist's options are unknown."""
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    options = ["-p", "syrupy", "-p", "asrsnap.plugin", "--capture=sys", "--assert=plain"]
    options += [f"-pno:{name}" for name in UNUSED_PLUGINS]
    # The outer session's own conftest.py would otherwise be taken for the project's.
    outer = sys.modules.pop("conftest", None)
    output = io.StringIO()
    try:
        with redirect_stdout(output), redirect_stderr(output), mock.patch("sys.dont_write_bytecode", True):
            status = pytest.main([*options, *words])
    finally:
        if outer:
            sys.modules["conftest"] = outer
    return int(status), output.getvalue()


def run_dvc(words):
    """The stages of a pipeline are still processes, and what they print is not in the output."""
    status, output, errors = _dvc(words)
    return status, output + errors


def _dvc(words):
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(io.StringIO()) as errors:
        from dvc.cli import main

        # DVC's handlers keep the streams that there were when it was imported.
        for handler in logging.getLogger("dvc").handlers:
            handler.stream = errors if handler.level >= logging.WARNING else output
        return main(words), output.getvalue(), errors.getvalue()


def _run_any_process_but_dvc(words, **options):
    """Starting DVC takes a second, and asrsnap does it for each question that it has."""
    if list(words[:3]) != [sys.executable, "-m", "dvc"]:
        return _run_process(words, **options)
    with surroundings(options["cwd"], options["env"]):
        status, output, errors = _dvc(words[3:])
    return subprocess.CompletedProcess(words, status, output.encode(), errors.encode())


PROGRAMS = {"asrsnap": run_asrsnap, "pytest": run_pytest, "dvc": run_dvc}
