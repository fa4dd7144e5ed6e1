"""The `openai` engine: a server that speaks OpenAI's protocol, over HTTP or live over a WebSocket."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from asrsnap.engines.openai.credentials import Credentials
from asrsnap.engines.openai.faults import Fault
from asrsnap.engines.openai.options import ServerOptions
from asrsnap.engines.protocol import Digest, Engine, Identity, Outcome, Request
from asrsnap.errors import AsrsnapError
from asrsnap.records.transcript import Recognition
from asrsnap.settings.params import Model
from asrsnap.wording import quoted

if TYPE_CHECKING:
    from asrsnap.engines.command_lines import CommandLine
    from asrsnap.engines.openai.launching import LaunchedServer

PORT = "{port}"  # in `source` and `launch`, stands for a free port
_ROUNDS_IN_A_BATCH = 4  # so that few connections stand idle while a batch's last clips finish


class ServerEngine(Engine):
    options_type = ServerOptions
    options: ServerOptions

    def __init__(self, name: str, model: Model, root: Path) -> None:
        super().__init__(name, model, root)
        conflicts = self.options.conflicts()
        if conflicts:
            option = next(iter(conflicts))
            raise self.error(f"options.{option}", conflicts[option])
        self._url = self._base_url()
        self._launch = self._command_line()
        self._launched: LaunchedServer | None = None
        self._held = ExitStack()
        self.session_size = self.options.live.session if self.options.live else 1
        self.batch_size = _ROUNDS_IN_A_BATCH * self.options.concurrency * self.session_size

    def identify(self, digest: Digest, *, online: bool) -> Identity:
        """Nothing shows which weights a server has, so it is known by its command line or by a declared revision."""
        if self._launch:
            return self._launch.identity(digest, files=self.options.files, variables=self.options.variables)
        if self.model.revision:
            return Identity(f"{self.options.model or 'server'}@{self.model.revision}")
        return Identity(None)

    def project_files(self) -> list[Path]:
        from asrsnap.engines.fingerprints import listed_files

        if not self._launch:
            return []
        return [*self._launch.named_files(), *listed_files(self, self.options.files)]

    def load(self) -> None:
        # Imported here, since the gate makes an engine only to ask what it is.
        from asrsnap.engines.openai.client import Client
        from asrsnap.engines.openai.launching import LaunchedServer

        self._credentials = Credentials(self.options, self.error)
        url = self._url
        with ExitStack() as held:
            if self._launch:
                self._launched = LaunchedServer(self, self._launch, url, self._credentials)
                held.callback(self._launched.stop)
                self._launched.wait_until_ready(self.options.load_timeout)
                url = self._launched.url
            self._client = Client(url, self.options, self._credentials)
            held.callback(self._client.close)
            self._held = held.pop_all()

    def transcribe(self, requests: Sequence[Request]) -> Sequence[Outcome]:
        outcomes = self._client.transcribe(requests)
        # A batch in which the server went down is still returned, so that what it did finish is cached.
        fatal = self._client.health.fatal
        if fatal and not any(isinstance(outcome, Recognition) for outcome in outcomes):
            raise self._giving_up(fatal)
        return outcomes

    def close(self) -> None:
        self._held.close()

    def _giving_up(self, fault: Fault) -> AsrsnapError:
        reason = self._credentials.safe_message(str(fault))
        if self._client.health.has_answered:
            complaint = f"{self._url} has stopped answering ({reason})."
            if self._launch or self.model.revision:
                complaint += " What it finished is in the cache, so the next run goes on from there."
        else:
            advice = f"Check the URL, `options.model` and ${self.options.key_variable}."
            complaint = f"{self._url} cannot be used ({reason}). {advice}"
        if self._launched:
            complaint += f" {self._launched.last_words()}"
        return self.error("source", complaint.strip())

    def _base_url(self) -> str:
        """The source as an HTTP URL to which a route's path is added."""
        source = self.model.source
        wrong = self.error("source", f"found {quoted(source)}. Give a base URL like http://localhost:8000/v1.")
        try:
            url = urlsplit(source.replace(PORT, "1"))
            has_host = bool(url.hostname) and url.port != 0
        except ValueError:
            raise wrong from None
        if url.username or url.password or url.query:
            raise self.error("source", f"the URL would be committed; put the key in ${self.options.key_variable}.")
        if self.options.live and source.startswith(("ws://", "wss://")):
            source = f"http{source.removeprefix('ws')}"
        if not has_host or not source.lower().startswith(("http://", "https://")):
            raise wrong
        if not url.path.strip("/"):
            return f"{source.rstrip('/')}/v1"
        return source.rstrip("/").removesuffix("/realtime")

    def _command_line(self) -> "CommandLine | None":
        line = self.options.launch
        if (PORT in self._url) != (PORT in (line or "")):
            raise self.error("source", f"write {PORT} both here and in `options.launch`, or in neither.")
        if line is None:
            return None
        from asrsnap.engines.command_lines import CommandLine

        return CommandLine(self, "options.launch", line, ignored=self.options.ignore)
