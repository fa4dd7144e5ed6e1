"""A server as a project's model: what is cached, and what is stored."""

from http_server import Answer, busy, ok

KEY = "sk-test/0123456789"
YES = ok({"text": "yes"})


def test_caching_needs_a_revision_and_the_key_reaches_no_file(server, quick):
    entry = {"engine": "openai", "source": server.url, "options": {"concurrency": 1, "key_variable": "OPENAI_API_KEY"}}
    quick.listening(["yes", "yes"]).params({"main": entry})
    server.answers = [YES, Answer(400, "bad key " + KEY.replace("/", "\\/")), YES]
    assert "bad key [key]" in quick("asrsnap run", status=2, OPENAI_API_KEY=KEY)
    assert server.seen[0].headers["Authorization"] == f"Bearer {KEY}"
    assert not any(b"0123456789" in path.read_bytes() for path in quick.root.rglob("*") if path.is_file())
    assert "2 transcribed. Not cached" in quick("asrsnap run")
    quick.params({"main": entry | {"revision": "2026-12"}})
    quick("asrsnap run")
    assert "2 from the cache" in quick("asrsnap run")


def test_the_next_run_goes_on_from_where_the_server_went_down(server, quick):
    options = {"concurrency": 1, "retries": 0, "max_failures": 1}
    quick.listening(["yes"] * 6).params(
        {"main": {"engine": "openai", "source": server.url, "revision": "1", "options": options}}
    )
    server.answers = [YES, YES, busy()]
    assert "has stopped answering" in quick("asrsnap run", status=2)
    server.answers = [YES]
    assert "2 from the cache" in quick("asrsnap run")


def test_a_server_that_newly_needs_a_repair_fails_until_it_is_accepted(server, quick):
    entry = {"engine": "openai", "source": server.url, "revision": "1"}
    quick.listening(["yes"]).params({"main": entry})
    server.answers = [YES]
    quick("asrsnap run")
    quick("asrsnap accept")
    server.answers = [ok({"text": "language English<asr_text>yes"})]
    quick.params({"main": entry | {"revision": "2"}})
    quick("asrsnap run")
    assert "1 from the cache" in quick("asrsnap run")
    assert "needs a new repair: language prefix" in quick("asrsnap diff --exit-code", status=1)
    quick("asrsnap accept")
    assert "repairs: language prefix\n" in next(quick.root.glob("snapshots/main/*.snap")).read_text()
    quick("asrsnap diff --exit-code")
