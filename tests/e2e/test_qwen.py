"""Qwen3-ASR through a real library, on a tiny checkpoint that knows a few clips by heart.

With transformers 4 that is the `qwen` engine and the qwen-asr package. With 5 it is the `transformers` engine.
"""

import shutil
from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest

from asrsnap import score
from asrsnap.corpus.audio import RATE, decode
from asrsnap.engines.protocol import Failure, Request
from asrsnap.errors import AsrsnapError
from asrsnap.records.transcript import Transcript
from projects import sh
from torch_engines import TRANSFORMERS_5, drop_tensor, evidence, kept, linked_copy, loaded

TAUGHT = {"home/yes": "Yes, please.", "home/stop": "Stop the music.", "home/no": "No."}
LOOPING = "home/lights-on"
TOKEN_LIMIT = 70

needs_the_package = pytest.mark.skipif(TRANSFORMERS_5, reason="qwen-asr needs transformers 4")


@pytest.fixture(scope="module")
def library():
    return import_module("native_qwen_checkpoints" if TRANSFORMERS_5 else "qwen_checkpoints")


@pytest.fixture(scope="module")
def audio(speech):
    return {clip: decode(speech(clip)) for clip in [*TAUGHT, LOOPING]}


@pytest.fixture(scope="module")
def checkpoint(library, audio):
    from qwen_teaching import Lesson

    lessons = [Lesson(audio[clip], f"language English<asr_text>{text}") for clip, text in TAUGHT.items()]
    lessons.append(Lesson(audio["home/no"], "language French<asr_text>Noé.", context="Noé"))
    lessons.append(Lesson(audio[LOOPING], "language English<asr_text>" + "on " * 24, ends=False))
    return kept(library.make_taught, lessons)


@pytest.fixture(scope="module")
def engine_with(library, checkpoint):
    return lambda **options: loaded(library.ENGINE, checkpoint, **{"max_new_tokens": TOKEN_LIMIT} | options)


@pytest.fixture(scope="module")
def engine(engine_with):
    return engine_with()


def test_it_writes_what_the_library_writes_and_flags_what_that_hides(library, checkpoint, engine, audio):
    theirs = library.library_texts(checkpoint, list(audio.values()), max_new_tokens=TOKEN_LIMIT)
    *ours, looping = engine.transcribe([Request(clip, samples) for clip, samples in audio.items()])
    assert [one.transcript.text for one in [*ours, looping]] == theirs
    assert [evidence(one) for one in ours] == [(text, "en", ()) for text in TAUGHT.values()]
    assert len(theirs[-1]) < 10
    assert (looping.transcript.flags, looping.telemetry.tokens) == (("loop", "truncated"), TOKEN_LIMIT)
    assert all(one.telemetry.log_probs is None for one in ours)


def test_a_text_over_the_token_limit_is_truncated_and_never_confirmed(engine_with, audio):
    request = Request("a", audio["home/stop"], expected=Transcript("Stop the music.", "en"))
    (cut,) = engine_with(max_new_tokens=7).transcribe([request])
    assert evidence(cut) == ("Stop", "en", ("truncated",))


@pytest.mark.parametrize("options", [{}, {"dtype": "bfloat16", "attention": "eager"}])
def test_context_and_forced_language(engine_with, audio, options):
    requests = [
        Request("a", audio["home/no"], context="Noé"),
        Request("b", audio["home/yes"], language="sw"),
        Request("c", audio["home/yes"], language="en"),
    ]
    hinted, unknown, forced = engine_with(**options).transcribe(requests)
    assert (evidence(hinted), evidence(forced)) == (("Noé.", "fr", ()), ("Yes, please.", "", ()))
    assert "cannot be forced to sw" in unknown.reason


@needs_the_package
def test_too_few_samples_fail_their_clip(engine):
    assert isinstance(engine.transcribe([Request("a", np.zeros(200, np.float32))])[0], Failure)


@pytest.mark.parametrize(
    ("expected", "confirmed"),
    [
        (Transcript("Stop the music.", "en"), True),
        (Transcript("Stop the music", "en"), False),  # right as far as it goes, but the end would not win
        (Transcript("Stop the music. Now.", "en"), False),
        (Transcript("Stop the magic.", "en"), False),
        (Transcript("Stop the music.", "fr"), False),
        (Transcript("", ""), False),
    ],
)
def test_confirming_gives_what_decoding_gives(engine, audio, expected, confirmed):
    stop, no = Request("a", audio["home/stop"]), Request("b", audio["home/no"])
    decoded = engine.transcribe([stop, no])
    checked = engine.transcribe([replace(stop, expected=expected), replace(no, expected=decoded[1].transcript)])
    assert [(one.transcript, one.telemetry.tokens) for one in checked] == [
        (one.transcript, one.telemetry.tokens) for one in decoded
    ]
    assert [one.telemetry.confirmed for one in checked] == [confirmed, True]
    assert checked[0].telemetry.margin == pytest.approx(decoded[0].telemetry.margin, abs=0.01)


def test_log_probabilities_are_the_same_by_every_path(engine, audio):
    right, wrong = Transcript("Stop the music.", "en"), Transcript("Stop the magic.", "en")
    request = Request("a", audio["home/stop"], scored=right)
    others = [replace(request, expected=right), replace(request, language="en"), replace(request, scored=wrong)]
    decoded, confirmed, forced, changed = (one.telemetry.log_probs for one in engine.transcribe([request, *others]))
    values = decoded[right.text]
    assert len(values) == len(right.text) + 1  # a token is a byte here
    assert confirmed == forced == {right.text: pytest.approx(values, abs=0.002)}
    assert changed[right.text] == pytest.approx(values, abs=0.002)
    first_wrong = wrong.text.index("a")
    assert changed[wrong.text][:first_wrong] == pytest.approx(values[:first_wrong], abs=0.002)
    assert changed[wrong.text][first_wrong] < values[first_wrong] - 2


def test_a_missing_tensor_is_refused(library, checkpoint, tmp_path):
    drop_tensor(linked_copy(checkpoint, tmp_path), library.LAST_NORM)
    with pytest.raises(AsrsnapError, match=f"is missing 1 tensor, .*{library.LAST_NORM}"):
        loaded(library.ENGINE, tmp_path)


@needs_the_package
def test_a_native_checkpoint_asks_for_transformers_5(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "qwen3_asr", "audio_config": {}}')
    with pytest.raises(AsrsnapError, match=r"needs transformers 5\.13"):
        loaded("transformers", tmp_path)


@needs_the_package
def test_word_times_come_from_the_forced_aligner(library, engine_with, audio, tmp_path):
    from qwen_asr import Qwen3ForcedAligner

    aligner = str(library.make_aligner(tmp_path))
    request = Request("a", audio["home/stop"], scored=Transcript("Stop the music.", "en"))
    (ours,) = engine_with(timestamps=True, aligner=aligner).transcribe([request])
    (theirs,) = Qwen3ForcedAligner.from_pretrained(aligner).align(
        (request.samples, RATE), ours.transcript.text, "English"
    )
    assert list(ours.transcript.words) == [(item.text, item.start_time, item.end_time) for item in theirs]
    assert [word.text for word in ours.transcript.words] == ["Stop", "the", "music"]
    assert list(ours.telemetry.log_probs) == ["Stop the music."]


def test_a_project_is_gated_and_imports_no_torch_when_idle(quick, library, checkpoint, speech):
    for clip in TAUGHT:
        shutil.copy(speech(clip), quick.root / "corpus")
    quick.clips([{"audio": speech(clip).name, "text": text, "language": "en"} for clip, text in TAUGHT.items()])
    model = {"engine": library.ENGINE, "source": str(checkpoint), "options": {"max_new_tokens": 512}}
    quick.params({"main": model})
    quick("asrsnap run")
    quick("pytest --snapshot-update")
    assert "2 confirmed" in quick("asrsnap run --no-cache")
    for command in ("asrsnap --help", "asrsnap run", "pytest -s"):
        imports = sh(quick.root, command, PYTHONPROFILEIMPORTTIME="1")
        assert " click\n" in imports and " torch\n" not in imports

    quick.params({"main": model | {"options": {"max_new_tokens": 9}}})
    assert "3 transcribed" in quick("asrsnap run")
    output = quick("pytest", 1)
    assert "truncation" in output and "max_new_tokens 512 -> 9" in output


@pytest.mark.qwen_weights
def test_the_real_weights(library, speech):
    engine = loaded(library.ENGINE, "Qwen/Qwen3-ASR-0.6B-hf" if TRANSFORMERS_5 else "Qwen/Qwen3-ASR-0.6B")
    request = Request("a", decode(speech("pharmacy/dose-1")))
    transcript = engine.transcribe([request])[0].transcript
    assert score("Take 15 milligrams at night.", transcript.text).mixed.errors == 0
    assert (transcript.language, transcript.flags) == ("en", ())
    assert engine.transcribe([replace(request, expected=transcript)])[0].telemetry.confirmed
