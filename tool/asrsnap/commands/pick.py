"""`asrsnap pick`: tag a few clips that cover the suite as `smoke`."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

import click

from asrsnap.audio.samples import estimate_seconds
from asrsnap.commands.corpus_edits import retag
from asrsnap.commands.shared import here
from asrsnap.judge.cautions import record_command
from asrsnap.judge.noise_floor import current_floor, nudge_shift
from asrsnap.project import Project
from asrsnap.records.clip import SMOKE, Clip, is_silence
from asrsnap.records.snapshot import ClipNoise, Snapshot, SnapshotSet
from asrsnap.snapshots.store import read_folder
from asrsnap.wording import listing, plural, printable

_LETTERS_PER_SECOND = 15  # of speech, where the audio is not at hand

_OVERHEAD_SECONDS = 2.0  # any clip costs something beyond its length

_MOST_LISTED = 20


@click.command()
@click.argument("count", type=click.IntRange(1), metavar="N")
@click.option("--afresh", is_flag=True, help="Take the tag off every clip first, also those tagged by hand.")
def pick(count: int, afresh: bool) -> None:
    """Tag the N clips that tell the most as `smoke`. It runs no model."""

    click.echo(pick_lines(tag_telling_clips(here(), count, afresh=afresh)))


@dataclass(frozen=True)
class Pick:
    kept: list[str]  # ids that were chosen already
    added: list[str]
    uncovered: list[str]  # the names of the needs that no chosen clip meets, the most needed first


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
    listening = {name: stored for name, stored in sets.items() if stored.provenance and stored.provenance.takes_audio}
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


class Priority(IntEnum):
    """The kinds of thing that a pick should cover, the most needed first."""

    LANGUAGE = 0
    EDGE = 1  # the longest clip, the shortest, silence and keywords
    SLICE = 2


class Need(NamedTuple):
    priority: Priority
    name: str


def pick_clips(
    clips: Sequence[Clip],
    *,
    count: int,
    kept: Collection[str],
    seconds: Mapping[str, float],
    sets: Sequence[SnapshotSet],
) -> Pick:
    """Bring the chosen clips up to `count`. `seconds` are the clips' lengths, and `sets` the models' snapshots."""
    needs = _needs(clips, seconds)
    met = {need for clip in kept for need in needs[clip]}
    open_needs = {clip: some - met for clip, some in needs.items() if clip not in kept}
    added = list(islice(_best_first(open_needs, _movements(clips, seconds, sets)), max(0, count - len(kept))))
    met |= {need for clip in added for need in needs[clip]}
    uncovered = sorted({need for some in needs.values() for need in some} - met)
    return Pick(kept=list(kept), added=added, uncovered=[need.name for need in uncovered])


def telling_order(clips: Sequence[Clip], *, seconds: Mapping[str, float], stored: SnapshotSet) -> list[Clip]:
    """Every clip: first one of each language, then those that move most for their length."""
    languages = {clip.id: {Need(Priority.LANGUAGE, clip.language)} for clip in clips}
    by_id = {clip.id: clip for clip in clips}
    return [by_id[clip] for clip in _best_first(languages, _movements(clips, seconds, [stored]))]


def _needs(clips: Sequence[Clip], seconds: Mapping[str, float]) -> dict[str, set[Need]]:
    """The needs that each clip would meet."""
    sizes = Counter(name for clip in clips for name in clip.slices)
    needs: dict[str, set[Need]] = {}
    for clip in clips:
        own = needs[clip.id] = set()
        for name in clip.slices:
            if name.startswith("language="):
                own.add(Need(Priority.LANGUAGE, name))
            elif sizes[name] > 1:  # a slice of one clip is that clip
                own.add(Need(Priority.SLICE, name))
        if is_silence(clip.text):
            own.add(Need(Priority.EDGE, "silence"))
        if clip.keywords:
            own.add(Need(Priority.EDGE, "keywords"))
    by_length = sorted(needs, key=lambda clip: (seconds[clip], clip))
    needs[by_length[0]].add(Need(Priority.EDGE, "the shortest clip"))
    needs[by_length[-1]].add(Need(Priority.EDGE, "the longest clip"))
    return needs


def _best_first(needs: Mapping[str, set[Need]], movements: Mapping[str, float]) -> Iterator[str]:
    """Clip ids. Each meets the most needs that those before it left open, and of such clips it moves the most."""
    met: set[Need] = set()

    def cost(clip: str) -> tuple[list[int], float, str]:
        gains = Counter(need.priority for need in needs[clip] - met)
        return [-gains[priority] for priority in Priority], -movements[clip], clip

    # A clip's cost only ever rises, so one whose cost has not risen since it was queued is the best.
    queue = sorted(map(cost, needs))
    while queue:
        queued = heapq.heappop(queue)
        clip = queued[-1]
        if cost(clip) == queued:
            met |= needs[clip]
            yield clip
        else:
            heapq.heappush(queue, cost(clip))


def _movements(clips: Sequence[Clip], seconds: Mapping[str, float], sets: Iterable[SnapshotSet]) -> dict[str, float]:
    """How much each clip moves for its length when a model does. Each model has an equal say."""
    movements = dict.fromkeys((clip.id for clip in clips), 0.0)
    for stored in sets:
        own = {clip: moved / (seconds[clip] + _OVERHEAD_SECONDS) for clip, moved in _moved(stored) if clip in movements}
        whole = sum(own.values())
        for clip, moved in own.items():
            movements[clip] += moved / whole if whole else 0.0
    return movements


def _moved(stored: SnapshotSet) -> list[tuple[str, float]]:
    """By the best evidence that the model has. Where it has log-probabilities, a clip without them tells little."""
    floor = current_floor(stored)
    lines = floor.clips if floor else {}
    if any(line.log_probs for line in lines.values()):
        usual = nudge_shift(list(lines.values()))
        return [(clip, _shifted(line, usual)) for clip, line in lines.items()]
    return [(clip, _unsure(snapshot, lines.get(clip))) for clip, snapshot in stored.snapshots.items()]


def _shifted(line: ClipNoise, usual: float) -> float:
    """A clip that moves more tells more, up to the usual shift. Past that, it widens its own allowance."""
    own = nudge_shift([line])
    tokens = len(line.log_probs or ())
    if own <= usual:
        return own * tokens
    discount_for_noise = usual / own
    return usual * discount_for_noise * tokens


def _unsure(snapshot: Snapshot, line: ClipNoise | None) -> float:
    """A model is unsure where it errs or flips. A clip that is all wrong has nothing left to lose."""
    flips = sum(nudged.changed for nudged in line.nudged.values()) if line else 0
    if not snapshot.counts or not snapshot.counts.tokens:
        return flips + 1
    share_right = max(0.0, 1 - snapshot.counts.errors / snapshot.counts.tokens)
    return (flips + snapshot.counts.errors + 1) * share_right


def pick_lines(picked: Picked) -> str:
    pick = picked.pick
    chosen = len(pick.kept) + len(pick.added)
    lines = [
        f"{chosen:,} of {plural(picked.clips, 'clip')} are tagged {SMOKE}: {picked.share_of_audio:.0%} of the audio."
    ]
    if pick.kept:
        lines.append(f"{len(pick.kept):,} had the tag already, and keep it. To choose them all anew, add --afresh.")
    if pick.added:
        lines += ["Newly tagged:", _listed(pick.added)]
    if pick.uncovered:
        lines += [f"Not covered by {plural(chosen, 'clip')}:", _listed(pick.uncovered)]
    for model in picked.without_floor:
        lines.append(f"A few clips tell far more with a noise floor: {record_command(model)}")
    lines.append(f"Judge them with: asrsnap run --slice {SMOKE} && pytest --asrsnap-slice={SMOKE}")
    return "\n".join(lines)


def _listed(names: list[str]) -> str:
    return listing([printable(name) for name in names], _MOST_LISTED)
