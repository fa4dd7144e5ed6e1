"""The `qwen` engine, through the real package, on a tiny checkpoint that knows a few clips by heart."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest

from asrsnap import score
from asrsnap.corpus.audio import RATE, decode
from asrsnap.engines.protocol import Failure, Request
from asrsnap.engines.registry import make_engine
from asrsnap.records.transcript import Transcript
from asrsnap.settings.params import Model

SAID = {"home/yes": "Yes, please.", "home/stop": "Stop the music.", "home/no": "No."}
LOOPING = "home/lights-on"


@pytest.fixture(scope="module")
def audio(speech):
    return {clip: decode(speech(clip)) for clip in [*SAID, LOOPING]}


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory, audio):
    from qwen_checkpoints import teach

    lessons = [(audio[clip], "", f"language English<asr_text>{text}", True) for clip, text in SAID.items()]
    lessons.append((audio["home/no"], "Noé", "language French<asr_text>Noé.", True))
    lessons.append((audio[LOOPING], "", "language English<asr_text>" + "on " * 24, False))
    return teach(tmp_path_factory.mktemp("qwen"), lessons)


@pytest.fixture(scope="module")
def package(checkpoint):
    from qwen_asr import Qwen3ASRModel

    return Qwen3ASRModel.from_pretrained(str(checkpoint), max_new_tokens=70)


def engine_for(source, **options):
    engine = make_engine(
        "main",
        Model(engine="qwen", source=str(source), options={"device": "cpu", "max_new_tokens": 70} | options),
        Path(),
    )
    engine.load()
    return engine


def test_it_says_what_the_package_says(checkpoint, package, audio):
    theirs = package.transcribe([(samples, RATE) for samples in audio.values()])
    ours = engine_for(checkpoint).transcribe([Request(clip, samples) for clip, samples in audio.items()])
    assert [one.transcript.text for one in ours] == [one.transcript.text for one in theirs]
    assert [(one.transcript.text, one.transcript.language, one.transcript.flags) for one in ours[:3]] == [
        (text, "en", ()) for text in SAID.values()
    ]


def test_a_loop_and_truncation_that_the_package_hides(checkpoint, package, audio):
    (ours,) = engine_for(checkpoint).transcribe([Request("a", audio[LOOPING])])
    assert len(package.transcribe((audio[LOOPING], RATE))[0].transcript.text) < 10
    assert (ours.transcript.flags, ours.telemetry.tokens) == (("loop", "truncated"), 70)
    (cut,) = engine_for(checkpoint, max_new_tokens=7).transcribe([Request("a", audio["home/stop"])])
    assert (cut.text, cut.flags) == ("Stop", ("truncated",))


@pytest.mark.parametrize("options", [{}, {"dtype": "bfloat16", "attention": "eager"}])
def test_context_forced_language_and_refusals(checkpoint, audio, options):
    hinted, forced, short, odd = engine_for(checkpoint, **options).transcribe([
        Request("a", audio["home/no"], context="Noé"),
        Request("b", audio["home/yes"], language="en"),
        Request("c", np.zeros(200, np.float32)),
        Request("d", audio["home/yes"], language="sw"),
    ])  # fmt: skip
    assert (hinted.text, hinted.language, forced.text, forced.language) == ("Noé.", "fr", "Yes, please.", "")
    assert isinstance(short, Failure) and isinstance(odd, Failure)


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
def test_confirming_gives_what_decoding_gives(checkpoint, audio, expected, confirmed):
    engine = engine_for(checkpoint)
    plain = [Request("a", audio["home/stop"]), Request("b", audio["home/no"])]
    decoded = engine.transcribe(plain)
    checked = engine.transcribe(
        [replace(plain[0], expected=expected), replace(plain[1], expected=decoded[1].transcript)]
    )
    assert [(one.transcript.text, one.transcript.language, one.telemetry.tokens) for one in checked] == [
        (one.transcript.text, one.transcript.language, one.telemetry.tokens) for one in decoded
    ]
    assert [one.telemetry.confirmed for one in checked] == [confirmed, True]
    assert checked[0].telemetry.margin == pytest.approx(decoded[0].telemetry.margin, abs=0.01)


def test_word_times_come_from_the_forced_aligner(checkpoint, audio, tmp_path):
    from qwen_asr import Qwen3ForcedAligner

    from qwen_checkpoints import make_aligner

    aligner = str(make_aligner(tmp_path))
    (ours,) = engine_for(checkpoint, timestamps=True, aligner=aligner).transcribe([Request("a", audio["home/stop"])])
    (theirs,) = Qwen3ForcedAligner.from_pretrained(aligner).align(
        (audio["home/stop"], RATE), ours.transcript.text, "English"
    )
    assert list(ours.transcript.words) == [(item.text, item.start_time, item.end_time) for item in theirs]
    assert [word.text for word in ours.transcript.words] == ["Stop", "the", "music"]


def test_the_vllm_call_fits_the_packages_own_code(checkpoint, audio, monkeypatch):
    """vLLM itself is stood in for; everything of qwen-asr's between it and us is real."""
    seen = {}

    class LLM:
        def __init__(self, **settings):
            seen.update(settings)

        def generate(self, prompts, sampling_params, use_tqdm):
            seen.update(sampling_params)
            best = SimpleNamespace(text="language English<asr_text>Yes", token_ids=[1, 2, 3], finish_reason="length")
            return [SimpleNamespace(outputs=[best]) for _ in prompts]

    vllm = ModuleType("vllm")
    vllm.LLM, vllm.SamplingParams = LLM, dict
    assert "qwen_asr" in sys.modules  # before the stand-in, so that it does not look for vLLM's insides
    monkeypatch.setitem(sys.modules, "vllm", vllm)
    (one,) = engine_for(checkpoint, backend="vllm", vllm={"gpu_memory_utilization": 0.5}).transcribe(
        [Request("a", audio["home/yes"])]
    )
    assert (one.transcript.text, one.transcript.language, one.transcript.flags, one.telemetry.tokens) == (
        "Yes",
        "en",
        ("truncated",),
        3,
    )
    assert seen == {
        "model": str(checkpoint),
        "dtype": "float32",
        "gpu_memory_utilization": 0.5,
        "temperature": 0,
        "max_tokens": 70,
    }


def test_the_three_habits_and_no_torch_when_idle(project, checkpoint, speech):
    for clip in SAID:
        shutil.copy(speech(clip), project.root / "corpus")
    project.clips([{"audio": speech(clip).name, "text": text, "language": "en"} for clip, text in SAID.items()])
    project.params({"main": {"engine": "qwen", "source": str(checkpoint)}})
    project("dvc repro")
    project("pytest --snapshot-update")
    assert "2 confirmed" in project("asrsnap run --no-cache")
    for command in ("asrsnap --help", "asrsnap run", "pytest -s"):
        imports = project(command, PYTHONPROFILEIMPORTTIME="1")
        assert " click\n" in imports and " torch\n" not in imports
    project.params({"main": {"engine": "qwen", "source": str(checkpoint), "options": {"max_new_tokens": 9}}})
    assert "3 transcribed" in project("asrsnap run")
    output = project("pytest", 1)
    assert "a new symptom: truncation" in output and "Likely cause: max_new_tokens 512 -> 9" in output


@pytest.mark.qwen_weights
def test_the_real_weights(speech):
    engine, request = engine_for("Qwen/Qwen3-ASR-0.6B"), Request("a", decode(speech("pharmacy/dose-1")))
    (heard,) = engine.transcribe([request])
    assert (
        score("Take 15 milligrams at night.", heard.transcript.text).mixed.errors,
        heard.transcript.language,
        heard.transcript.flags,
    ) == (
        0,
        "en",
        (),
    )
    assert engine.transcribe([replace(request, expected=heard.transcript)])[0].telemetry.confirmed
