"""How much a setup disagrees with itself: each repeat of a run, judged against the first."""

import math
from collections import Counter
from dataclasses import dataclass, replace

from asrsnap.judge.model import judge_model
from asrsnap.judge.results import WHOLE, ModelResult
from asrsnap.judge.sides import NewSide, take_snapshot
from asrsnap.judge.tolerances import Policy, Rules
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.snapshot import SnapshotSet

_HEADROOM = 1.5  # a few repeats have not seen the worst one


@dataclass(frozen=True, kw_only=True)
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


def judge_repeats(
    name: str, repeats: NewSide, *, seeds: list[int], style: NormalizerOptions, policy: Policy
) -> Stability:
    """`repeats` has one recognition of each clip for each seed."""
    snapshots = {
        clip.id: take_snapshot(clip, repeats.outputs[clip.id].transcripts[0], None, style) for clip in repeats.clips
    }
    first = SnapshotSet(snapshots, provenance=repeats.provenance)
    results = [judge_model(name, first, _one_run(repeats, run), style, policy) for run in range(1, len(seeds))]
    differing = [clip for result in results for clip in result.differing]
    changed = max((result.sets[WHOLE].changed.rate or 0.0 for result in results), default=0.0)
    swing = max((abs(result.sets[WHOLE].rise or 0.0) for result in results), default=0.0)
    flipping = sorted({clip.id for clip in differing if clip.change or clip.drifted})
    return Stability(
        model=name,
        clips=len(snapshots),
        seeds=seeds,
        flips={clip: _votes(repeats, clip) for clip in flipping},
        changed_tokens=changed,
        error_swing=swing,
        false_alarms=sum(map(_shows_drift, results)),
        failing_clips=sorted({clip.id for clip in differing if clip.drifted}),
        suggested=_suggested({"changed_tokens": changed, "error_rise": swing, "error_fall": swing}, policy.whole),
    )


def unrepeated(name: str, *, clips: int) -> Stability:
    """What is known of a model that was not run again."""
    return Stability(
        model=name,
        clips=clips,
        seeds=[],
        flips={},
        changed_tokens=0.0,
        error_swing=0.0,
        false_alarms=0,
        failing_clips=[],
        suggested={},
    )


def _one_run(repeats: NewSide, run: int) -> NewSide:
    outputs = {
        clip: replace(output, recognitions=(output.recognitions[run],)) for clip, output in repeats.outputs.items()
    }
    return replace(repeats, outputs=outputs)


def _votes(repeats: NewSide, clip: str) -> dict[str, int]:
    return dict(Counter(transcript.text for transcript in repeats.outputs[clip].transcripts).most_common())


def _shows_drift(result: ModelResult) -> bool:
    return any(not finding.limit for finding in result.findings)


def _suggested(measured: dict[str, float], rules: Rules) -> dict[str, float]:
    """For each setting that is under what was measured, a value with headroom, to a tenth of a point."""
    suggested = {}
    for setting, value in measured.items():
        wanted = min(1.0, math.ceil(1000 * _HEADROOM * value) / 1000)
        current = getattr(rules, setting)
        if current is not None and wanted > current:
            suggested[setting] = wanted
    return suggested
