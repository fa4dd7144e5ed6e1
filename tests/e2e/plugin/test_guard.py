"""Plain `pytest` runs the whole gate, or is an error."""

import pytest

GATE = "tests/test_asrsnap.py"
SKIPPED_GATE = "import pytest\nfrom asrsnap.plugin import Gate\ngate = Gate()\npytestmark = pytest.mark.{}\n"


@pytest.fixture
def drifted(quick):
    """A red gate, beside a test of the user's that passes."""
    quick.from_files({"a": "yes", "slow": "go home"}).runs({"a": "yes", "slow": "go"})
    quick.write("unit/test_mine.py", "def test_mine():\n    assert 1\n")
    return quick


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.ini", "[pytest]\nnorecursedirs = tests"),
        ("pytest.ini", "[pytest]\naddopts = -k 'not slow'"),
        ("pytest.ini", "[pytest]\naddopts = -m 'not asrsnap'"),
        ("pytest.ini", "[pytest]\naddopts = --ignore tests"),
        ("pytest.ini", f"[pytest]\naddopts = --deselect {GATE}"),
        ("pytest.ini", "[pytest]\naddopts = --collect-only"),
        ("pytest.ini", "[pytest]\naddopts = unit"),
        ("pytest.ini", "[pytest]\npython_files = test_mine.py"),
        ("conftest.py", f"collect_ignore = [{GATE!r}]"),
        (GATE, SKIPPED_GATE.format("skip")),
        (GATE, SKIPPED_GATE.format("xfail")),
        (GATE, "# gate = Gate()"),
    ],
)
def test_a_configuration_that_passes_over_the_gate_is_an_error(drifted, name, text):
    drifted.write(name, text)
    assert "configuration passes over it" in drifted("pytest", 4)


def test_a_missing_gate_is_an_error(drifted):
    (drifted.root / GATE).unlink()
    assert f"{GATE} is missing" in drifted("pytest -q", 4)


def test_an_update_in_addopts_is_an_error(drifted):
    before = drifted.snapshots()
    drifted.write("pytest.ini", "[pytest]\naddopts = --snapshot-update")
    assert "could never fail" in drifted("pytest", 2)
    assert drifted.snapshots() == before


def test_the_gate_is_run_whatever_the_test_paths(drifted):
    drifted.write("pytest.ini", "[pytest]\ntestpaths = unit")
    assert "main / slow" in drifted("pytest", 1)


@pytest.mark.parametrize("words", ["unit", "-m 'not asrsnap'", "--ignore tests", "--co"])
def test_the_command_line_may_leave_it_out(drifted, words):
    drifted(f"pytest {words}")


def test_the_gate_may_live_in_another_file(quick):
    quick.from_files({"a": "yes"})
    (quick.root / GATE).rename(quick.root / "test_speech.py")
    quick("pytest")
