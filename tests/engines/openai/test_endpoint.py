"""Who is sent the key, what goes through a proxy, and keeping keys out of messages."""

import html
import json
from urllib.parse import quote

import pytest

from asrsnap.engines.openai.endpoint import Endpoint
from asrsnap.engines.openai.options import ServerOptions
from asrsnap.errors import AsrsnapError
from http_server import ask, redirect, scripted_server
from live_server import live_server

KEY = 'made-up/0123+4567&89"ab\\cd='


def endpoint(url="http://127.0.0.1:8000/v1", **options):
    """It only decides: nothing is sent to the URL."""
    return Endpoint(url, ServerOptions(**options), lambda key, complaint: AsrsnapError(f"{key}: {complaint}"))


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
    assert endpoint().safe_message(f"bad key {escaped}!") == "bad key [key]!"


def test_a_part_of_a_key_is_hidden_in_a_message(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789abcdefghij")
    assert endpoint().safe_message("bad key sk-0123456789ab...\x1b") == "bad key sk-[key]...\\u001b"


def test_a_placeholder_is_left_alone(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "EMPTY")
    assert endpoint().hide("THE BOX IS EMPTY") == "THE BOX IS EMPTY"


def test_a_headers_variable_is_filled_in_and_hidden(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("TOKEN", "0123456789")
    made = endpoint(headers={"Authorization": "Token ${TOKEN}", "X-Team": "speech"})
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
        endpoint(headers=headers)


@pytest.mark.parametrize(
    ("url", "is_sent"),
    [
        ("https://api.openai.com/v1", True),
        ("https://EU.api.openai.com/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example.com/v1", False),
        ("https://example.com/api.openai.com", False),
        ("http://127.0.0.1:8000/v1", False),
    ],
)
def test_openais_key_goes_to_openai_alone(monkeypatch, url, is_sent):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert endpoint(url).headers == ({"authorization": f"Bearer {KEY}"} if is_sent else {})


def test_another_server_gets_the_key_that_is_named(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("ASR_KEY", "ours")
    assert endpoint(key_variable="ASR_KEY").headers == {"authorization": "Bearer ours"}


@pytest.mark.parametrize(
    ("target", "is_sent"),
    [
        ("http://asr.example.com:80/v2", True),
        ("https://asr.example.com/v1", True),
        ("http://asr.example.com:8000/v1", False),
        ("https://other.example.com/v1", False),
    ],
)
def test_headers_follow_a_redirect_only_within_the_server(target, is_sent):
    own = endpoint("http://asr.example.com/v1", headers={"X-Team": "speech"})
    assert bool(own.headers_for(target)) is is_sent


@pytest.mark.parametrize(
    ("host", "is_direct"),
    [
        *((host, True) for host in ("localhost", "asr.localhost", "127.0.0.2", "[::1]", "0.0.0.0")),
        *((host, False) for host in ("asr.example.com", "localhost.example.com", "192.0.2.1")),
    ],
)
def test_only_this_machine_is_spared_the_proxy(host, is_direct):
    assert endpoint().is_direct(f"http://{host}:8000/v1") is is_direct


def test_a_launched_server_is_spared_the_proxy_under_any_name():
    url = "http://gpu.example.com:8000/v1"
    assert endpoint(url, launch="serve").is_direct(url)


def test_an_upload_to_loopback_passes_the_proxy_by(server, proxy):
    assert ask(server.url)[0].transcript.text == "yes"
    assert not proxy.seen + proxy.looks


def test_a_websocket_to_loopback_passes_the_proxy_by(proxy):
    with live_server("vllm", lambda chunks, connection: ("yes" for _ in chunks)) as server:
        assert ask(server.url, live=True, model="m")[0].transcript.text == "yes"


def test_another_host_is_still_reached_through_the_proxy(proxy):
    ask("http://asr.invalid/v1")
    assert proxy.seen[0].path == "http://asr.invalid/v1/audio/transcriptions"


@pytest.fixture
def keyed(monkeypatch):
    monkeypatch.setenv("ASR_KEY", "made-up-key")
    return {"key_variable": "ASR_KEY", "headers": {"api-key": "${ASR_KEY}"}}


def test_a_redirect_takes_the_audio_along_and_leaves_the_key_behind(server, keyed):
    with scripted_server() as other:
        server.answers = [redirect("/v2/audio/transcriptions"), redirect(f"{other.url}/audio/transcriptions")]
        assert ask(server.url, **keyed)[0].transcript.text == "yes"
    assert server.seen[1].headers["api-key"] == "made-up-key"
    assert b"RIFF" in other.seen[0].body
    assert "made-up-key" not in str(other.seen[0].headers)


def test_a_redirected_websocket_leaves_the_key_behind(server, keyed):
    with live_server("vllm", lambda chunks, connection: ("yes" for _ in chunks)) as other:

        def moved(handler):
            handler.protocol_version = "HTTP/1.1"
            return redirect(f"{other.url.replace('http', 'ws')}/realtime")

        server.models = moved
        assert ask(server.url, live=True, model="m", **keyed)[0].transcript.text == "yes"
    assert server.looks[0].headers["api-key"] == "made-up-key"
    assert "made-up-key" not in str(other.handshakes[0].headers)


def test_redirects_in_a_circle_end_the_run(server):
    server.answers = [redirect("/v1/audio/transcriptions")]
    with pytest.raises(AsrsnapError, match="bad redirect"):
        ask(server.url)
