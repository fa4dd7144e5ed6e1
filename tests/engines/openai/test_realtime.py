"""Live clips over a WebSocket, against a server on loopback in each dialect."""

import asyncio
from dataclasses import replace

import numpy as np
import pytest

from asrsnap.engines.base import Request
from asrsnap.engines.openai import realtime
from asrsnap.engines.openai.options import ServerOptions
from asrsnap.engines.openai.realtime import OpenAiDialect, Utterance
from asrsnap.errors import AsrsnapError
from asrsnap.records.transcript import EMPTY_LAST_EVENT, QWEN_PREFIX
from http_server import ask, refusing_url
from live_server import DIALECTS, TRANSCRIPTION, live_server

CLIP = Request("a", np.full(800, 0.25, np.float32))  # 0.05 s
SESSION = [CLIP, replace(CLIP, id="b", follows="a"), replace(CLIP, id="c", follows="b")]
LIVE = {"chunk": 0.02}
each_dialect = pytest.mark.parametrize("dialect", DIALECTS)


def saying(*texts):
    """A recognizer that shows these texts once it has heard all of the audio."""

    def listen(chunks, connection):
        list(chunks)
        yield from texts

    return listen


@each_dialect
def test_audio_goes_in_chunks_at_the_servers_rate_and_no_faster_than_speech(dialect):
    heard = []

    def listen(chunks, connection):
        for samples, text in zip(chunks, ["sand", "sand it", "send it now"], strict=True):
            heard.append(samples)
            yield text

    with live_server(dialect, listen) as server:
        (outcome,) = ask(server.url, [CLIP], live=LIVE, model="m")
    assert [len(samples) / DIALECTS[dialect].rate for samples in heard] == [0.02, 0.02, 0.01]
    assert abs(heard[1][100] - 8192) < 10
    timeline = outcome.transcript.live
    assert outcome.transcript.text == "send it now"
    assert timeline.duration == 0.05
    assert timeline.by_clock
    send, it, now = (word.shown for word in timeline.words)
    assert it >= 0.04
    assert send >= now >= 0.05
    assert [word.text for word in timeline.taken_back] == ["sand"]
    assert outcome.telemetry.final_text_seconds >= 0


def test_qwens_prefix_is_neither_shown_nor_taken_back():
    with live_server("vllm", saying("language Eng", "language English<asr_text>Go")) as server:
        (outcome,) = ask(server.url.replace("http", "ws") + "/realtime", [CLIP], live=LIVE)
    transcript = outcome.transcript
    assert transcript.text == "Go"
    assert transcript.language == "en"
    assert transcript.live.taken_back == ()
    assert transcript.repairs == (QWEN_PREFIX,)


@each_dialect
def test_an_empty_last_event_keeps_the_deltas(dialect):
    with live_server(dialect, saying("send it", "")) as server:
        (outcome,) = ask(server.url, [CLIP], live=LIVE)
    assert outcome.transcript.text == "send it"
    assert outcome.transcript.repairs == (EMPTY_LAST_EVENT,)


def reporting_an_error(chunks, connection):
    yield "send"
    connection.send_error("no memory")
    list(chunks)


def hanging_up(chunks, connection):
    yield "send"
    connection.socket.close()


def never_finishing(chunks, connection):
    yield "send"
    list(chunks)
    connection.receive()


@each_dialect
@pytest.mark.parametrize(
    ("listen", "reason"), [(reporting_an_error, "server error: no memory"), (hanging_up, "dropped connection")]
)
def test_a_fault_fails_the_clip_and_ends_its_session(dialect, listen, reason):
    with live_server(dialect, listen) as server:
        first, second = ask(server.url, SESSION[:2], live=LIVE | {"session": 2})
    assert reason in first.reason
    assert second.reason.startswith('session ended: "a" failed')
    assert len(server.connections) == 1


@each_dialect
def test_a_missing_last_event_times_out(dialect, monkeypatch):
    # The option would shorten the handshake's time as well, which a busy machine may need.
    run = Utterance.run
    monkeypatch.setattr(
        Utterance, "run", lambda self, request, chunk, timeout: run(self, request, chunk=chunk, timeout=0.05)
    )
    with live_server(dialect, never_finishing) as server:
        assert ask(server.url, [CLIP], live=LIVE)[0].reason.startswith("Timeout: no final text")


def test_an_utterance_that_ends_before_its_audio_fails():
    with live_server("vllm", lambda chunks, connection: ["send"]) as server:
        (outcome,) = ask(server.url, [Request("a", np.zeros(16_000 * 60, np.float32))], live=LIVE)
    assert "before its audio was all sent" in outcome.reason


@each_dialect
def test_a_session_shares_one_connection_and_notes_a_repeat(dialect):
    def listen(chunks, connection):
        list(chunks)
        yield ["Send the boxes.", "send the boxes to me", "thanks"][len(connection.transcripts)]

    with live_server(dialect, listen) as server:
        outcomes = ask(server.url, [*SESSION, CLIP], live=LIVE | {"session": 3})
    assert [outcome.transcript.live.repeated for outcome in outcomes] == ["", "Send the boxes.", "", ""]
    assert sorted(len(connection.transcripts) for connection in server.connections) == [1, 3]


def test_a_clip_is_not_sent_without_its_predecessor():
    with live_server("vllm", saying("yes")) as server:
        assert all('"a", earlier in the session' in one.reason for one in ask(server.url, SESSION[1:], live=LIVE))
    assert not server.connections


def test_a_server_that_cannot_be_used_ends_the_run():
    with refusing_url() as url, pytest.raises(AsrsnapError, match="cannot be used"):
        ask(url, [CLIP], live=LIVE, retries=0)
    with live_server("vllm", saying("yes")) as server, pytest.raises(AsrsnapError, match="cannot force a language"):
        ask(server.url, [replace(CLIP, language="en")], live=LIVE)


def test_openais_settings_follow_each_clip():
    dialect = OpenAiDialect(ServerOptions(model="gpt-live-transcribe", fields={"delay": "low"}))
    french = replace(CLIP, language="fr", context="Noé")
    updates = [dialect.begin(request) for request in (french, french, replace(french, context=""))]
    first, last = (events[0]["session"]["audio"]["input"]["transcription"] for events in (updates[0], updates[2]))
    assert first == {"model": "gpt-live-transcribe", "languages": ["fr"], "prompt": "Noé", "delay": "low"}
    assert not updates[1]
    assert last == first | {"prompt": None}


def test_openais_utterance_is_complete_when_every_item_is():
    dialect = OpenAiDialect(ServerOptions())
    dialect.begin(CLIP)

    def read(kind, item, ended=True, **fields):
        return dialect.read({"type": kind, "item_id": item, **fields}, audio_has_ended=ended)

    assert not read(f"{TRANSCRIPTION}.completed", "1", ended=False, transcript="Send")
    assert not read(f"{TRANSCRIPTION}.delta", "2", delta="fifteen")
    assert not read("input_audio_buffer.committed", "3")
    assert not read(f"{TRANSCRIPTION}.completed", "3", transcript="boxes")
    assert read(f"{TRANSCRIPTION}.completed", "2", transcript="fifty")
    assert dialect.reply.text == "Send fifty boxes"


def test_the_clock_stands_still_while_this_machine_is_late(monkeypatch):
    now = [0.0]

    async def oversleep(seconds):
        now[0] += seconds + 0.5

    monkeypatch.setattr(realtime, "perf_counter", lambda: now[0])
    monkeypatch.setattr(realtime, "sleep", oversleep)
    clock = realtime.Pace()
    asyncio.run(clock.wait_until(1))
    assert clock.now() == pytest.approx(1.02)
    assert clock.lost_seconds == pytest.approx(0.48)


@pytest.mark.parametrize(("query", "options"), [("", {"model": "org/m"}), ("?model=org/m", {})])
def test_speaches_is_given_the_model_in_the_query(query, options):
    with live_server("openai", saying("yes")) as server:
        server.admits = lambda path: path == "/v1/realtime?intent=transcription&model=org%2Fm"
        assert ask(server.url + query, [CLIP], live=LIVE, **options)[0].transcript.text == "yes"


def test_a_server_without_the_live_route_is_not_blamed_on_the_key():
    with live_server("vllm", saying("yes")) as server:
        server.admits = lambda path: False
        with pytest.raises(AsrsnapError, match=r"HTTP 403.*no live route.*--hf-overrides"):
            ask(server.url, [CLIP], live=LIVE, model="m")
