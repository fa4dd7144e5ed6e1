"""Which snapshots a run may confirm, and so need not decode."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from asrsnap.records.provenance import Provenance
from asrsnap.records.snapshot import SnapshotSet
from asrsnap.records.transcript import Transcript

if TYPE_CHECKING:
    pass


def worth_confirming(stored: SnapshotSet, now: Provenance) -> Mapping[str, Transcript]:
    """The snapshots' transcripts, unless the way of decoding has changed, which is then the very thing under test."""
    if not stored.provenance or not stored.provenance.decodes_like(now):
        return {}
    return {clip: snapshot.transcript for clip, snapshot in stored.snapshots.items() if not snapshot.transcript.flags}
