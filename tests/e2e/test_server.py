"""The `openai` engine, against servers on loopback: a real one, and our own for faults."""

import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import numpy as np
import pytest

from asrsnap import score
from asrsnap.corpus.audio import decode
from asrsnap.engines.protocol import Request
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.settings.params import Model
from projects import Project

CLIP = Request("a", np.zeros(1600, np.float32))
KEY = "sk-test-0123456789"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.seen.append((time.time(), self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        status, parts, headers = server.replies.pop(0) if server.replies[1:] else server.replies[0]
        with server.lock:
            server.busy += 1
            server.busiest = max(server.busiest, server.busy)
        time.sleep(server.pause)
        with server.lock:
            server.busy -= 1
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        for part in parts:
            self.wfile.write((part if isinstance(part, str) else json.dumps(part)).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.seen, running.lock, running.busy, running.busiest, running.pause = [], threading.Lock(), 0, 0, 0
        running.replies, running.url = [ok({"text": "yes"})], f"http://127.0.0.1:{running.server_port}/v1"
        running.handle_error = lambda *_: None  # a client that gave up
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


def ok(*parts):
    return 200, parts, {}


def events(*messages):
    return ok(*(f"data: {one if isinstance(one, str) else json.dumps(one)}\r\n\r\n" for one in messages))


def chunk(text, reason=None):
    return {"choices": [{"delta": {"content": text}, "finish_reason": reason}]}


def ask(url, requests=(CLIP,), **options):
    engine = make_engine("main", Model(engine="openai", source=url, options=options), Path())
    engine.load()
    try:
        return engine.transcribe(requests)
    finally:
        engine.close()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def test_the_transcription_route(server):
    server.replies = [ok({"text": " Oui", "language": "french", "words": [{"word": "Oui", "start": 0, "end": 0.1}]})]
    (heard,) = ask(server.url, [Request("a", CLIP.samples, context="Noé")], model="m", timestamps=True)
    assert (heard.transcript.text, heard.transcript.language, heard.transcript.words) == (
        "Oui",
        "fr",
        (("Oui", 0, 0.1),),
    )
    _, path, _, body = server.seen[0]
    assert path == "/v1/audio/transcriptions" and "Noé".encode() in body and b"RIFF" in body and b"verbose_json" in body


def test_the_chat_route(server):
    choice = {"message": {"content": "language Cantonese<asr_text>唔該"}, "finish_reason": "length"}
    server.replies = [ok({"choices": [choice], "usage": {"completion_tokens": 5}})]
    (heard,) = ask(server.url, route="chat")
    assert (heard.transcript.text, heard.transcript.language, heard.transcript.flags, heard.telemetry.tokens) == (
        "唔該",
        "yue",
        ("truncated",),
        5,
    )
    assert json.loads(server.seen[0][3])["messages"][0]["content"][0]["audio_url"]["url"].startswith(
        "data:audio/wav;base64,"
    )


@pytest.mark.parametrize(
    "reply",
    [
        events(chunk("language Eng"), chunk("lish<asr_text>Yes, "), chunk("please.", "stop"), "[DONE]"),
        events(
            {"type": "transcript.text.delta", "delta": "Yes,"}, {"type": "transcript.text.done", "text": "Yes, please."}
        ),
    ],
)
def test_streams(server, reply):
    server.replies = [reply]
    (heard,) = ask(server.url, stream=True)
    assert heard.transcript.text == "Yes, please." and 0 < heard.telemetry.first_text_seconds <= heard.telemetry.seconds


def test_retries_wait_as_asked(server):
    server.replies = [(429, ["slow down"], {"Retry-After": "1"}), events(chunk("Ye")), ok({"text": "yes"})]
    assert ask(server.url)[0].transcript.text == "yes"
    assert server.seen[1][0] - server.seen[0][0] >= 1


@pytest.mark.parametrize(
    ("reply", "reason", "tries"),
    [
        ((500, ["oops"], {"Retry-After": "0"}), "HTTP 500: oops", 2),
        ((400, ["bad audio"], {}), "HTTP 400", 1),
        (ok("<html>"), "not JSON", 1),
        (ok({"text": None}), "no transcript", 1),
        (ok({"error": "full"}), "server error: full", 1),
        (events(chunk("Ye")), "broken stream", 2),
        (events("[DONE]"), "no transcript", 1),
    ],
)
def test_a_fault_is_never_a_transcript(server, reply, reason, tries):
    server.replies = [reply]
    assert reason in ask(server.url, retries=1)[0].reason
    assert len(server.seen) == tries


def test_time_outs_and_bounded_concurrency(server):
    server.pause = 0.3
    assert [one.transcript.text for one in ask(server.url, [CLIP] * 7, concurrency=3)] == ["yes"] * 7
    assert server.busiest == 3
    assert "Timeout" in ask(server.url, timeout=0.05, retries=0)[0].reason


def test_a_server_that_is_down_ends_the_run_at_once():
    with pytest.raises(AsrsnapError, match="cannot be used"):
        ask(f"http://127.0.0.1:{free_port()}", retries=0)


def test_caching_needs_a_revision_and_the_key_reaches_no_file(server, project):
    entry = {"engine": "openai", "source": server.url, "options": {"concurrency": 1}}
    project.listening(["yes", "yes"]).params({"main": entry})
    server.replies = [ok({"text": "yes"}), (400, [f"bad key {KEY}"], {}), ok({"text": "yes"})]
    assert KEY not in project("asrsnap run", 2, OPENAI_API_KEY=KEY)
    assert server.seen[0][2]["Authorization"] == f"Bearer {KEY}"
    assert not any(KEY.encode() in path.read_bytes() for path in project.root.rglob("*") if path.is_file())
    assert "2 transcribed. Not cached" in project("asrsnap run")
    project.params({"main": entry | {"revision": "2026-12"}})
    project("asrsnap run")
    assert "2 from the cache" in project("asrsnap run")


def test_bench_counts_errors_under_load(server, project):
    project.listening(["yes", "yes"]).params(
        {"main": {"engine": "openai", "source": server.url}}, bench={"repeats": 7, "limits": {"success_rate": 0.9}}
    )
    server.replies = [events(chunk("yes", "stop")), (503, ["busy"], {})] * 400
    output = project("asrsnap bench --update", 1)
    assert "of HTTP 503" in output and "past its limit of 0.9" in output and "first_text" in output
    assert not project.snapshots()


@pytest.mark.hub
def test_transformers_serve(tmp_path, speech):
    url = f"http://127.0.0.1:{(port := free_port())}"
    serving = Project(tmp_path).start(f"transformers serve --host 127.0.0.1 --port {port} --device cpu")
    try:
        for _ in range(600):
            try:
                httpx.get(f"{url}/health")
                break
            except httpx.TransportError:
                time.sleep(0.2)
        clips = [Request("a", decode(speech(clip))) for clip in ("bank/refusal", "talk/ferry")]
        heard, long = ask(url, clips, model="openai/whisper-tiny", concurrency=1, max_seconds=30)
    finally:
        serving.kill()
    assert score("I did not approve that payment.", heard.transcript.text).mixed.errors == 0
    assert "too long" in long.reason
