"""Whole clips over HTTP, against a scripted server on loopback."""

import asyncio
import json
import threading
import time
from contextlib import closing
from dataclasses import replace
from http import HTTPStatus

import pytest

from asrsnap.engines.base import Failure
from asrsnap.engines.openai import client
from asrsnap.engines.openai.replies import refusal
from asrsnap.errors import AsrsnapError
from http_server import CLIP, Answer, ask, busy, chunk, engine_for, events, models_of, ok, refusing_url

YES = ok({"text": "yes"})


def texts(outcomes):
    return [None if isinstance(outcome, Failure) else outcome.transcript.text for outcome in outcomes]


def test_the_transcription_route(server):
    words = [{"word": "Oui", "start": 0, "end": 0.1}]
    reply = {"text": " Oui\u2028", "language": "french", "words": words}
    server.answers = [ok("\ufeff" + json.dumps(reply, ensure_ascii=False))]
    clips = [replace(CLIP, context="Noé"), replace(CLIP, language="fr")]
    detected, forced = ask(server.url, clips, timestamps=True, concurrency=1, headers={"X-Team": "speech"})
    transcript = detected.transcript
    assert transcript.text == "Oui"
    assert transcript.language == "fr"
    assert transcript.words == (("Oui", 0, 0.1),)
    assert forced.transcript.language == ""
    seen = server.seen[0]
    assert seen.path == "/v1/audio/transcriptions"
    assert seen.headers["X-Team"] == "speech"
    assert all(part in seen.body for part in ("Noé".encode(), b"RIFF", b"verbose_json"))


def test_a_stream_is_tried_again_until_it_is_whole(server):
    server.answers = [busy(429), events(chunk("Ye")), events(chunk("yes", "stop"))]
    (outcome,) = ask(server.url, route="chat", stream=True)
    assert outcome.transcript.text == "yes"
    assert 0 < outcome.telemetry.first_text_seconds <= outcome.telemetry.seconds
    assert [seen.path for seen in server.seen] == ["/v1/chat/completions"] * 3


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "7"}, 7),
        ({"retry-after": "7", "retry-after-ms": "6500"}, 6.5),
        ({"retry-after": "100000"}, 120),
        ({"retry-after": "Thu, 01 Jan 1970 00:00:00 GMT"}, 0),
        ({"retry-after": "soon"}, None),
        ({}, None),
    ],
)
def test_retry_after_is_honoured_up_to_two_minutes(headers, seconds):
    assert refusal(HTTPStatus.TOO_MANY_REQUESTS, "", headers).retry_after == seconds


@pytest.mark.parametrize("status", [408, 409, 501, 524, 529])
def test_what_openais_sdk_tries_again_is_tried_again(server, status):
    server.answers = [busy(status), YES]
    assert texts(ask(server.url)) == ["yes"]


@pytest.mark.parametrize("headers", [(), (("retry-after-ms", "5"),)])
def test_a_rate_limit_uses_up_no_tries(server, monkeypatch, headers):
    monkeypatch.setattr(client, "_LONGEST_GAP_SECONDS", 0.005)
    server.answers = [*[Answer(429, "slow down", headers)] * 30, YES]
    assert texts(ask(server.url, [CLIP] * 8, retries=1)) == ["yes"] * 8


def test_a_rate_limit_holds_every_connection_back():
    async def turn_after_a_refusal():
        throttle = client.Throttle()
        sent = await throttle.take_turn()
        throttle.slow_down(refusal(HTTPStatus.TOO_MANY_REQUESTS, "", {"retry-after": "0.05"}), sent=sent)
        return [turn - sent for turn in await asyncio.gather(throttle.take_turn(), throttle.take_turn())]

    first, second = asyncio.run(turn_after_a_refusal())
    assert first >= 0.05
    assert second >= first + 0.099


def test_a_rate_limit_that_lets_nothing_through_ends_the_run(server, monkeypatch):
    monkeypatch.setattr(client, "MAX_WAIT_SECONDS", 0.01)
    monkeypatch.setattr(client, "_LONGEST_GAP_SECONDS", 0.005)
    server.answers = [busy(429)]
    with pytest.raises(AsrsnapError, match="lets no more requests through"):
        ask(server.url, [CLIP] * 16)


def test_a_spent_quota_is_not_waited_for(server):
    server.answers = [Answer(429, json.dumps({"error": {"code": "insufficient_quota"}}))]
    with pytest.raises(AsrsnapError, match="your quota"):
        ask(server.url)
    assert len(server.seen) == 1


def test_a_server_that_wants_a_key_is_answered_with_the_option_for_it(server):
    server.answers = [Answer(401, "who?")]
    with pytest.raises(AsrsnapError, match=r"`options\.key_variable`"):
        ask(server.url)


def test_vllm_is_asked_in_the_way_that_shows_a_cut(server):
    def as_vllm(_):
        is_streamed = b'name="stream"\r\n\r\ntrue' in server.seen[-1].body
        return events(chunk("send fif", "length"), "[DONE]") if is_streamed else ok({"text": "send fif"})

    server.models, server.answers = models_of("vllm"), [as_vllm]
    outcomes = ask(server.url, [CLIP] * 2)
    assert [outcome.transcript.flags for outcome in outcomes] == [("truncated",)] * 2
    assert [look.path for look in server.looks] == ["/v1/models"]


@pytest.mark.parametrize(
    ("model", "count", "flags"),
    [("Qwen/Qwen3-ASR-0.6B", 253, ("truncated",)), ("Qwen/Qwen3-ASR-0.6B", 200, ()), ("openai/whisper-base", 253, ())],
)
def test_sglangs_cut_is_found_by_counting_the_tokens(server, model, count, flags):
    def as_sglang(handler):
        return ok({"count": count} if handler.path == "/v1/tokenize" else {"text": "yes " * count})

    server.models, server.answers = models_of("sglang", model), [as_sglang]
    assert ask(server.url)[0].transcript.flags == flags


@pytest.mark.parametrize(
    ("fields", "limit", "flags"), [({}, 5, ("truncated",)), ({}, 6, ()), ({"finish_reason": "stop"}, 5, ())]
)
def test_a_reply_that_gives_only_its_token_count_is_cut_at_the_limit(server, fields, limit, flags):
    server.answers = [ok({"text": "send fif", "usage": {"output_tokens": 5}, **fields})]
    assert ask(server.url, max_new_tokens=limit)[0].transcript.flags == flags


def test_only_whisper_cpp_is_told_not_to_wrap(server):
    ask(server.url, timestamps=True)
    server.models = Answer(404, "File Not Found", (("Server", "whisper.cpp"),))
    ask(server.url, timestamps=True)
    assert [b'name="max_len"' in seen.body for seen in server.seen] == [False, True]


def test_only_a_fault_that_may_pass_is_tried_again(server):
    server.answers = [busy(500), busy(500), Answer(400, "bad audio"), Answer(413, "<html>"), ok("<html>")]
    reasons = [outcome.reason for outcome in ask(server.url, [CLIP] * 4, retries=1, concurrency=1)]
    assert reasons[:2] == ["HTTP 500: busy", "HTTP 400: bad audio"]
    assert "more than this server takes" in reasons[2]
    assert "not JSON" in reasons[3]
    assert len(server.seen) == 5


def test_a_clip_over_a_limit_is_not_sent(server):
    (too_large,) = ask(server.url, max_megabytes=0.001)
    (too_long,) = ask(server.url, max_seconds=0.05)
    assert "`options.max_megabytes`" in too_large.reason
    assert "`options.max_seconds`" in too_long.reason
    assert not server.seen


def test_concurrency_is_used_and_bounded(server):
    three_at_once = threading.Barrier(3, timeout=30)
    seen_by_then = []

    def answer(_):
        if three_at_once.wait() == 0:
            seen_by_then.append(len(server.seen))
        three_at_once.wait()
        return YES

    server.answers = [answer]
    assert texts(ask(server.url, [CLIP] * 6, concurrency=3)) == ["yes"] * 6
    assert seen_by_then == [3, 6]


def test_the_timeout_covers_headers_that_drip(server):
    def drip(handler):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\n")
        while True:
            handler.wfile.write(b"X-Wait: 1\r\n")
            time.sleep(0.01)

    server.answers = [drip]
    assert "Timeout" in ask(server.url, timeout=0.1, retries=0)[0].reason


def test_a_server_that_was_never_up_ends_the_run_at_once(server):
    with refusing_url() as url, pytest.raises(AsrsnapError, match="cannot be used"):
        ask(url, retries=0)
    server.answers = [Answer(401, "who?")]
    with pytest.raises(AsrsnapError, match=r"cannot be used \(HTTP 401"):
        ask(server.url, [CLIP] * 4, concurrency=1)
    assert len(server.seen) == 1


def test_a_server_that_goes_down_gives_what_it_finished_and_is_then_left_alone(server):
    server.answers = [YES, YES, busy()]
    with closing(engine_for(server.url, concurrency=1, retries=1)) as engine:
        engine.load()
        assert texts(engine.transcribe([CLIP] * 50)) == ["yes"] * 2 + [None] * 48
        with pytest.raises(AsrsnapError, match=r"has stopped answering \(HTTP 503"):
            engine.transcribe([CLIP])
    assert len(server.seen) == 2 + 4 * 2 + 1  # the last is the probe


def test_clips_that_fail_in_a_row_do_not_condemn_a_working_server(server):
    server.answers = [*[busy(500)] * 4, YES]
    assert texts(ask(server.url, [CLIP] * 6, concurrency=1, retries=0)) == [None] * 4 + ["yes"] * 2
