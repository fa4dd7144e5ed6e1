"""Splitting a run over the jobs of a CI matrix, and putting it together again."""

from collections.abc import Sequence
from dataclasses import replace
from zlib import crc32

from asrsnap.errors import AsrsnapError
from asrsnap.records.clip import Clip
from asrsnap.records.run import Run
from asrsnap.wording import listing


def shard_of(clips: Sequence[Clip], index: int, count: int) -> list[Clip]:
    """By a hash of the id, so that adding a clip moves no other to a job whose cache lacks it."""
    return [clip for clip in clips if crc32(clip.id.encode()) % count == index - 1]


def merge(shards: Sequence[Run]) -> Run:
    first = shards[0]
    if len(shards) == 1 and not first.shard:
        return first
    count = first.shard[1] if first.shard else 0
    given = sorted(run.shard or [0, 0] for run in shards)
    if given != [[index, count] for index in range(1, count + 1)]:
        missing = [str(index) for index in range(1, count + 1) if [index, count] not in given]
        found = ", ".join(f"{index}/{of}" if of else "a whole run" for index, of in given)
        gap = f"shard {', '.join(missing)} of {count} is missing" if missing else "the runs overlap"
        raise AsrsnapError(f"{first.model}: {gap} (found {found}). Give each shard once.")
    for run in shards:
        changes = first.provenance.changes_to(run.provenance)
        changes += [
            key for key in ("revision", "stamp", "corpus", "slices") if getattr(run, key) != getattr(first, key)
        ]
        if changes:
            raise AsrsnapError(f"{first.model}: the shards are not of one run. They differ in:\n{listing(changes)}")
    return replace(first, shard=None, entries={clip: entry for run in shards for clip, entry in run.entries.items()})
