"""Splitting a run over the jobs of a CI matrix, and putting it together again."""

from collections.abc import Sequence
from dataclasses import replace
from zlib import crc32

from asrsnap.errors import AsrsnapError
from asrsnap.records.clip import Clip
from asrsnap.records.footprint import Footprint, joined
from asrsnap.records.run import Run
from asrsnap.wording import listing, printable

_SAME_IN_EVERY_SHARD = ("revision", "stamp", "corpus", "slices")


def shard_of(clips: Sequence[Clip], index: int, count: int) -> list[Clip]:
    """The clips of one shard, counting from 1.

    They go by a hash of the id, so that adding a clip moves no other to a job whose cache lacks it.
    """
    return [clip for clip in clips if crc32(clip.id.encode()) % count == index - 1]


def merge(shards: Sequence[Run]) -> Run:
    """The whole run that these shards of one model make up. A whole run may be given alone."""
    first = shards[0]
    if len(shards) == 1 and not first.shard:
        return first
    _check_each_once(shards)
    footprint = joined(run.footprint for run in shards)
    for run in shards:
        changes = first.provenance.changes_to(run.provenance)
        changes += [name for name in _SAME_IN_EVERY_SHARD if getattr(run, name) != getattr(first, name)]
        changes += _loaded_otherwise(run.footprint, footprint)
        if changes:
            raise AsrsnapError(f"{first.model}: the shards are not of one run. They differ in:\n{listing(changes)}")
    return replace(
        first,
        entries={clip: entry for run in shards for clip, entry in run.entries.items()},
        shard=None,
        stopped_early=any(run.stopped_early for run in shards),
        footprint=footprint,
    )


def _check_each_once(shards: Sequence[Run]) -> None:
    first = shards[0]
    count = first.shard[1] if first.shard else 0
    needed = [[index, count] for index in range(1, count + 1)]
    given = sorted(run.shard or [] for run in shards)
    if given == needed:
        return
    missing = ", ".join(str(shard[0]) for shard in needed if shard not in given)
    fault = f"shard {missing} of {count} is missing" if missing else "the runs overlap"
    found = ", ".join("/".join(map(str, shard)) or "a whole run" for shard in given)
    raise AsrsnapError(f"{first.model}: {fault} (found {found}). Give each shard once.")


def _loaded_otherwise(part: Footprint, whole: Footprint) -> list[str]:
    """The files of which one shard loaded another version than the rest."""
    return [printable(name) for name, digest in part.files.items() if whole.files[name] != digest]
