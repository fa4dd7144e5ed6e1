"""The pytest plugin. pytest loads it in every project, so it imports the rest of asrsnap only once a gate is found."""

import gc
import os
import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from asrsnap.files import JOURNAL_FOLDER, find_root
from asrsnap.plugin.fixtures import asr_recognizer, transcript_snapshot, waveform_snapshot
from asrsnap.plugin.guard import add_gate_to_test_paths, check_options, require_typed_selection
from asrsnap.plugin.outcomes import Outcomes

__all__ = ["Gate", "asr_recognizer", "transcript_snapshot", "waveform_snapshot"]

_sessions: list[pytest.Config] = []  # those under way that have this plugin


class Gate:
    """Assign one in a test module, and pytest collects a test there for each model and clip, and each slice."""

    def __init__(self) -> None:
        is_under_pytest = "PYTEST_VERSION" in os.environ
        if is_under_pytest and not _sessions:
            message = "asrsnap's plugin is disabled, so the gate would pass unseen. Add `-p asrsnap -p syrupy`."
            pytest.fail(message, pytrace=False)


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("asrsnap", "speech recognition snapshots").addoption
    add("--asrsnap-slice", action="append", default=[], metavar="COLUMN=VALUE", help="run only the gate, on this slice")
    add("--asrsnap-clip", action="append", default=[], metavar="MODEL/ID", help="run only this clip's test")
    add("--asrsnap-set", action="append", default=[], metavar="MODEL/SLICE", help="run only this slice's own test")
    add("--asrsnap-refresh", action="store_true", help="on update, rewrite passing clips and the model's record too")
    add("--asrsnap-also", action="store_true", help="on update, accept the new transcript beside the snapshot's")


def pytest_configure(config: pytest.Config) -> None:
    _sessions.append(config)
    config.add_cleanup(lambda: _sessions.remove(config))
    config.addinivalue_line("markers", "asrsnap: a test of the snapshot gate")
    config.addinivalue_line("markers", "asrsnap_bench: the speed gate, which runs only when -m names it")
    root = find_root(config.invocation_params.dir)
    if root and not config.option.help:
        check_options(config, root)
        add_gate_to_test_paths(config, root)
    for flag in ("--asrsnap-refresh", "--asrsnap-also"):
        if config.getoption(flag) and not config.getoption("update_snapshots", False):
            raise pytest.UsageError(f"{flag} goes with --snapshot-update")
    if root and (root / JOURNAL_FOLDER).exists():
        from asrsnap.transactions import recover

        recover(root)  # now, before xdist's workers start to read
    config.pluginmanager.register(Outcomes(config, root), "asrsnap-outcomes")


def pytest_pycollect_makeitem(collector: pytest.Collector, name: str, obj: object) -> Any:
    if type(obj) is not Gate:
        return None
    with _no_garbage_collection(collector.config):
        from asrsnap.plugin.items import collect_models

        return collect_models(collector, Path(collector.path).parent)


@contextmanager
def _no_garbage_collection(config: pytest.Config) -> Iterator[None]:
    """Importing and judging make many objects that all live on, and the collector would walk them again and again.

    If the process ends with this session, they are kept from it for good.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if list(config.invocation_params.args) == sys.argv[1:]:
            gc.freeze()
        if was_enabled:
            gc.enable()


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> Generator[None]:
    require_typed_selection(config, items)
    yield
    if config.option.asrsnap_slice or config.option.asrsnap_clip or config.option.asrsnap_set:
        from asrsnap.plugin.items import keep_chosen

        keep_chosen(config, items)
