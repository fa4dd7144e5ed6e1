"""Running `asrsnap` and `pytest` inside the test's own process. Each gives its exit status and both streams."""

import io
import os
import sys
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from unittest import mock

import pytest
from click.testing import CliRunner

from asrsnap.commands import commands

# These cost most of a short session's time, and the gate uses none of them.
UNUSED_PLUGINS = ("faulthandler", "unraisableexception", "threadexception", "doctest", "unittest", "logging")


@contextmanager
def surroundings(folder, variables):
    """Work in this folder with these variables, and forget the modules that were imported from it."""
    known = set(sys.modules)
    with chdir(folder), mock.patch.dict(os.environ, variables, clear=True), mock.patch("sys.path", [*sys.path]):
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


PROGRAMS = {"asrsnap": run_asrsnap, "pytest": run_pytest}
