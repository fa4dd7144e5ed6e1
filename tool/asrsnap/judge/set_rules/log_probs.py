"""The model's confidence in the accepted transcripts moved far more than a nudge moves it."""

from collections.abc import Iterator
from statistics import fmean

from asrsnap.judge.findings import Finding, Rule
from asrsnap.judge.noise_floor import nudge_shift
from asrsnap.judge.set_rules.evidence import Evidence
from asrsnap.wording import plural

_FEWEST_CLIPS = 5
_FEWEST_CLIPS_IN_A_SLICE = 8
_LEAST_NUDGE_SHIFT = 0.01  # another dtype moves a model this much, however steady it is under nudges


def log_prob_shift(evidence: Evidence) -> Iterator[Finding]:
    times = evidence.rules.log_prob_shift
    shifts = {clip.id: clip.log_prob_shift for clip in evidence.paired if clip.log_prob_shift is not None}
    fewest = _FEWEST_CLIPS if evidence.is_whole else _FEWEST_CLIPS_IN_A_SLICE
    if times is None or not evidence.floor or len(shifts) < fewest:
        return
    overall = nudge_shift(list(evidence.floor.clips.values()))
    own = nudge_shift([evidence.floor.clips[clip] for clip in shifts])
    by_a_nudge = max(overall, own, _LEAST_NUDGE_SHIFT)
    shift = fmean(shifts.values())
    if shift > times * by_a_nudge:
        yield Finding(
            Rule.LOG_PROB_SHIFT,
            "this is not the model that you accepted",
            measured=f"log-probabilities moved {shift / by_a_nudge:.1f} times as far as under a nudge, "
            f"over {plural(len(shifts), 'clip')}",
            allowed=f"{times:g} times",
            clips=tuple(dict.fromkeys([*shifts, *evidence.changed_ids])),
        )
