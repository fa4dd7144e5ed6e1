"""The noise floor: each repeat of a run, judged against the first."""

import math
from collections import Counter
from dataclasses import dataclass, replace

from asrsnap.judge.comparison import WHOLE
from asrsnap.judge.models import judge_model
from asrsnap.judge.new_side import NewSide
from asrsnap.judge.snapshotting import take_snapshot
from asrsnap.records.snapshot import SnapshotSet
from asrsnap.records.style import Style
from asrsnap.records.tolerance import Policy

_HEADROOM = 1.5  # a few repeats have not seen the worst one


@dataclass(frozen=True)
class Stability:
    model: str
    clips: int
    seeds: list[int]
    flips: dict[str, dict[str, int]]  # for each clip whose words vary, how often it gave each transcript
    changed_tokens: float  # the most between the first run and another
    error_swing: float
    false_alarms: int  # repeats that the gate would have failed
    failing_clips: list[str]
    suggested: dict[str, float]  # tolerances that are too tight as they stand


def measure_noise(name: str, new_side: NewSide, seeds: list[int], style: Style, policy: Policy) -> Stability:
    first = {
        clip.id: take_snapshot(clip, new_side.outputs[clip.id].transcripts[0], None, style) for clip in new_side.clips
    }
    flipping, failing, changed, swing, alarms = set(), set(), 0.0, 0.0, 0
    for run in range(1, len(seeds)):
        heard = {
            clip: replace(all_runs, recognitions=all_runs.recognitions[run : run + 1])
            for clip, all_runs in new_side.outputs.items()
        }
        result = judge_model(
            name, SnapshotSet(first, provenance=new_side.provenance), replace(new_side, outputs=heard), style, policy
        )
        flipping |= {clip.id for clip in result.notable if clip.change or clip.drifted}
        failing |= {clip.id for clip in result.notable if clip.drifted}
        changed, swing = (
            max(changed, result.sets[WHOLE].changed.rate or 0),
            max(swing, abs(result.sets[WHOLE].rise or 0)),
        )
        by_set = any(not finding.limit for one in result.sets.values() for finding in one.findings)
        alarms += by_set or any(clip.drifted for clip in result.notable)
    floors = {"changed_tokens": changed, "error_rise": swing, "error_fall": swing}
    wanted = {rule: min(1.0, math.ceil(1000 * _HEADROOM * floor) / 1000) for rule, floor in floors.items()}
    return Stability(
        name,
        len(first),
        seeds,
        {
            clip: dict(Counter(one.text for one in new_side.outputs[clip].transcripts).most_common())
            for clip in sorted(flipping)
        },
        changed,
        swing,
        alarms,
        sorted(failing),
        {
            rule: value
            for rule, value in wanted.items()
            if (now := getattr(policy.whole, rule)) is not None and value > now
        },
    )
