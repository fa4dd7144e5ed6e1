"""What the two snapshot fixtures share: a syrupy snapshot that matches within a tolerance.

Their files are syrupy's own, in its usual __snapshots__/ folders.
"""

from collections.abc import Callable
from typing import Any

import pytest
from syrupy.assertion import SnapshotAssertion
from syrupy.extensions.single_file import SingleFileSnapshotExtension

Objection = Callable[[bytes], str | None]  # given the stored file, why the new value does not match it


class _Content(bytes):
    """The new bytes of a snapshot. They carry the way to judge the old, since syrupy passes nothing else along."""

    objection: Objection


class TolerantExtension(SingleFileSnapshotExtension):
    """A subclass sets `file_extension`. An update leaves alone a file that matches."""

    def serialize(self, data: Any, **_: Any) -> Any:
        return data

    def matches(self, *, serialized_data: Any, snapshot_data: Any) -> bool:
        return serialized_data.objection(snapshot_data) is None


def check_snapshot(assertion: SnapshotAssertion, *, name: str | None, new: bytes, objection: Objection) -> None:
    """Fail the test, with the objection, unless the stored file matches or this session is an update."""
    __tracebackhide__ = True
    content = _Content(new)
    content.objection = objection
    if assertion(name=name) == content:
        return
    execution = assertion.executions[assertion.num_executions - 1]
    if execution.exception:
        pytest.fail(str(execution.exception), pytrace=False)
    stored = execution.recalled_data
    why = objection(stored) if isinstance(stored, bytes) else "There is no snapshot yet."
    pytest.fail(f"{why}\nAccept everything with: pytest --snapshot-update", pytrace=False)
