"""The model's confidence in the accepted transcripts moved far more than a nudge moves it."""

from collections.abc import Iterator
from statistics import fmean

from asrsnap.judge.findings import Finding, Rule
from asrsnap.judge.noise_floor import nudge_shift
from asrsnap.judge.set_rules.evidence import Evidence
from asrsnap.wording import plural

_FEWEST_CLIPS = 5
_FEWEST_CLIPS_IN_A_SLICE = 8
_ROOM_FOR_ONE_CLIP = 3  # times what a set is allowed
_LEAST_NUDGE_SHIFT = 0.01  # another dtype moves a model this much, however steady it is under nudges


def log_prob_shift(evidence: Evidence) -> Iterator[Finding]:
    most = evidence.rules.log_prob_shift
    shifts = {clip.id: clip.log_prob_shift for clip in evidence.paired if clip.log_prob_shift is not None}
    if most is None or not evidence.floor or not shifts:
        return
    lines = evidence.floor.clips
    usual_nudge = max(nudge_shift(list(lines.values())), _LEAST_NUDGE_SHIFT)

    def times_a_nudge(clips: list[str]) -> float:
        own_nudge = nudge_shift([lines[clip] for clip in clips])
        return fmean(shifts[clip] for clip in clips) / max(own_nudge, usual_nudge)

    fewest = _FEWEST_CLIPS if evidence.is_whole else _FEWEST_CLIPS_IN_A_SLICE
    overall = times_a_nudge(list(shifts))
    if len(shifts) >= fewest and overall > most:
        where = f"over {plural(len(shifts), 'clip')}"
        yield _finding(times=overall, where=where, most=most, clips=[*shifts, *evidence.changed_ids])
    elif evidence.is_whole:
        # A fault in one language, or only in long audio, is lost in the mean of a few clips.
        by_clip = {clip: times_a_nudge([clip]) for clip in shifts}
        far = [clip for clip, times in by_clip.items() if times > _ROOM_FOR_ONE_CLIP * most]
        if far:
            where = f"in the worst of {plural(len(far), 'clip')} past the allowance"
            yield _finding(times=max(by_clip.values()), where=where, most=_ROOM_FOR_ONE_CLIP * most, clips=far)


def _finding(*, times: float, where: str, most: float, clips: list[str]) -> Finding:
    return Finding(
        Rule.LOG_PROB_SHIFT,
        "this is not the model that you accepted",
        measured=f"log-probabilities moved {times:.1f} times as far as under a nudge, {where}",
        allowed=f"{most:g} times",
        clips=tuple(dict.fromkeys(clips)),
    )
