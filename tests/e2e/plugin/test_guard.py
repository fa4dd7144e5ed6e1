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
        ("pytest.ini", "[pytest]\npython_files = test_mine.py"),
        ("conftest.py", f"collect_ignore = [{GATE!r}]"),
        (GATE, SKIPPED_GATE.format("skip")),
        (GATE, SKIPPED_GATE.format("xfail")),
        (GATE, "# gate = Gate()"),
    ],
)
def test_a_configuration_that_passes_over_the_gate_is_an_error(drifted, name, text):
    drifted.write(name, text)
    assert "configuration passes over it" in drifted("pytest", status=4)


def test_a_missing_gate_is_an_error(drifted):
    (drifted.root / GATE).unlink()
    assert f"{GATE} is missing" in drifted("pytest -q", status=4)


UNTYPED = [
    "--snapshot-update",
    "--snapshot-update-new-only",
    "--asrsnap-refresh",
    "--asrsnap-also",
    "--asrsnap-slice=language=en",
    "--asrsnap-clip=main/a",
    "--asrsnap-set=main/language=en",
    "-k 'not slow'",
    "--ignore tests",
    "--ignore-glob '*asrsnap.py'",
    f"--deselect {GATE}::main::slow",
    f"{GATE}::main::a",
    "--collect-only",
    "unit",
]


@pytest.mark.parametrize("typed", ["", "-m asrsnap", "-o cache_dir=elsewhere"])
@pytest.mark.parametrize("words", UNTYPED)
def test_addopts_neither_writes_nor_narrows_whatever_else_is_typed(drifted, words, typed):
    before = drifted.snapshots()
    drifted.write("pytest.ini", f"[pytest]\naddopts = {words}")
    assert f"comes from `addopts` in {drifted.root / 'pytest.ini'}" in drifted(f"pytest {typed}", status=4)
    assert drifted.snapshots() == before


def test_the_environment_is_named_as_a_source(drifted):
    assert "-m comes from PYTEST_ADDOPTS" in drifted("pytest", status=4, PYTEST_ADDOPTS="-m 'not asrsnap'")


def test_an_override_of_addopts_is_named_as_a_source(drifted):
    assert "comes from `-o addopts`" in drifted("pytest -o addopts=--snapshot-update", status=4)


@pytest.mark.parametrize("hook", ["pytest_configure(config)", "pytest_collection_modifyitems(config)"])
def test_a_conftest_cannot_turn_on_an_update(drifted, hook):
    before = drifted.snapshots()
    drifted.write("conftest.py", f"def {hook}:\n    config.option.update_snapshots = True\n")
    assert "comes from a conftest.py" in drifted("pytest", status=4)
    assert drifted.snapshots() == before


def test_a_fixtures_snapshot_is_not_written_by_addopts(drifted):
    drifted.write("unit/test_text.py", "def test_text(transcript_snapshot):\n    transcript_snapshot('yes')\n")
    assert "comes from PYTEST_ADDOPTS" in drifted("pytest unit", status=4, PYTEST_ADDOPTS="--snapshot-update")
    assert not (drifted.root / "unit/__snapshots__").exists()


def test_addopts_may_choose_among_the_other_tests(drifted):
    drifted.write("pytest.ini", "[pytest]\naddopts = -m 'not gpu' --ignore unit")
    drifted("pytest", status=1)
    drifted("pytest -k 'not slow and not clips and not language'")


def test_the_gate_is_run_whatever_the_test_paths(drifted):
    drifted.write("pytest.ini", "[pytest]\ntestpaths = unit")
    assert "main / slow" in drifted("pytest", status=1)


@pytest.mark.parametrize("words", ["unit", "-m 'not asrsnap'", "--ignore tests", "--co"])
def test_the_command_line_may_leave_it_out(drifted, words):
    drifted(f"pytest {words}")


def test_the_gate_may_live_in_another_file(quick):
    quick.from_files({"a": "yes"})
    (quick.root / GATE).rename(quick.root / "test_speech.py")
    quick("pytest")
