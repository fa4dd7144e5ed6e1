"""The `openai` engine: a server that speaks OpenAI's protocol, over HTTP or live over a WebSocket."""

import socket
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import parse_qs, urljoin, urlsplit

from asrsnap.engines.base import Digest, Engine, Outcome, Request
from asrsnap.engines.children import Child, Tail
from asrsnap.engines.command_lines import CommandLine
from asrsnap.engines.fingerprint import listed_files
from asrsnap.engines.openai.endpoint import Endpoint, origin_of
from asrsnap.engines.openai.options import ServerOptions
from asrsnap.errors import AsrsnapError
from asrsnap.records.provenance import Provenance
from asrsnap.records.transcript import Recognition
from asrsnap.settings import Model
from asrsnap.wording import cause, quoted

if TYPE_CHECKING:
    from asrsnap.engines.openai.replies import ServerFault

PORT = "{port}"  # in `source` and `launch`, stands for a free port
_ROUNDS_IN_A_BATCH = 4  # so that few connections stand idle while a batch's last clips finish
_HARMLESS_PARAMETERS = ("model", "language", "intent", "api-version", "deployment")  # any other might be a key
_GRACE_SECONDS = 5  # between SIGTERM and SIGKILL
_POLL_SECONDS = 0.1
_PATIENCE_SECONDS = 2  # for one look at a launched server
_STILL_LOADING = (502, 503, 504)


class ServerEngine(Engine):
    options_type = ServerOptions
    options: ServerOptions

    def __init__(self, name: str, model: Model, root: Path) -> None:
        super().__init__(name, model, root)
        for option, complaint in self.options.conflicts():
            raise self.error(f"options.{option}", complaint)
        self._url, line = self._base_url(), self.options.launch
        if (PORT in self._url) != (PORT in (line or "")):
            raise self.error("source", f"write {PORT} both here and in `options.launch`, or in neither.")
        self._launch = None if line is None else CommandLine(self, "options.launch", line, ignored=self.options.ignore)
        self._held = ExitStack()
        self.session_size = self.options.live.session if self.options.live else 1
        self.batch_size = _ROUNDS_IN_A_BATCH * self.options.concurrency * self.session_size

    def provenance(self, digest: Digest, *, online: bool) -> Provenance:
        """Nothing shows which weights a server has, so it is known by its command line or by a declared revision."""
        if self._launch:
            return self._launch.provenance(digest)
        revision = self.model.revision
        return self.provenance_with(f"{self.options.model or 'server'}@{revision}" if revision else None)

    def own_programs(self) -> list[str]:
        return self._launch.own_programs() if self._launch else []

    def project_files(self) -> list[Path]:
        return [*self._launch.named_files(), *listed_files(self, self.options.files)] if self._launch else []

    def load(self) -> None:
        # Imported here, since the gate makes an engine only to ask what it is.
        from asrsnap.engines.openai.realtime import Streamer
        from asrsnap.engines.openai.uploads import Uploader

        port = str(_free_port()) if self._launch else ""
        self._endpoint = Endpoint(self._url.replace(PORT, port), self.options, self.error)
        with ExitStack() as held:
            if self._launch:
                self._start_server(self._launch.filled({"port": port}))
                held.callback(self._server.stop, grace=_GRACE_SECONDS)
                self._wait_until_ready()
            self._client = (Streamer if self.options.live else Uploader)(self._endpoint, self.options)
            held.callback(self._client.close)
            self._held = held.pop_all()

    def transcribe(self, requests: Sequence[Request]) -> Sequence[Outcome]:
        outcomes = self._client.transcribe(requests)
        # A batch in which the server went down is still returned, so that what it did finish is cached.
        fatal = self._client.fatal
        if fatal and not any(isinstance(outcome, Recognition) for outcome in outcomes):
            raise self._giving_up(fatal)
        return outcomes

    def close(self) -> None:
        self._held.close()

    def _giving_up(self, fault: "ServerFault") -> AsrsnapError:
        reason = self._endpoint.safe_message(str(fault))
        if fault.status == HTTPStatus.TOO_MANY_REQUESTS:
            complaint = f"{self._url} lets no more requests through ({reason}). Check its rate limit and your quota."
        elif self._client.has_answered:
            complaint = f"{self._url} has stopped answering ({reason})."
        else:
            complaint = f"{self._url} cannot be used ({reason}). {self._advice(fault)}"
        if self._client.has_answered and not self.why_uncached(weights=self.options.launch or self.model.revision):
            complaint += " What it finished is in the cache, so the next run goes on from there."
        if self._launch:
            complaint += f" {self._last_words()}"
        return self.error("source", complaint.strip())

    def _advice(self, fault: "ServerFault") -> str:
        variable = self._endpoint.key_variable
        key = f"Check ${variable}." if variable else "If it needs a key, name the variable in `options.key_variable`."
        if fault.status == HTTPStatus.UNAUTHORIZED:
            return key
        if fault.status == HTTPStatus.FORBIDDEN and self.options.live:
            return (
                "A server also answers so when it has no live route, or misses `options.model`. For Qwen, vLLM needs "
                f"""0.17 and --hf-overrides '{{"architectures":["Qwen3ASRRealtimeGeneration"]}}'. {key}"""
            )
        return f"Check the URL and `options.model`. {key}"

    def _base_url(self) -> str:
        """The source as an HTTP URL to which a route's path is added."""
        source = self.model.source
        wrong = self.error("source", f"found {quoted(source)}. Give a base URL like http://localhost:8000/v1.")
        try:
            url = urlsplit(source.replace(PORT, "1"))
            has_host = bool(url.hostname) and url.port != 0
        except ValueError:
            raise wrong from None
        parameters = parse_qs(url.query, keep_blank_values=True)
        if url.username or url.password or not set(parameters) <= set(_HARMLESS_PARAMETERS):
            advice = f"Use `options.key_variable` for a key. A query may hold only {', '.join(_HARMLESS_PARAMETERS)}."
            raise self.error("source", f"the URL would be committed. {advice}")
        if self.options.live and source.startswith(("ws://", "wss://")):
            source = f"http{source.removeprefix('ws')}"
        if not has_host or not source.lower().startswith(("http://", "https://")):
            raise wrong
        base, mark, query = source.partition("?")
        base = base.rstrip("/").removesuffix("/realtime") if url.path.strip("/") else f"{base.rstrip('/')}/v1"
        return f"{base}{mark}{query}"

    def _start_server(self, words: Sequence[str]) -> None:
        if _is_listening(self._endpoint.url):  # that server's transcripts would be cached as this command's
            advice = f"Stop it, or write {PORT} for the port, both here and in `source`, to have a free one chosen."
            raise self.error("options.launch", f"something already answers at {self._endpoint.url}. {advice}")
        try:
            self._server = Child(words, folder=self.root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        except OSError as error:
            raise self.error("options.launch", f"it could not be started ({cause(error)}).") from None
        self._server_output = Tail(self._server.process.stdout)

    def _wait_until_ready(self) -> None:
        """Wait until the launched server answers. One without a /health route is ready once it says so, with a 404."""
        import httpx

        url, timeout = self._endpoint.url, self.options.load_timeout
        deadline, complaint = time.monotonic() + timeout, ""
        with httpx.Client(transport=httpx.HTTPTransport(), timeout=_PATIENCE_SECONDS) as client:  # with no proxy
            while not complaint:
                with suppress(httpx.HTTPError):
                    if client.get(urljoin(url, "/health")).status_code not in _STILL_LOADING:
                        return
                if self._server.process.poll() is not None:
                    complaint = f"the server ended ({self._server.ending()}) before it was ready."
                elif time.monotonic() > deadline:
                    advice = "Check its port, or raise `options.load_timeout`."
                    complaint = f"nothing answered at {url} in {timeout:g} s. {advice}"
                time.sleep(_POLL_SECONDS)
        raise self.error("options.launch", f"{complaint} {self._last_words()}")

    def _last_words(self) -> str:
        """Stop the launched server, and give a sentence with the end of what it printed."""
        self._server.stop(grace=_GRACE_SECONDS)
        output = self._endpoint.safe_message(self._server_output.text(), length=500)
        return f"Its output ends: {output}" if output else "It printed nothing."


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _is_listening(url: str) -> bool:
    _, host, port = origin_of(url)
    try:
        socket.create_connection((host, port or 0), _PATIENCE_SECONDS).close()
    except OSError:
        return False
    return True
