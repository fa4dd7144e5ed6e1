import pytest

from http_server import scripted_server, use_as_proxy


@pytest.fixture
def server():
    with scripted_server() as running:
        yield running


@pytest.fixture
def proxy(monkeypatch):
    """A server that the environment names as the proxy for everything."""
    with scripted_server() as running:
        use_as_proxy(running, monkeypatch)
        yield running
