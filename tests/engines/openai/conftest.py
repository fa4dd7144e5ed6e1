import pytest

from http_server import scripted_server


@pytest.fixture
def server():
    with scripted_server() as running:
        yield running
