"""A server that asrsnap starts for one run, waits for, and stops."""

import socket
import subprocess
import time
from urllib.parse import urljoin, urlsplit

import httpx

from asrsnap.engines.children import Child, Tail
from asrsnap.engines.command_lines import CommandLine
from asrsnap.engines.openai.credentials import Credentials
from asrsnap.engines.protocol import Engine
from asrsnap.errors import AsrsnapError
from asrsnap.wording import cause

_GRACE_SECONDS = 5  # between SIGTERM and SIGKILL
_POLL_SECONDS = 0.1
_PATIENCE_SECONDS = 2  # for one look at the server
_STILL_LOADING = (502, 503, 504)


class LaunchedServer:
    def __init__(self, engine: Engine, line: CommandLine, url: str, credentials: Credentials) -> None:
        self._engine = engine
        self._credentials = credentials
        port = str(_free_port())
        self.url = url.replace("{port}", port)
        if _is_listening(self.url):
            # That server's transcripts would be cached as this command's.
            raise self._error(
                f"something already answers at {self.url}. Stop it, or write {{port}} for the port, "
                "both here and in `source`, to have a free one chosen."
            )
        words = line.filled({"port": port})
        try:
            self._child = Child(words, folder=engine.root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        except OSError as error:
            raise self._error(f"it could not be started ({cause(error)}).") from None
        self._output = Tail(self._child.process.stdout)

    def wait_until_ready(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        with httpx.Client(timeout=_PATIENCE_SECONDS) as client:
            while not _is_ready(client, self.url):
                if self._child.process.poll() is not None:
                    ending = self._child.ending()
                    raise self._error(f"the server ended ({ending}) before it was ready. {self.last_words()}")
                if time.monotonic() > deadline:
                    advice = "Check its port, or raise `options.load_timeout`."
                    raise self._error(f"nothing answered at {self.url} in {timeout:g} s. {advice} {self.last_words()}")
                time.sleep(_POLL_SECONDS)

    def last_words(self) -> str:
        """Stop the server, and give a sentence with the end of what it printed."""
        self.stop()
        output = self._credentials.safe_message(self._output.text(), length=500)
        return f"Its output ends: {output}" if output else "It printed nothing."

    def stop(self) -> None:
        self._child.stop(grace=_GRACE_SECONDS)

    def _error(self, complaint: str) -> AsrsnapError:
        return self._engine.error("options.launch", complaint)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port: int = listener.getsockname()[1]
    return port


def _is_listening(url: str) -> bool:
    parts = urlsplit(url)
    default_port = 443 if parts.scheme == "https" else 80
    try:
        socket.create_connection((parts.hostname, parts.port or default_port), _PATIENCE_SECONDS).close()
    except OSError:
        return False
    return True


def _is_ready(client: httpx.Client, url: str) -> bool:
    """Whether the server answers. One without a /health route is ready as soon as it says so, with a 404."""
    try:
        return client.get(urljoin(url, "/health")).status_code not in _STILL_LOADING
    except httpx.HTTPError:
        return False
