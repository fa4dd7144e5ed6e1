"""The `qwen` engine's vLLM backend. vLLM is stood in for; all of qwen-asr between it and the engine is real."""

import json
import os
import sys
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest

from asrsnap.audio.samples import RATE
from asrsnap.engines.base import Request
from torch_engines import TRANSFORMERS_5, evidence, kept, loaded

pytestmark = pytest.mark.skipif(TRANSFORMERS_5, reason="qwen-asr needs transformers 4")

HEADING = "language English<asr_text>"
# What the stand-in makes of the first so many seconds of audio. It changes its mind about the third word.
STREAM = {2: "Send the bo", 4: "Send the parcel to", 5: "Send the parcel to Ann."}


class StandIn:
    """Replies with what `reply(seconds of audio)` gives, less what the prompt already holds of it."""

    def __init__(self):
        self.settings = {}
        self.reply = lambda seconds: HEADING + STREAM[seconds]
        self.finish_reason = "stop"

    def start(self, **settings):
        self.settings = settings | {"processes": os.environ.get("VLLM_WORKER_MULTIPROC_METHOD")}
        return SimpleNamespace(generate=self.generate)

    def generate(self, prompts, sampling_params, use_tqdm):
        self.settings |= sampling_params
        return [SimpleNamespace(outputs=[self._continue(prompt)]) for prompt in prompts]

    def _continue(self, prompt):
        (samples,) = prompt["multi_modal_data"]["audio"]
        written = prompt["prompt"].rpartition("assistant")[2]
        reply = self.reply(round(len(samples) / RATE))
        assert reply.startswith(written)
        text = reply.removeprefix(written)
        return SimpleNamespace(text=text, token_ids=text.split(), finish_reason=self.finish_reason)


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    """Only its processor is read. This imports qwen-asr before the stand-in exists, or it would look inside it."""
    from qwen_checkpoints import make_processor

    folder = tmp_path_factory.mktemp("qwen")
    make_processor().save_pretrained(folder)
    (folder / "config.json").write_text(json.dumps({"model_type": "qwen3_asr", "thinker_config": {}}))
    return folder


@pytest.fixture
def vllm(checkpoint, monkeypatch):
    stand_in, module = StandIn(), ModuleType("vllm")
    module.LLM, module.SamplingParams = stand_in.start, dict
    monkeypatch.setitem(sys.modules, "vllm", module)
    monkeypatch.setattr(os, "environ", {k: v for k, v in os.environ.items() if not k.startswith("VLLM_")})
    return stand_in


def five_seconds(**fields):
    return Request("a", np.zeros(5 * RATE, np.float32), **fields)


def test_the_call_fits_the_packages_own_code(checkpoint, vllm):
    vllm.finish_reason = "length"
    engine = loaded("qwen", checkpoint, backend="vllm", max_new_tokens=70, vllm={"gpu_memory_utilization": 0.5})
    (recognition,) = engine.transcribe([five_seconds()])
    assert evidence(recognition) == ("Send the parcel to Ann.", "en", ("truncated",))
    assert recognition.telemetry.tokens == 6
    assert vllm.settings == {
        "model": str(checkpoint),
        "gpu_memory_utilization": 0.5,
        "processes": "spawn",
        "temperature": 0,
        "max_tokens": 70,
    }


def test_a_dtype_that_the_user_set_is_passed_on(checkpoint, vllm):
    loaded("qwen", checkpoint, backend="vllm", dtype="float32")
    assert vllm.settings["dtype"] == "float32"


def test_streaming_takes_back_qwens_own_tokens(vllm):
    from qwen_checkpoints import make_with_real_vocabulary
    from qwen_vocabulary import HOTWORDS, qwens_own_tokens

    engine = loaded("qwen", kept(make_with_real_vocabulary), backend="vllm", live=True)
    assert engine.recognizer.asr.processor.tokenizer.encode(HOTWORDS) == qwens_own_tokens(HOTWORDS)


def test_an_aborted_reply_is_no_transcript(checkpoint, vllm):
    vllm.finish_reason = "abort"
    with pytest.raises(RuntimeError, match="abort"):
        loaded("qwen", checkpoint, backend="vllm").transcribe([five_seconds()])


@pytest.mark.parametrize(("forced", "detected"), [("", "en"), ("en", "")])
def test_streaming_times_each_word_by_the_audio_fed(checkpoint, vllm, forced, detected):
    engine = loaded("qwen", checkpoint, backend="vllm", live={"chunk": 0.5})
    (recognition,) = engine.transcribe([five_seconds(language=forced)])
    timeline = recognition.transcript.live
    assert evidence(recognition) == ("Send the parcel to Ann.", detected, ())
    assert list(timeline.words) == [("Send", 2), ("the", 2), ("parcel", 4), ("to", 4), ("Ann.", 5)]
    assert list(timeline.taken_back) == [("bo", 2, 4)]
    assert recognition.telemetry.final_text_seconds > 0


def test_streaming_flags_a_loop_and_truncation(checkpoint, vllm):
    vllm.reply, vllm.finish_reason = lambda seconds: HEADING + "on " * 10 * seconds, "length"
    (recognition,) = loaded("qwen", checkpoint, backend="vllm", live=True).transcribe([five_seconds()])
    assert recognition.transcript.flags == ("loop", "truncated")
