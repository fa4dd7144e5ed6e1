"""The speed figures of a live model."""

from pathlib import Path

from asrsnap.bench.subject import Subject, live_figures
from asrsnap.engines.base import Failure
from asrsnap.records.bench import scale_of
from asrsnap.records.transcript import Recognition, Telemetry, Transcript
from asrsnap.settings import Model
from http_server import CLIP
from live_server import live_server


def final_after(*waits):
    return [Recognition(Transcript("yes"), Telemetry(final_text_seconds=seconds)) for seconds in waits]


def test_a_server_keeps_up_until_its_streams_finish_late_or_fail():
    def streams(at_once):
        return live_figures(final_after(0.2, 0.3, 0.3), at_once, real_time_factor=1)["streams"]

    assert streams({4: final_after(0.3, 0.7), 16: final_after(0.3, 2.0), 32: final_after(0.3)}) == 4
    assert streams({4: [*final_after(0.3), Failure("HTTP 503")]}) == 1


def test_a_function_keeps_up_with_what_it_could_serve_in_turns():
    assert live_figures(final_after(0.1, 0.2, 0.6), {}, real_time_factor=0.25) == {"final_text": 0.2, "streams": 4}
    assert live_figures(final_after(None), {}, real_time_factor=0.25) == {}


def test_a_lap_of_a_live_server_has_both_figures():
    with live_server("openai", lambda chunks, connection: ("yes" for _ in chunks)) as server:
        model = Model(engine="openai", source=server.url, options={"live": True, "concurrency": 2})
        subject = Subject("main", model, Path(), project=Path(), requests=[CLIP], levels=[])
        figures = subject.lap()[0]
        subject.close()
    assert figures["final_text"] > 0
    assert figures["streams"] in (1, 2)
    assert all(map(scale_of, figures))
