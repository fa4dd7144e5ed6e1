"""The script for `git bisect run`, as docs/review.md gives it."""

import re
import sys
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/review.md").read_text("utf-8")
SCRIPT = re.search(r"```sh\n(#!/bin/sh\n.*?)```", PAGE, re.DOTALL)[1]
RIGHT, WRONG = "send fifty boxes", "send fifteen boxes"

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the script is for a POSIX shell")


def commit(project, subject, transcripts):
    project.say(transcripts)
    project.write("notes.txt", subject)
    project.commit(subject)


def test_it_finds_the_commit_that_drifted_and_skips_a_failed_run(quick_repo):
    project = quick_repo.from_files({"a": RIGHT})
    project.write("../judge.sh", SCRIPT)
    commit(project, "Start", {"a": RIGHT})
    project("git tag good")
    commit(project, "Break the run", {})
    commit(project, "Mend it", {"a": RIGHT})
    commit(project, "Drift", {"a": WRONG})
    project.accept().commit("Accept")
    project("git checkout -q trunk~3")
    project("sh ../judge.sh", status=125)
    project("git checkout -q trunk~1")
    project("sh ../judge.sh", status=1)
    project("git bisect start trunk good")
    project("git bisect run sh ../judge.sh good")
    assert project("git log -1 --format=%s refs/bisect/bad") == "Drift\n"
