"""The headers of a request, and keeping the secrets in them out of everything that is stored or printed."""

import os
import re
from collections.abc import Callable, Iterable
from string import Template

from asrsnap.engines.openai.options import ServerOptions
from asrsnap.errors import AsrsnapError
from asrsnap.wording import printable, shortened

_HIDDEN = "[key]"
_SHORTEST_SECRET = 8  # characters; a placeholder such as EMPTY may also be a word of a transcript
_FRAGMENT = re.compile(rf"[A-Za-z0-9]{{{_SHORTEST_SECRET},}}")
_KEY_HEADERS = ("authorization", "api-key", "x-api-key")
_LONGEST_READ = 20_000  # characters of a message that are searched for secrets; the rest is dropped


class Credentials:
    """The headers, with the key and any other variable filled in from the environment."""

    def __init__(self, options: ServerOptions, error: Callable[[str, str], AsrsnapError]) -> None:
        self._error = error
        self._secrets: list[str] = []
        self.headers: dict[str, str] = {}
        key = self._read_variable(options.key_variable, option="options.key_variable")
        if key:
            self.headers["authorization"] = f"Bearer {key}"
        for name, written in options.headers.items():
            self.headers[name.lower()] = self._header_value(name, written)
        self._pattern = _any_spelling_of(self._secrets)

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
        if len(value) >= _SHORTEST_SECRET:
            self._secrets.append(value)
        return value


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
