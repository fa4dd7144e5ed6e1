"""The timeline of a live function, from the edits that its process reports. Time is the audio that it had taken."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from asrsnap.corpus.audio import RATE
from asrsnap.engines.live import timeline_of
from asrsnap.engines.protocol import Request
from asrsnap.records.transcript import Recognition, Telemetry


def with_timeline(recognition: Recognition, result: dict[str, Any], request: Request) -> Recognition:
    timeline = timeline_of(_updates(result["edits"]), duration=len(request.samples) / RATE)
    telemetry = Telemetry(final_text_seconds=result["final_text_seconds"])
    return Recognition(replace(recognition.transcript, live=timeline), telemetry)


def _updates(edits: Iterable[tuple[int, int, str]]) -> Iterator[tuple[float, str]]:
    """Each whole text with its time. They travel as edits, since a long clip's texts would fill the memory."""
    text = ""
    for samples_taken, kept, added in edits:
        text = text[:kept] + added
        yield samples_taken / RATE, text
