"""The pytest plugin. pytest loads it in every project, so this module imports none of the rest until it is used."""

import os
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from asrsnap.files import GATE_FILE
from asrsnap.plugin.fixtures import asr_recognizer, transcript_snapshot, waveform_snapshot

__all__ = ["Gate", "asr_recognizer", "transcript_snapshot", "waveform_snapshot"]

_configured: list[pytest.Config] = []


class Gate:
    """Assign one in a test module, and pytest collects a test there for each model and clip, and each slice."""

    def __init__(self) -> None:
        if "PYTEST_VERSION" in os.environ and not _configured:
            pytest.fail(
                "asrsnap's plugin is disabled, so the gate would pass unseen. Add `-p asrsnap -p syrupy`.", False
            )


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("asrsnap", "speech recognition snapshots").addoption
    add("--asrsnap-slice", action="append", default=[], metavar="COLUMN=VALUE", help="run only the gate, on this slice")
    add("--asrsnap-clip", action="append", default=[], metavar="MODEL/ID", help="run only this clip's test")
    add("--asrsnap-set", action="append", default=[], metavar="MODEL/SLICE", help="run only this slice's own test")
    add("--asrsnap-refresh", action="store_true", help="on update, rewrite passing clips and the model's record too")
    add("--asrsnap-also", action="store_true", help="on update, accept the new transcript beside the snapshot's")


def pytest_configure(config: pytest.Config) -> None:
    _configured.append(config)
    config.addinivalue_line("markers", "asrsnap: a test of the snapshot gate")
    config.addinivalue_line("markers", "asrsnap_bench: the speed gate, which runs only when -m names it")
    for option in ("asrsnap_refresh", "asrsnap_also"):
        if config.getoption(option) and not config.getoption("update_snapshots", False):
            raise pytest.UsageError(f"--{option.replace('_', '-')} goes with --snapshot-update")
    here = config.invocation_params.dir
    gate = here / GATE_FILE
    # `testpaths` or `python_files` that miss the gate would leave plain `pytest` green for ever.
    if config.args_source != pytest.Config.ArgsSource.ARGS and gate.is_file() and (here / "clips.csv").is_file():
        found = any(gate.is_relative_to(here / path) for path in config.args)
        if not found or not any(gate.match(pattern) for pattern in config.getini("python_files")):
            config.args.append(GATE_FILE)
    from asrsnap.plugin.outcomes import Outcomes

    config.pluginmanager.register(Outcomes(config), "asrsnap-outcomes")


def pytest_pycollect_makeitem(collector: pytest.Collector, name: str, obj: object) -> Any:
    if type(obj) is not Gate:
        return None
    from asrsnap.plugin.collection import collect_models

    return collect_models(collector, Path(collector.path).parent)


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> Generator[None]:
    yield
    if any(config.getoption(f"asrsnap_{option}") for option in ("slice", "clip", "set")):
        from asrsnap.plugin.collection import keep_chosen

        keep_chosen(config, items)
