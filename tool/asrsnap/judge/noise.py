"""The noise floor: each repeat of a run, judged against the first."""

import math
from collections import Counter
from dataclasses import dataclass, replace

from asrsnap.judge.comparison import WHOLE
from asrsnap.judge.models import Candidate, judge_model
from asrsnap.scoring.normalizer import Style
from asrsnap.settings.tolerance import Policy
from asrsnap.snapshots.sets import SnapshotSet
from asrsnap.snapshots.snapshot import take_snapshot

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


def measure_noise(name: str, candidate: Candidate, seeds: list[int], style: Style, policy: Policy) -> Stability:
    first = {
        clip.id: take_snapshot(clip, candidate.heard[clip.id].transcripts[0], None, style) for clip in candidate.clips
    }
    flipping, failing, changed, swing, alarms = set(), set(), 0.0, 0.0, 0
    for run in range(1, len(seeds)):
        heard = {
            clip: replace(all_runs, transcripts=all_runs.transcripts[run : run + 1])
            for clip, all_runs in candidate.heard.items()
        }
        result = judge_model(
            name, SnapshotSet(first, provenance=candidate.provenance), replace(candidate, heard=heard), style, policy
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
            clip: dict(Counter(one.text for one in candidate.heard[clip].transcripts).most_common())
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
