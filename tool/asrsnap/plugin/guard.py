"""Making sure that only the typed command line narrows the gate or writes snapshots.

A configuration that did either would leave the gate green for ever.
"""

import copy
import os
import shlex
from argparse import Namespace
from collections.abc import Iterable, Sequence
from fnmatch import fnmatch
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest
from _pytest.mark import deselect_by_keyword, deselect_by_mark

from asrsnap.files import GATE_FILE

# Each maps pytest's name for an option to what the user writes.
_WRITING = {
    "update_snapshots": "--snapshot-update",
    "update_new_snapshots_only": "--snapshot-update-new-only",
    "asrsnap_refresh": "--asrsnap-refresh",
    "asrsnap_also": "--asrsnap-also",
}
_NARROWING = {"asrsnap_slice": "--asrsnap-slice", "asrsnap_clip": "--asrsnap-clip", "asrsnap_set": "--asrsnap-set"}
_CHOOSING_TESTS = {"keyword": "-k", "markexpr": "-m", "deselect": "--deselect"}
_CHOOSING_FILES = {"file_or_dir": "a path", "ignore": "--ignore", "ignore_glob": "--ignore-glob"}
_CHOOSING_BY_HISTORY = {
    "lf": "--last-failed",
    "stepwise": "--stepwise",
    "stepwise_skip": "--stepwise-skip",
    "stepwise_reset": "--stepwise-reset",
}
_RUNNING_NONE = {
    "collectonly": "--collect-only",
    "setuponly": "--setup-only",
    "setupplan": "--setup-plan",
    "showfixtures": "--fixtures",
    "show_fixtures_per_test": "--fixtures-per-test",
    "cacheshow": "--cache-show",
}
_ON_PURPOSE = 'To leave it out on purpose, say so on the command line: pytest -m "not asrsnap"'


def add_gate_to_test_paths(config: pytest.Config, root: Path) -> None:
    """Have plain `pytest` collect the gate where `testpaths` would miss it."""
    gate = root / GATE_FILE
    if config.args_source == pytest.Config.ArgsSource.ARGS or config.invocation_params.dir != root:
        return
    is_in_paths = any(gate.is_relative_to(root / path) for path in config.args)
    if gate.is_file() and not is_in_paths:
        config.args.append(GATE_FILE)


def check_options(config: pytest.Config, root: Path) -> None:
    """Before anything is collected, refuse the options that were not typed and that bear on this project's gate."""
    gate, typed = _gate_of(root), _typed(config)
    if not gate:
        return
    if _reaches(config, config.option, gate):
        require_typed_options(config)
    elif _reaches(config, typed, gate) and "not asrsnap" not in typed.markexpr:
        culprit = _untyped(config, _CHOOSING_FILES | _RUNNING_NONE)
        raise pytest.UsageError(f"{culprit}, and it leaves asrsnap's gate out.\n{_ON_PURPOSE}")


def require_typed_options(config: pytest.Config) -> None:
    require_typed_update(config)
    culprit = _untyped(config, _NARROWING)
    if culprit:
        raise pytest.UsageError(f"{culprit}. Only the command line may narrow asrsnap's gate, so take it out.")


def require_typed_update(config: pytest.Config) -> None:
    culprit = _untyped(config, _WRITING)
    if culprit:
        raise pytest.UsageError(
            f"{culprit}, so asrsnap's gate could never fail. Only the command line may write snapshots, so take it out."
        )


def require_typed_selection(config: pytest.Config, items: Sequence[pytest.Item]) -> None:
    """`addopts = -m "not slow"` is fine, as long as it leaves out no test of the gate that the command line wants."""
    gate_tests = [item for item in items if hasattr(item, "asrsnap_tag")]
    culprit = _untyped(config, _CHOOSING_TESTS) if gate_tests else None
    if not culprit:
        return
    typed = _typed(config)
    left_out = _selected(gate_tests, typed) - _selected(gate_tests, config.option)
    if left_out:
        raise pytest.UsageError(
            f"{culprit}, and it leaves out part of asrsnap's gate, such as {min(left_out)}.\n{_ON_PURPOSE}"
        )


def expects_whole_gate(config: pytest.Config, root: Path) -> bool:
    """Whether this project has a gate, and nothing that the user typed leaves any of it out."""
    gate, typed = _gate_of(root), _typed(config)
    choosing = [*_CHOOSING_TESTS, *_CHOOSING_BY_HISTORY, "asrsnap_clip", "asrsnap_set"]
    if gate == root:
        choosing += ["ignore", "ignore_glob"]  # they may name the gate's file, which is not known
    if not gate or any(getattr(typed, option, None) for option in choosing):
        return False
    return _reaches(config, typed, gate)


def passed_over(root: Path, example: str | None) -> str:
    """The complaint for a gate that did not run at all, or of which `example` is one test that did not."""
    if example is None and not (root / GATE_FILE).is_file():
        return f"The gate did not run, since {GATE_FILE} is missing. `asrsnap init` writes it again.\n{_ON_PURPOSE}"
    what = f"Part of the gate did not run, such as {example}" if example else "The gate did not run"
    return (
        f"{what}: pytest's configuration passes over it.\n"
        f"Look at addopts, norecursedirs, python_files, PYTEST_ADDOPTS, conftest.py and the gate's file.\n{_ON_PURPOSE}"
    )


def _gate_of(root: Path) -> Path | None:
    """The gate's file; or the root, if there are snapshots and it is somewhere else or missing."""
    if (root / GATE_FILE).is_file():
        return root / GATE_FILE
    return root if (root / "params.yaml").is_file() and any(root.glob("snapshots/*/model.json")) else None


def _reaches(config: pytest.Config, options: Namespace, gate: Path) -> bool:
    """Whether these options run tests, and choose files among which the whole gate is."""
    if any(getattr(options, option, None) for option in _RUNNING_NONE):
        return False
    here = config.invocation_params.dir

    def holds_gate(paths: Iterable[str]) -> bool:
        return any(gate.is_relative_to((here / path).resolve()) for path in paths)

    patterns = [os.path.normpath(here / pattern) for pattern in options.ignore_glob or ()]
    matches = any(fnmatch(str(path), pattern) for pattern in patterns for path in (gate, gate.parent))
    return holds_gate(options.file_or_dir or ["."]) and not holds_gate(options.ignore or ()) and not matches


def _selected(items: Sequence[pytest.Item], options: Namespace) -> set[str]:
    """The ids of the tests that -k, -m and --deselect keep, by pytest's own functions and with nothing reported."""
    kept = [item for item in items if not item.nodeid.startswith(tuple(options.deselect or ()))]
    quiet: Any = copy.copy(items[0].config)
    quiet.option, quiet.hook = options, SimpleNamespace(pytest_deselected=lambda items: None)
    deselect_by_keyword(kept, quiet)
    deselect_by_mark(kept, quiet)
    return {item.nodeid for item in kept}


def _typed(config: pytest.Config) -> Namespace:
    """The command line by itself. `config.option` also holds what every other source says."""
    return _parsed(config, config.invocation_params.args)


def _parsed(config: pytest.Config, words: Iterable[str]) -> Namespace:
    return config._parser.parse_known_args(list(words))


def _untyped(config: pytest.Config, flags: dict[str, str]) -> str | None:
    """Those of these options that are not as they were typed, and where each comes from."""
    typed, phrases = _typed(config), []
    for option, flag in flags.items():
        value = getattr(config.option, option, None)
        if value and value != getattr(typed, option, None):
            phrases.append(f"{flag} comes from {_source_of(config, option)}")
    return " and ".join(phrases) or None


def _source_of(config: pytest.Config, option: str) -> str:
    if getattr(_parsed(config, shlex.split(os.environ.get("PYTEST_ADDOPTS", ""))), option, None):
        return "PYTEST_ADDOPTS"
    if not getattr(_parsed(config, config.getini("addopts")), option, None):
        return "a conftest.py or a plugin"
    if any(override.startswith("addopts=") for override in config.option.override_ini or ()):
        return "`-o addopts`"
    return f"`addopts` in {config.inipath}"
