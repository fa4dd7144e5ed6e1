"""Live recognition with real parts: a generator in its own process, and PocketSphinx behind a WebSocket."""

import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from asrsnap.engines.base import Request
from asrsnap.engines.registry import make_engine
from asrsnap.settings import Model
from judging import made_up_words
from live_server import live_server
from projects import write_tone

LISTENER = """
import os

def listen(chunks, context, **hints):
    if context == "yield a number":
        yield 1
    words, seconds = context.split(), -float(os.environ.get("LATE", 0))
    for chunk in chunks:
        seconds += len(chunk) / 16000
        yield " ".join(words[: max(0, int(seconds / 0.25))])
    yield {"text": context, "language": "en"}

def returns(chunks, **hints):
    return "send"
"""


def outcomes_of(root, source, *contexts, **options):
    (root / "listener.py").write_text(LISTENER)
    with closing(make_engine("main", Model(engine="python", source=source, options=options), root)) as engine:
        return engine.transcribe([Request("a", np.zeros(16_000 * 30, np.float32), context=text) for text in contexts])


def test_a_generator_is_timed_by_the_audio_that_it_has_taken(tmp_path):
    words = made_up_words(count=100)
    long, wrong = outcomes_of(tmp_path, "listener:listen", " ".join(words), "yield a number", live={"chunk": 0.25})
    transcript = long.transcript
    assert transcript.text == " ".join(words)
    assert transcript.language == "en"
    assert transcript.live.words == tuple((word, 0.25 * number) for number, word in enumerate(words, 1))
    assert transcript.live.duration == 30
    assert transcript.live.taken_back == ()
    assert not transcript.live.by_clock
    assert "as a string, and yielded 1" in wrong.reason


@pytest.mark.parametrize(
    ("source", "options", "advice"),
    [("listener:returns", {"live": True}, "must yield the text"), ("listener:listen", {}, "add `live: true`")],
)
def test_a_function_of_the_wrong_kind_says_what_to_change(tmp_path, source, options, advice):
    assert advice in outcomes_of(tmp_path, source, "send", **options)[0].reason


def test_a_delay_fails_the_gate_and_a_tolerated_one_rewrites_nothing(quick):
    text = "please send the boxes to the depot"
    options = {"live": {"chunk": 0.125}, "context": "{text}", "variables": ["LATE"], "cache": True}
    quick.listening([text]).params({"main": {"engine": "python", "source": "listener:listen", "options": options}})
    write_tone(quick.root / "corpus/c1.wav", seconds=3)
    quick.write("listener.py", LISTENER)
    accepted = quick.accept().snapshots()
    assert b'first_word: 0.25\nshown:\n  0.25 "please"\n  0.50 "send"\n' in accepted["main/c1.snap"]
    assert "1 from the cache" in quick("asrsnap run")

    quick("asrsnap run", LATE="0.125")
    quick("pytest --snapshot-update", LATE="0.125")
    assert not quick.changed_since(accepted)

    quick("asrsnap run", LATE="0.75")
    assert "words come 0.75 s later" in quick("pytest", status=1, LATE="0.75")
    quick("pytest --snapshot-update", LATE="0.75")
    quick("pytest", LATE="0.75")


def test_pocketsphinx_directly_and_behind_a_server_that_starts_to_repeat_itself(quick, speech):
    import sphinx_listener

    references = {"home/no": "No, thank you.", "home/lights-on": "Turn on the lights."}
    rows = [
        {"id": clip, "audio": speech(clip).name, "text": text, "language": "en"} for clip, text in references.items()
    ]
    (quick.root / "corpus").mkdir(exist_ok=True)
    for clip in references:
        shutil.copy(speech(clip), quick.root / "corpus")
    shutil.copy(Path(sphinx_listener.__file__), quick.root)
    quick.clips(rows)

    def listen(chunks, connection):
        # It waits for all the audio, since decoding in this process would hold up the sender.
        return sphinx_listener.listen([chunk / 32768 for chunk in chunks])

    def listen_and_repeat(chunks, connection):
        list(chunks)
        yield "no thank you"

    with live_server("vllm", listen) as server:
        direct = {"engine": "python", "source": "sphinx_listener:listen", "options": {"live": True}}
        served = {"engine": "openai", "source": server.url, "options": {"live": {"session": 2}}}
        quick.params({"direct": direct, "served": served})
        quick.accept()
        for model in ("direct", "served"):
            assert [row["text"] for row in quick.record(model).values()] == ["no thank you", "turn on the lights"]
        assert quick.record("direct")["home/lights-on"]["live"]["taken_back"]
        server.listen = listen_and_repeat
        quick("asrsnap run served")
    assert "an earlier utterance repeated" in quick("pytest -k lights", status=1)


@pytest.mark.parametrize("engine", ["python", "openai"])
def test_the_gate_reads_a_live_engines_options_without_numpy(quick, engine):
    code = f"import sys, asrsnap.engines.{engine}.engine; print('numpy' in sys.modules)"
    assert quick(["python", "-c", code]) == "False\n"
