"""Headers, and keeping keys out of messages."""

import html
import json
from urllib.parse import quote

import pytest

from asrsnap.engines.openai.credentials import Credentials
from asrsnap.engines.openai.options import ServerOptions
from asrsnap.errors import AsrsnapError

KEY = 'made-up/0123+4567&89"ab\\cd='


def credentials(**options):
    return Credentials(ServerOptions(**options), lambda key, complaint: AsrsnapError(f"{key}: {complaint}"))


def in_json(text):
    return json.dumps(text)[1:-1].replace("/", "\\/")


@pytest.mark.parametrize(
    "escaped",
    [
        KEY,
        in_json(KEY),
        in_json(in_json(KEY)),
        repr(KEY)[1:-1],
        quote(KEY, safe=""),
        quote(quote(KEY, safe="")),
        html.escape(KEY),
        html.escape(html.escape(KEY)),
        "".join(f"\\u{ord(character):04X}" for character in KEY),
        "".join(f"&#{ord(character)};" for character in KEY),
    ],
)
def test_a_key_is_hidden_in_any_escaping(monkeypatch, escaped):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert credentials().safe_message(f"bad key {escaped}!") == "bad key [key]!"


def test_a_part_of_a_key_is_hidden_in_a_message(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789abcdefghij")
    assert credentials().safe_message("bad key sk-0123456789ab...\x1b") == "bad key sk-[key]...\\u001b"


def test_a_placeholder_is_left_alone(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "EMPTY")
    assert credentials().hide("THE BOX IS EMPTY") == "THE BOX IS EMPTY"


def test_a_headers_variable_is_filled_in_and_hidden(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("TOKEN", "0123456789")
    made = credentials(headers={"Authorization": "Token ${TOKEN}", "X-Team": "speech"})
    assert made.headers == {"authorization": "Token 0123456789", "x-team": "speech"}
    assert made.hide("not 0123456789") == "not [key]"


@pytest.mark.parametrize(
    ("headers", "complaint"),
    [
        ({"api-key": "0123456789"}, "would be committed"),
        ({"X-Team": "${NO_SUCH_TEAM}"}, "NO_SUCH_TEAM is not set"),
        ({"X-Team": "a\nb"}, "printable ASCII"),
        ({"X-Team": "5 $"}, "for a dollar sign"),
    ],
)
def test_a_header_that_cannot_be_sent_is_refused(headers, complaint):
    with pytest.raises(AsrsnapError, match=complaint):
        credentials(headers=headers)
