"""`asrsnap pick`: tag the clips that tell the most as `smoke`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from asrsnap.corpus.audio import estimate_seconds
from asrsnap.curation.rows import retag
from asrsnap.judge.noise_floor import current_floor
from asrsnap.judge.picking import Pick, pick_clips
from asrsnap.project import Project
from asrsnap.records.clip import SMOKE, Clip
from asrsnap.snapshots.sets import read_folder

_LETTERS_PER_SECOND = 15  # of speech, where the audio is not at hand


@dataclass(frozen=True)
class Picked:
    pick: Pick
    clips: int  # in all
    share_of_audio: float
    without_floor: list[str]  # models


def tag_telling_clips(project: Project, count: int, *, afresh: bool) -> Picked:
    """Clips that have the tag already keep it and count towards the number, unless `afresh`."""
    project.require_clips()
    sets = {name: read_folder(project.snapshots / name) for name in project.settings.models}
    tagged = [clip.id for clip in project.clips if SMOKE in clip.tags]
    clips = [replace(clip, tags=tuple(tag for tag in clip.tags if tag != SMOKE)) for clip in project.clips]
    seconds = lengths(project, clips)
    pick = pick_clips(clips, count=count, kept=[] if afresh else tagged, seconds=seconds, sets=list(sets.values()))
    retag(project.root, SMOKE, add=pick.added, remove=tagged if afresh else ())
    listening = {name: stored for name, stored in sets.items() if stored.provenance and stored.provenance.listens}
    return Picked(
        pick=pick,
        clips=len(clips),
        share_of_audio=sum(seconds[clip] for clip in [*pick.kept, *pick.added]) / (sum(seconds.values()) or 1),
        without_floor=[name for name, stored in listening.items() if not current_floor(stored)],
    )


def lengths(project: Project, clips: Sequence[Clip]) -> dict[str, float]:
    """Each clip's length in seconds: from its file's header, or else guessed from its reference."""
    return {clip.id: _length(project, clip) for clip in clips}


def _length(project: Project, clip: Clip) -> float:
    if clip.end is not None or (project.corpus / clip.audio).is_file():
        return estimate_seconds(project.corpus, clip)
    return len(clip.text) / _LETTERS_PER_SECOND
