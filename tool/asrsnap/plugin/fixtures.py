"""Fixtures for users' own tests. docs/reference.md describes them."""

from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING

import pytest

from asrsnap.plugin.guard import require_typed_update

if TYPE_CHECKING:
    from syrupy.assertion import SnapshotAssertion

    from asrsnap.plugin.recognizer import Recognizer
    from asrsnap.plugin.snapshot_fixtures import TranscriptSnapshot, WaveformSnapshot


@pytest.fixture(scope="session")
def asr_recognizer(pytestconfig: pytest.Config) -> Iterator["Recognizer"]:
    """`asr_recognizer(audio, model=...)` gives a transcript. Each model of params.yaml is loaded once."""
    from asrsnap.plugin.recognizer import Recognizer
    from asrsnap.project import find_project
    from asrsnap.signals import stopping_like_ctrl_c

    with stopping_like_ctrl_c(), closing(Recognizer(find_project(pytestconfig.rootpath))) as recognizer:
        yield recognizer


@pytest.fixture
def transcript_snapshot(snapshot: "SnapshotAssertion", request: pytest.FixtureRequest) -> "TranscriptSnapshot":
    """`transcript_snapshot(text, reference=..., language=...)` fails on drift, under the project's tolerances."""
    from asrsnap.plugin.snapshot_fixtures import TranscriptSnapshot

    _stop_unless_typed(request.config)
    return TranscriptSnapshot(snapshot, request.path.parent)


@pytest.fixture
def waveform_snapshot(snapshot: "SnapshotAssertion", pytestconfig: pytest.Config) -> "WaveformSnapshot":
    """`waveform_snapshot(samples, rate=16000)` fails where a signal parts from the accepted one."""
    from asrsnap.plugin.snapshot_fixtures import WaveformSnapshot

    _stop_unless_typed(pytestconfig)
    return WaveformSnapshot(snapshot)


def _stop_unless_typed(config: pytest.Config) -> None:
    try:
        require_typed_update(config)
    except pytest.UsageError as error:
        pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)
