import gc
import os
import shutil
from pathlib import Path
from unittest import mock

# Before numpy and torch read it. The tests already run side by side, and a thread that waits for work burns a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from hypothesis import settings

from projects import NOT_INHERITED, Project, QuickProject, call, without

gc.set_threshold(50_000, 20, 100)  # as the command line does

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

collect_ignore = ["released"]  # projects of users, which tests/e2e/test_released.py runs

CORPUS = Path(__file__).parents[1] / "corpus"
MAY_DOWNLOAD_QWEN = bool(os.environ.get("ASRSNAP_TEST_QWEN"))


def pytest_itemcollected(item):
    if {"quick", "project"} & set(getattr(item, "fixturenames", ())):
        item.add_marker("in_a_project")


def pytest_runtest_setup(item):
    if item.get_closest_marker("qwen_weights") and not MAY_DOWNLOAD_QWEN:
        pytest.skip("set ASRSNAP_TEST_QWEN=1 to download Qwen3-ASR-0.6B")


@pytest.fixture(scope="session", autouse=True)
def _no_waiting_for_the_disk():
    """No test cuts the power."""
    with mock.patch("os.fsync", lambda descriptor: None):
        yield


@pytest.fixture(scope="module", autouse=True)
def _nothing_inherited():
    """For one module at a time, because this repository's own gate runs in the same session and does read them."""
    with mock.patch.dict(os.environ, without(NOT_INHERITED, os.environ), clear=True):
        yield


@pytest.fixture(scope="session")
def initialized(tmp_path_factory):
    root = tmp_path_factory.mktemp("initialized")
    call(root, "git init -q -b trunk")
    call(root, "asrsnap init")
    call(root, "dvc config core.check_update false")
    return root


@pytest.fixture
def project(initialized, tmp_path):
    """A user's repository, just after `asrsnap init`."""
    return Project(shutil.copytree(initialized, tmp_path / "project"))


@pytest.fixture
def quick(tmp_path):
    """A project with no git and no DVC, whose commands start no process."""
    project = QuickProject(tmp_path / "project")
    project.write("clips.csv", "id,audio,text,language,tags,keywords\n")
    project.write("tests/test_asrsnap.py", "from asrsnap.plugin import Gate\n\ngate = Gate()\n")
    project.params({"main": {"engine": "file", "source": "main.jsonl"}})
    (project.root / "corpus").mkdir()
    return project


@pytest.fixture
def quick_repo(quick):
    """The same in a git repository, whose branch is `trunk`. Only git is a process of its own."""
    quick("git init -q -b trunk")
    return quick


@pytest.fixture(scope="session")
def speech():
    """The path of one of this repository's own clips."""
    assert (CORPUS / "synthetic").is_dir(), "run `dvc pull` first"
    return lambda clip: CORPUS / "synthetic" / f"{clip}.flac"
