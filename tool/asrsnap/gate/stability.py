"""`asrsnap stability`: how much a model disagrees with itself, and with `--record`, storing that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from asrsnap.gate.flooring import measure_floor, write_floor
from asrsnap.gate.repeating import accept_flips, repeat
from asrsnap.judge.noise_floor import FloorSummary, summarize
from asrsnap.judge.repeats import Stability, unrepeated
from asrsnap.project import Project
from asrsnap.records.clip import select
from asrsnap.run.task import Method

DEFAULT_RUNS = 5


@dataclass(frozen=True)
class Steadiness:
    repeats: Stability  # with no seeds, if the run was not repeated
    floor: FloorSummary | None = None


def check_stability(project: Project, name: str, *, slices: Sequence[str], runs: int | None) -> Steadiness:
    clips = select(project.clips, slices)
    return Steadiness(repeat(project, name, clips=clips, count=runs or DEFAULT_RUNS).stability)


def record_stability(
    project: Project, name: str, *, slices: Sequence[str], runs: int | None, say: Callable[[str], None]
) -> Steadiness:
    """Store the noise floor, and accept the flips of a model that has them.

    Unless `runs` asks for repeats, they are made only if the floor's own run did not give the snapshots' words.
    """
    clips = select(project.clips, slices)
    measured = measure_floor(project, name, clips=clips, method=Method(say=say))
    write_floor(project, name, measured.floor)
    summary = summarize(measured.floor)
    doubtful = [clip for clip in clips if clip.id in measured.differing]
    if not runs and not (doubtful and repeat(project, name, clips=doubtful, count=2).stability.flips):
        return Steadiness(unrepeated(name, clips=len(clips)), summary)
    repeats = repeat(project, name, clips=clips, count=runs or DEFAULT_RUNS)
    if repeats.stability.flips:
        say("\n".join(accept_flips(project, repeats)))
    return Steadiness(repeats.stability, summary)
