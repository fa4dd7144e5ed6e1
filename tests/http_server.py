"""A scripted HTTP server on loopback, and a short way to send clips to it."""

import json
import socket
import threading
import time
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asrsnap.engines.base import Request
from asrsnap.engines.registry import make_engine
from asrsnap.settings import Model

CLIP = Request("a", np.zeros(1600, np.float32))


class Answer(NamedTuple):
    status: int
    body: str
    headers: tuple = ()


class Seen(NamedTuple):
    time: float
    path: str
    headers: object
    body: bytes


def ok(message):
    return Answer(200, message if isinstance(message, str) else json.dumps(message))


def events(*messages):
    return ok("".join(f"data: {ok(message).body}\r\n\r\n" for message in messages))


def chunk(text, reason=None):
    return {"choices": [{"delta": {"content": text}, "finish_reason": reason}]}


def busy(status=503):
    """A refusal that is worth another try at once."""
    return Answer(status, "busy", (("Retry-After", "0"),))


def models_of(owner, model="Qwen/Qwen3-ASR-0.6B"):
    return ok({"object": "list", "data": [{"id": model, "owned_by": owner}]})


def redirect(location):
    return Answer(307, "", (("Location", location),))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.looks.append(Seen(time.time(), self.path, self.headers, b""))
        self.give(self.server.models)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.give(self.server.answer_to(Seen(time.time(), self.path, self.headers, body)))

    def give(self, answer):
        if callable(answer):
            answer = answer(self)
        self.send_response_only(answer.status)
        for name, value in answer.headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body.encode())

    def log_message(self, *_):
        pass


class ScriptedServer(ThreadingHTTPServer):
    """It gives its `answers` in turn, and the last one from then on. A function among them is given the handler."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answers = [ok({"text": "yes"})]
        self.seen = []
        self.models = Answer(404, "")  # the answer to any GET
        self.looks = []  # those requests
        self._lock = threading.Lock()

    def answer_to(self, seen):
        with self._lock:
            self.seen.append(seen)
            return self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]

    def handle_error(self, *_):
        """A client that has given up is no fault of the test's."""


@contextmanager
def scripted_server():
    with ScriptedServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield server
        server.shutdown()


def use_as_proxy(server, monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name.upper(), raising=False)
        monkeypatch.setenv(name, "" if name == "no_proxy" else server.url.removesuffix("/v1"))


@contextmanager
def refusing_url():
    """The URL of a port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/v1"


def engine_for(url, root=Path(), **options):
    return make_engine("main", Model(engine="openai", source=url, options=options), root)


def ask(url, requests=(CLIP,), **options):
    with closing(engine_for(url, **options)) as engine:
        engine.load()
        return engine.transcribe(requests)
