"""The error rate under `preset: no-worse`, for a port: the words may differ, so long as they are no worse."""

import math
from collections.abc import Iterator

from asrsnap.judge.results import Check, Finding, SetResult
from asrsnap.judge.rules.registry import Evidence
from asrsnap.judge.statistics import clips_to_narrow, more_clips
from asrsnap.wording import percent, points

_FEWEST_PASSAGES = 10  # fewer cannot show how much one differs from the next
_UNSEEN_ERRORS = 3  # a sample that shows no more errors may still hide this many, by the rule of three


def no_worse(evidence: Evidence, margin: float) -> Iterator[Finding]:
    """The interval of the change in error rate must lie under the margin.

    A slice of a set that is judged this way fails only if it is worse beyond doubt, and is never unproven.
    """
    measured = evidence.measured
    if not evidence.changes:
        return
    allowed = f"a rise that is surely under {100 * margin:g} points"
    is_worse = measured.interval is not None and measured.interval.low > margin
    if evidence.inside_no_worse:
        is_worse = is_worse and measured.p_value is not None and measured.p_value <= evidence.level
    if is_worse:
        title = "it is worse, beyond the margin"
        yield Finding(title, describe_rise(measured), allowed, clips=evidence.changed_ids)
    elif evidence.inside_no_worse:
        return
    elif _is_mostly_unreferenced(measured):
        title = "no-worse is unproven: most of what changed is in clips with no references"
        yield Finding(title, clips=evidence.changed_ids, rule=Check.UNPROVEN)
    elif measured.passages.total() < _FEWEST_PASSAGES or _highest_rise(measured) > margin:
        title = f"no-worse is unproven: {_what_would_decide(measured, margin)}"
        yield Finding(title, describe_rise(measured), allowed, clips=evidence.changed_ids, rule=Check.UNPROVEN)


def describe_rise(measured: SetResult) -> str:
    """Such as "from 4.0% to 5.2% (+1.2 points)". The set itself has the interval and the p-value."""
    return f"from {percent(measured.old.rate)} to {percent(measured.new.rate)} ({points(measured.rise or 0)} points)"


def _highest_rise(measured: SetResult) -> float:
    """The top of the interval. Changes that happen to cancel give one of no width, which proves nothing."""
    if not measured.interval or measured.rise is None:
        return math.inf
    return max(measured.interval.high, measured.rise + _UNSEEN_ERRORS / measured.old.tokens)


def _is_mostly_unreferenced(measured: SetResult) -> bool:
    """The interval knows nothing of a clip with no reference, so it cannot vouch for many changes there."""
    unreferenced = [clip for clip in measured.members if clip.is_paired and not clip.clip.text]
    return 2 * sum(clip.change.tokens for clip in unreferenced if clip.change) > measured.changed.count


def _what_would_decide(measured: SetResult, margin: float) -> str:
    if not measured.interval or measured.rise is None:
        return "one clip cannot decide it"
    rise, clips = measured.rise, measured.rated
    reach = measured.interval.high - rise if rise < margin else rise - measured.interval.low
    distance = abs(margin - rise)
    to_outweigh_the_unseen = clips * _UNSEEN_ERRORS / measured.old.tokens / distance if distance else math.inf
    needed = max(clips_to_narrow(clips, reach=reach, to=distance), to_outweigh_the_unseen, _FEWEST_PASSAGES)
    return f"{more_clips(needed, clips=clips)} would decide it"
