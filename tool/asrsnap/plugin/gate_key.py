"""What names one of the gate's tests, in any of xdist's processes."""

from typing import NamedTuple


class GateKey(NamedTuple):
    model: str
    is_set: bool  # the test of a slice or of all clips, and not of one clip
    name: str  # of the clip or the set
