"""The figures that only a live model has: how soon its text is final, and how many streams it keeps up with."""

from collections.abc import Mapping, Sequence
from statistics import median

import numpy as np

from asrsnap.engines.protocol import Failure, Outcome

_SLACK_SECONDS = 0.5  # by which a stream among others may finish later than one alone, and still keep up
_PERCENTILE = 90


def live_figures(
    alone: Sequence[Outcome], at_once: Mapping[int, Sequence[Outcome]], *, real_time_factor: float
) -> dict[str, float]:
    """Empty for a model that is not live. `at_once` has a server's outcomes by the number of open connections.

    A model on this machine is fed as fast as it listens, so its streams are those that it could serve in turns.
    """
    waits = _final_text_seconds(alone)
    if not waits:
        return {}
    streams = _most_keeping_up(at_once, _slow_end(waits) + _SLACK_SECONDS) if at_once else 1 / real_time_factor
    return {"final_text": median(waits), "streams": streams}


def _most_keeping_up(at_once: Mapping[int, Sequence[Outcome]], allowed_seconds: float) -> int:
    most = 1
    for level, outcomes in sorted(at_once.items()):
        has_failed = any(isinstance(outcome, Failure) for outcome in outcomes)
        if has_failed or _slow_end(_final_text_seconds(outcomes)) > allowed_seconds:
            break
        most = level
    return most


def _final_text_seconds(outcomes: Sequence[Outcome]) -> list[float]:
    waits = [outcome.telemetry.final_text_seconds for outcome in outcomes if not isinstance(outcome, Failure)]
    return [seconds for seconds in waits if seconds is not None]


def _slow_end(waits: list[float]) -> float:
    return float(np.percentile(waits, _PERCENTILE))
