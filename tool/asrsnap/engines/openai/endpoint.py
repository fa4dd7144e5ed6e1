"""A server's address and headers: who is sent the key, what may go through a proxy, and hiding the secrets."""

import ipaddress
import os
import re
from collections.abc import Callable, Iterable
from string import Template
from urllib.parse import urlsplit

from asrsnap.engines.openai.options import ServerOptions
from asrsnap.errors import AsrsnapError
from asrsnap.wording import printable, shortened

_OPENAI_KEY = "OPENAI_API_KEY"
_DEFAULT_PORTS = {"http": 80, "https": 443}
_HIDDEN = "[key]"
_SHORTEST_SECRET = 8  # characters; a placeholder such as EMPTY may also be a word of a transcript
_FRAGMENT = re.compile(rf"[A-Za-z0-9]{{{_SHORTEST_SECRET},}}")
_KEY_HEADERS = ("authorization", "api-key", "x-api-key")
_LONGEST_READ = 20_000  # characters of a message that are searched for secrets; the rest is dropped


class Endpoint:
    """A base URL, and the headers for it with the key and any other variable filled in from the environment."""

    def __init__(self, url: str, options: ServerOptions, error: Callable[[str, str], AsrsnapError]) -> None:
        self.url = url
        self._error = error
        self._is_launched = options.launch is not None
        scheme, host, _ = origin_of(url)
        self.is_openai = scheme == "https" and f".{host}".endswith(".api.openai.com")
        self.key_variable = options.key_variable or (_OPENAI_KEY if self.is_openai else None)
        # OpenAI's key is hidden even if it is not sent, since a launched server can read it and print it.
        self._secrets = [os.environ.get(_OPENAI_KEY, "").strip()]
        self.headers: dict[str, str] = {}
        if self.key_variable and (key := self._read_variable(self.key_variable, option="options.key_variable")):
            self.headers["authorization"] = f"Bearer {key}"
        for name, written in options.headers.items():
            self.headers[name.lower()] = self._header_value(name, written)
        self._secrets = [secret for secret in self._secrets if len(secret) >= _SHORTEST_SECRET]
        self._pattern = _any_spelling_of(self._secrets)

    def url_of(self, route: str) -> str:
        base, mark, query = self.url.partition("?")
        return f"{base}/{route}{mark}{query}"

    def headers_for(self, url: str) -> dict[str, str]:
        """Any header may hold a key, so none follows a redirect, unless to this server or to its HTTPS port."""
        own, other = origin_of(self.url), origin_of(url)
        host = own[1]
        is_upgrade = (own, other) == (("http", host, 80), ("https", host, 443))
        return self.headers if own == other or is_upgrade else {}

    def is_direct(self, url: str) -> bool:
        """Whether the URL is on this machine. A proxy could not reach it, and would see the audio and the key."""
        host = origin_of(url)[1]
        if f".{host}".rstrip(".").endswith(".localhost") or (self._is_launched and host == origin_of(self.url)[1]):
            return True
        try:
            address = ipaddress.ip_address(host.removeprefix("::ffff:"))
        except ValueError:
            return False
        return address.is_loopback or address.is_unspecified

    def hide(self, text: str) -> str:
        """The text with no secret in it, however that was escaped. Servers quote a rejected key back."""
        return self._pattern.sub(_HIDDEN, text) if self._secrets else text

    def safe_message(self, message: str, length: int = 300) -> str:
        """A server's complaint as one short line, without even a part of a secret."""

        def hide_fragment(found: re.Match[str]) -> str:
            return _HIDDEN if any(found[0] in secret for secret in self._secrets) else found[0]

        hidden = _FRAGMENT.sub(hide_fragment, self.hide(message[:_LONGEST_READ]))
        return printable(shortened(" ".join(hidden.split()), length))

    def _header_value(self, name: str, written: str) -> str:
        option = f"options.headers.{name}"
        template = Template(written)
        if not template.is_valid() or not _fits_a_header(written):
            raise self._error(option, "write printable ASCII, with ${NAME} for a variable and $$ for a dollar sign.")
        variables = template.get_identifiers()
        if name.lower() in _KEY_HEADERS and not variables:
            raise self._error(option, "the key would be committed. Put it in a variable, and write ${NAME} here.")
        values = {variable: self._read_variable(variable, option=option) for variable in variables}
        unset = [variable for variable, value in values.items() if not value]
        if unset:
            raise self._error(option, f"${unset[0]} is not set.")
        return template.substitute(values).strip()

    def _read_variable(self, variable: str, *, option: str) -> str:
        value = os.environ.get(variable, "").strip()
        if not _fits_a_header(value):
            raise self._error(option, f"${variable} holds characters that no key has.")
        self._secrets.append(value)
        return value


def origin_of(url: str) -> tuple[str, str, int | None]:
    """The scheme, host and port."""
    parts = urlsplit(url)
    return parts.scheme, parts.hostname or "", parts.port or _DEFAULT_PORTS.get(parts.scheme)


def _fits_a_header(text: str) -> bool:
    return text.isascii() and text.isprintable()


def _any_spelling_of(secrets: Iterable[str]) -> re.Pattern[str]:
    longest_first = sorted(secrets, key=len, reverse=True)
    return re.compile("|".join("".join(map(_spellings, secret)) for secret in longest_first), re.IGNORECASE)


def _spellings(character: str) -> str:
    """A pattern for a character as it is, or as JSON, Python, a URL or HTML would escape it, even repeatedly."""
    code = ord(character)
    escapes = [
        rf"\\{{1,8}}(?:u00|x){code:02x}",
        rf"%(?:25){{0,3}}{code:02x}",
        rf"&(?:amp;){{0,3}}#(?:0{{0,4}}{code}|x0{{0,4}}{code:x});",
    ]
    if character.isalnum():
        return f"(?:{'|'.join([character, *escapes])})"
    escapes += [r"&(?:amp;){0,3}[a-z]{2,8};", rf"\\{{0,8}}{re.escape(character)}"]
    return f"(?:{'|'.join(escapes)})"
