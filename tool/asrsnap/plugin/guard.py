"""Making sure that plain `pytest` runs the gate, which a configuration could otherwise leave green for ever."""

from pathlib import Path

import pytest

from asrsnap.files import GATE_FILE

# pytest's names for the options that choose among tests, or that run none.
_CHOOSING_OPTIONS = (
    *("keyword", "markexpr", "deselect", "ignore", "ignore_glob", "override_ini", "asrsnap_clip", "asrsnap_set"),
    *("lf", "stepwise", "stepwise_skip", "stepwise_reset"),
    *("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test", "cacheshow"),
)
_ON_PURPOSE = 'To leave it out on purpose, say so on the command line: pytest -m "not asrsnap"'


def add_gate_to_test_paths(config: pytest.Config, root: Path) -> None:
    """Have plain `pytest` collect the gate where `testpaths` would miss it."""
    gate = root / GATE_FILE
    if config.args_source == pytest.Config.ArgsSource.ARGS or config.invocation_params.dir != root:
        return
    is_in_paths = any(gate.is_relative_to(root / path) for path in config.args)
    if gate.is_file() and not is_in_paths:
        config.args.append(GATE_FILE)


def expects_whole_gate(config: pytest.Config, root: Path) -> bool:
    """Whether this project has a gate, and nothing that the user typed leaves any of it out."""
    gate = root / GATE_FILE
    has_snapshots = (root / "params.yaml").is_file() and any(root.glob("snapshots/*/model.json"))
    if not gate.is_file() and not has_snapshots:
        return False
    # config.option also holds what `addopts` and PYTEST_ADDOPTS say, so the command line is parsed by itself.
    typed = config._parser.parse_known_args(list(config.invocation_params.args))
    if any(getattr(typed, option, None) for option in _CHOOSING_OPTIONS):
        return False
    here = config.invocation_params.dir
    wanted = gate if gate.is_file() else root
    return any(wanted.is_relative_to((here / path).resolve()) for path in typed.file_or_dir or ["."])


def passed_over(root: Path, example: str | None) -> str:
    """The complaint for a gate that did not run at all, or of which `example` is one test that did not."""
    if example is None and not (root / GATE_FILE).is_file():
        return f"The gate did not run, since {GATE_FILE} is missing. `asrsnap init` writes it again.\n{_ON_PURPOSE}"
    what = f"Part of the gate did not run, such as {example}" if example else "The gate did not run"
    return (
        f"{what}: pytest's configuration passes over it.\n"
        f"Look at addopts, norecursedirs, python_files, PYTEST_ADDOPTS, conftest.py and the gate's file.\n{_ON_PURPOSE}"
    )


def updates_by_configuration(config: pytest.Config) -> bool:
    """Whether `addopts` makes every session an update, in which the gate could never fail."""
    flag = "--snapshot-update"
    return flag in config.getini("addopts") and flag not in config.invocation_params.args
