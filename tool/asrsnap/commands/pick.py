"""`asrsnap pick`: tag a few clips that cover the suite as `smoke`."""

import heapq
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import click

from asrsnap.audio.samples import estimate_seconds
from asrsnap.commands.corpus_edits import rewrite_rows, seeded_order
from asrsnap.commands.shared import here
from asrsnap.corpus.manifest import items_of, row_id
from asrsnap.corpus.table import Cells
from asrsnap.judge.cautions import record_command
from asrsnap.judge.noise_floor import current_floor
from asrsnap.records.clip import SMOKE, Clip, is_silence
from asrsnap.snapshots.store import read_folder
from asrsnap.transactions import transaction
from asrsnap.wording import listing, plural, printable

_MOST_LISTED = 20
_PRIORITIES = _LANGUAGE, _EDGE, _SLICE = range(3)  # of the things to cover; an edge is such as the longest clip

_Need = tuple[int, str]  # a priority and a name


@click.command()
@click.argument("count", type=click.IntRange(1), metavar="N")
@click.option("--afresh", is_flag=True, help="Take the tag off every clip first, also those tagged by hand.")
def pick(count: int, afresh: bool) -> None:
    """Tag N clips that cover the languages and slices as `smoke`. It runs no model."""
    project = here()
    project.require_clips()
    kept = set() if afresh else {clip.id for clip in project.clips if SMOKE in clip.tags}
    clips = [replace(clip, tags=tuple(tag for tag in clip.tags if tag != SMOKE)) for clip in project.clips]
    seconds = {clip.id: estimate_seconds(project.corpus, clip) for clip in clips}
    added, uncovered = pick_clips(clips, count=count, kept=kept, seconds=seconds)
    chosen = {*kept, *added}
    with transaction(project.root) as files:
        rewrite_rows(project.root, files, lambda rows: [_tagged(row, chosen, afresh=afresh) for row in rows])

    share = sum(seconds[clip] for clip in chosen) / (sum(seconds.values()) or 1)
    click.echo(f"{len(chosen):,} of {plural(len(clips), 'clip')} are tagged {SMOKE}: {share:.0%} of the audio.")
    if kept:
        click.echo(f"{len(kept):,} had the tag already, and keep it. To choose them all anew, add --afresh.")
    for heading, names in (("Newly tagged", added), (f"Not covered by {plural(len(chosen), 'clip')}", uncovered)):
        if names:
            click.echo(f"{heading}:\n{listing([printable(name) for name in names], _MOST_LISTED)}")
    for model in project.settings.models:
        stored = read_folder(project.snapshots / model)
        if stored.provenance and stored.provenance.takes_audio and not current_floor(stored):
            click.echo(f"A few clips tell far more with a noise floor: {record_command(model)}")
    click.echo(f"Judge them with: asrsnap run --slice {SMOKE} && pytest --asrsnap-slice={SMOKE}")


def pick_clips(
    clips: Sequence[Clip], *, count: int, kept: Collection[str], seconds: Mapping[str, float]
) -> tuple[list[str], list[str]]:
    """The ids that bring the kept clips up to `count`, and the names of what is still not covered.

    Each clip meets the most needs that those before it left open. Among equals the order is a fixed shuffle, since
    a random slice catches as much as one of the clips that a model is least sure of.
    """
    needs = _needs(clips, seconds)
    met = {need for clip in kept for need in needs[clip]}

    def cost(clip: str) -> tuple[list[int], bytes, str]:
        gains = Counter(priority for priority, _ in needs[clip] - met)
        return [-gains[priority] for priority in _PRIORITIES], seeded_order(clip, seed=0), clip

    # A clip's cost only ever rises, so one whose cost has not risen since it was queued is the best.
    queue = sorted(map(cost, needs.keys() - kept))
    added: list[str] = []
    while queue and len(kept) + len(added) < count:
        queued = heapq.heappop(queue)
        clip = queued[-1]
        if cost(clip) == queued:
            met |= needs[clip]
            added.append(clip)
        else:
            heapq.heappush(queue, cost(clip))
    return added, [name for _, name in sorted(set().union(*needs.values()) - met)]


def _needs(clips: Sequence[Clip], seconds: Mapping[str, float]) -> dict[str, set[_Need]]:
    """The needs that each clip would meet."""
    sizes = Counter(name for clip in clips for name in clip.slices)
    needs: dict[str, set[_Need]] = {}
    for clip in clips:
        own = needs[clip.id] = set()
        for name in clip.slices:
            if name.startswith("language="):
                own.add((_LANGUAGE, name))
            elif sizes[name] > 1:  # a slice of one clip is that clip
                own.add((_SLICE, name))
        if is_silence(clip.text):
            own.add((_EDGE, "silence"))
        if clip.keywords:
            own.add((_EDGE, "keywords"))
    by_length = sorted(needs, key=lambda clip: (seconds[clip], clip))
    needs[by_length[0]].add((_EDGE, "the shortest clip"))
    needs[by_length[-1]].add((_EDGE, "the longest clip"))
    return needs


def _tagged(cells: Cells, chosen: Collection[str], *, afresh: bool) -> Cells:
    """A cell that needs no change stays as it was typed."""
    tags = items_of(cells.get("tags", ""))
    if row_id(cells) in chosen and SMOKE not in tags:
        return cells | {"tags": ";".join([*tags, SMOKE])}
    if row_id(cells) not in chosen and SMOKE in tags and afresh:
        return cells | {"tags": ";".join(tag for tag in tags if tag != SMOKE)}
    return cells
