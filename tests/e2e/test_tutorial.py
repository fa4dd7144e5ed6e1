"""The tutorial and the README: their commands work in order, and print what they show."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from projects import QuickProject

DOCS = Path(__file__).parents[2] / "docs"


def steps(page):
    """Each command of the page, with the lines that it shows below it."""
    blocks = re.findall(r"```console\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    for step in re.split(r"(?m)^\$ ", "".join(blocks))[1:]:
        command, *lines = step.splitlines()
        yield command, [line for line in lines if line != "..."]


def status_shown_by(lines):
    """pytest's last line tells drift from a run that could not be judged."""
    if any(re.match(r"\d+ error", line) for line in lines):
        return 2
    return 1 if any(re.match(r"\d+ failed", line) for line in lines) else 0


def is_shown(line, output):
    pattern = ".*".join(map(re.escape, line.split("...")))
    return any(re.fullmatch(pattern, printed) for printed in output.splitlines())


@pytest.mark.skipif(sys.platform == "win32", reason="the commands are for a POSIX shell")
def test_the_tutorial(tmp_path):
    shutil.copytree(DOCS / "tutorial", tmp_path / "asrsnap/docs/tutorial")
    project = QuickProject(tmp_path / "demo")
    project.root.mkdir()
    commands = list(steps(DOCS / "tutorial.md"))
    assert len(commands) > 15
    for command, lines in commands:
        words = command if command.startswith(("asrsnap ", "pytest ")) else ["sh", "-c", command]
        output = project(words, status=status_shown_by(lines))
        assert [line for line in lines if not is_shown(line, output)] == [], f"$ {command}\n{output}"
    assert project("git status --porcelain") == ""


def test_the_readme():
    _, (command, lines) = steps(DOCS.parent / "README.md")
    output = QuickProject(DOCS.parent)(command)
    assert [line for line in lines if not is_shown(line, output)] == []
