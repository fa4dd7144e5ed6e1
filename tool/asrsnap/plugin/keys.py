"""How a test of the gate is named between hooks, and between xdist's processes."""

from typing import NamedTuple


class GateKey(NamedTuple):
    """Which of a project's tests this is."""

    model: str
    is_set: bool  # the test of a slice or of all clips, and not of one clip
    name: str  # of the clip or the set
