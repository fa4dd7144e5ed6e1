"""The `openai` engine with real processes: servers that it launches, and `bench`."""

import shlex
import sys

import psutil
import pytest

from asrsnap import score
from asrsnap.audio.samples import decode
from asrsnap.engines.base import Request
from asrsnap.errors import AsrsnapError
from http_server import ask, busy, chunk, engine_for, events, scripted_server, use_as_proxy

PYTHON = shlex.quote(sys.executable)
LAUNCHED = "http://127.0.0.1:{port}"
# It is still loading when it is first asked, and then answers with the text in the file that it was given.
SERVER = """
import json, os, sys
from http.server import BaseHTTPRequestHandler, HTTPServer

statuses = iter([503])

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.status = next(statuses, 200)
        self.send_response(self.server.status)
        self.end_headers()

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200 if self.server.status == 200 else 400)
        self.end_headers()
        self.wfile.write(json.dumps({"text": open(sys.argv[2]).read()}).encode())

print(os.getpid(), file=open("starts.log", "a"), flush=True)
HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


def test_a_launched_server_runs_only_when_there_is_work_and_is_stopped(quick):
    options = {"launch": f"{PYTHON} server.py {{port}} weights.txt", "cache": True}
    quick.listening(["yes"]).params({"main": {"engine": "openai", "source": LAUNCHED, "options": options}})
    quick.write("server.py", SERVER)
    quick.write("weights.txt", "yes")
    quick.accept()
    assert "1 from the cache" in quick("asrsnap run")
    quick("pytest")
    quick.write("weights.txt", "no")
    assert "stale" in quick("pytest", status=2)
    quick("asrsnap run")
    assert quick.record()["c1"]["text"] == "no"
    starts = quick.read("starts.log").split()
    assert len(starts) == 2
    assert not any(psutil.pid_exists(int(process)) for process in starts)


def test_a_launched_server_is_reached_without_the_proxy(tmp_path, monkeypatch):
    (tmp_path / "server.py").write_text(SERVER)
    (tmp_path / "weights.txt").write_text("yes")
    with scripted_server() as proxy:
        use_as_proxy(proxy, monkeypatch)
        (outcome,) = ask(LAUNCHED, root=tmp_path, launch=f"{PYTHON} server.py {{port}} weights.txt")
    assert outcome.transcript.text == "yes"
    assert not proxy.looks + proxy.seen


@pytest.mark.parametrize(
    ("code", "options", "complaint"),
    [
        ("exit('no such model')", {}, r"ended \(exit status 1\) before it was ready. Its output ends: no such model"),
        ("import time; time.sleep(600)", {"load_timeout": 0.2}, r"nothing answered at \S+ in 0.2 s"),
    ],
)
def test_a_server_that_does_not_start_says_why(tmp_path, code, options, complaint):
    launch = f"{PYTHON} -c {shlex.quote(code)} {{port}}"
    with pytest.raises(AsrsnapError, match=complaint):
        engine_for(LAUNCHED, tmp_path, launch=launch, **options).load()


def test_another_server_on_the_port_is_not_taken_for_the_launched_one():
    with scripted_server() as server, pytest.raises(AsrsnapError, match="something already answers"):
        ask(server.url, launch=f"{PYTHON} -V")


def test_bench_counts_errors_under_load(quick):
    with scripted_server() as server:
        settings = {"repeats": 7, "limits": {"success_rate": 0.9}}
        quick.listening(["yes", "yes"]).params({"main": {"engine": "openai", "source": server.url}}, bench=settings)
        server.answers = [events(chunk("yes", "stop")), busy()] * 400
        output = quick("asrsnap bench --update", status=1)
    assert "of HTTP 503" in output
    assert "past its limit of 0.9" in output
    assert "first_text" in output
    assert not quick.snapshots()


@pytest.mark.hub
def test_transformers_serve(speech):
    clips = [Request(clip, decode(speech(clip))) for clip in ("bank/refusal", "talk/ferry")]
    launch = "transformers serve --host 127.0.0.1 --port {port} --device cpu"
    short, long = ask(
        LAUNCHED, clips, launch=launch, model="openai/whisper-tiny", concurrency=1, max_seconds=30, timeout=600
    )
    assert score("I did not approve that payment.", short.transcript.text).mixed.errors == 0
    assert "too long" in long.reason
