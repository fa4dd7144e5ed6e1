"""A WebSocket server on loopback that puts a live recognizer behind vLLM's or OpenAI's dialect.

The recognizer is `listen(chunks, connection)`: a generator of the whole text so far, as for the `python` engine.
"""

import base64
import json
import threading
from contextlib import contextmanager, suppress

import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

APPEND = "input_audio_buffer.append"
COMMIT = "input_audio_buffer.commit"
TRANSCRIPTION = "conversation.item.input_audio_transcription"


class Connection:
    """One client. As the real servers do, it answers an event that is out of place with an error."""

    def __init__(self, socket):
        self.socket = socket
        self.updates = []  # each `session.update`
        self.transcripts = []  # of the utterances so far

    def send(self, kind, **fields):
        self.socket.send(json.dumps({"type": kind, **fields}))

    def receive(self):
        event = json.loads(self.socket.recv())
        if event["type"] != "session.update":
            return event
        self.updates.append(event)
        return self.receive()

    def samples_in(self, event):
        if event["type"] != APPEND or not event["audio"] or not self.is_configured():
            self.send_error(f"unexpected {event['type']}")
        return np.frombuffer(base64.b64decode(event["audio"]), "<i2")

    def transcribe(self, listen):
        """One utterance. Deltas can only add text, so a revised word is put right by the last event alone."""
        sent = text = ""
        for text in listen(self.begin(), self):
            addition = text.removeprefix(sent) if text.startswith(sent) else self.later_words(text, sent)
            if addition:
                self.send_delta(addition)
                sent += addition
        self.transcripts.append(text)
        self.send_final(text)

    @staticmethod
    def later_words(text, sent):
        return "".join(f" {word}" for word in text.split()[len(sent.split()) :])


class VllmConnection(Connection):
    rate = 16_000

    def greet(self):
        self.send("session.created", id="sess-1", created=0)

    def is_configured(self):
        return bool(self.updates) and "model" in self.updates[-1]

    def begin(self):
        if self.receive() != {"type": COMMIT}:
            self.send_error("an utterance starts with a commit")
        return map(self.samples_in, iter(self.receive, {"type": COMMIT, "final": True}))

    def send_delta(self, text):
        self.send("transcription.delta", delta=text)

    def send_final(self, text):
        self.send("transcription.done", text=text, usage={"completion_tokens": len(text.split())})

    def send_error(self, message):
        self.send("error", error=message, code="processing_error")


class OpenAiConnection(Connection):
    rate = 24_000

    @property
    def item(self):
        return f"item_{self.turns}"

    def greet(self):
        self.turns = 0
        self.send("session.created", session={"type": "transcription"})

    def is_configured(self):
        audio = self.updates[-1]["session"]["audio"]["input"] if self.updates else {}
        return audio.get("format") == {"type": "audio/pcm", "rate": self.rate} and audio["turn_detection"] is None

    def begin(self):
        self.turns += 1
        return self.chunks(first=self.receive())

    def chunks(self, first):
        yield self.samples_in(first)
        yield from map(self.samples_in, iter(self.receive, {"type": COMMIT}))
        self.send("input_audio_buffer.committed", item_id=self.item)

    def send_delta(self, text):
        self.send(f"{TRANSCRIPTION}.delta", item_id=self.item, delta=text)

    def send_final(self, text):
        self.send(f"{TRANSCRIPTION}.completed", item_id=self.item, transcript=text)

    def send_error(self, message):
        self.send("error", error={"type": "server_error", "message": message})


DIALECTS = {"vllm": VllmConnection, "openai": OpenAiConnection}


class LiveServer:
    def __init__(self, dialect, listen):
        self.dialect = dialect
        self.listen = listen  # it may be replaced while the server runs
        self.connections = []
        self.url = ""
        self.handshakes = []
        self.admits = lambda path: True  # a FastAPI server turns the others away with 403

    def screen(self, socket, request):
        self.handshakes.append(request)
        return None if self.admits(request.path) else socket.respond(403, "")

    def handle(self, socket):
        connection = DIALECTS[self.dialect](socket)
        self.connections.append(connection)
        with suppress(ConnectionClosed):
            connection.greet()
            while True:
                connection.transcribe(self.listen)


@contextmanager
def live_server(dialect, listen):
    live = LiveServer(dialect, listen)
    with serve(live.handle, "127.0.0.1", 0, compression=None, process_request=live.screen) as server:
        live.url = f"http://127.0.0.1:{server.socket.getsockname()[1]}/v1"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield live
