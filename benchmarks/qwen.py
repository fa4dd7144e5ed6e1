"""Qwen3-ASR with random weights, against the qwen-asr package: the time of a run, and the memory that logits take.

The timed model has the shape of Qwen3-ASR-0.6B.
Random weights never end, and write text that does not tokenize back. So a hook steers the last hidden state towards
a fixed 28-token sentence and the end token. All the arithmetic is still done, by the package and asrsnap alike; but
the margins are wide by construction, so the share confirmed says nothing about the real model.
"""

import resource
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import psutil
import soundfile
import torch
from benchmarks.common import report
from benchmarks.peers import LoadedModel, Peer, against_peer
from qwen_asr import Qwen3ASRModel

from asrsnap.audio.samples import RATE, decode
from asrsnap.engines.base import Request
from asrsnap.engines.registry import make_engine
from asrsnap.engines.torch.engines import choose_device
from asrsnap.engines.torch.qwen_package import END_TOKENS
from asrsnap.records.transcript import Transcript
from asrsnap.settings import Model

AUDIO = {"d_model": 896, "encoder_layers": 18, "encoder_attention_heads": 14, "encoder_ffn_dim": 3584,
         "output_dim": 1024}  # fmt: skip
TEXT = {"hidden_size": 1024, "num_hidden_layers": 28, "num_attention_heads": 16, "num_key_value_heads": 8,
        "head_dim": 128, "intermediate_size": 3072}  # fmt: skip
SENTENCE = "Send fifty boxes to the pier"
SECONDS = 7
LARGEST_BATCH = 64
UNCHANGED_TARGET = 1.6

LONG_CLIPS = 8  # the default batch
LONG_SECONDS = 150
LONG_TEXT = Transcript("word " * 100, "en")  # 500 tokens here, close to the default limit
MOST_GIGABYTES = 1


def qwen(root, arguments):
    _save_checkpoint(root / "checkpoint", audio=AUDIO, text=TEXT, sections=(24, 20, 20))
    paths = _write_noise(root, arguments.clips)
    device = choose_device(arguments.device)
    largest = min(len(paths), LARGEST_BATCH)
    for dtype in arguments.dtype or ["float32", "bfloat16"]:
        options = {"dtype": dtype, "device": device, "language": "en", "batch_size": largest}
        ours = LoadedModel(root, {"engine": "qwen", "source": "checkpoint", "options": options})
        _steer(ours.engine.recognizer.asr)
        library = _library(root / "checkpoint", paths, dtype, device)
        peer = Peer(library, arguments.batch or sorted({min(8, largest), largest}))
        against_peer(f"Qwen 0.6B shape {dtype} on {device}", ours, peer, arguments, unchanged_target=UNCHANGED_TARGET)


def qwen_logits(root, arguments):
    """Logits depend on the vocabulary and not on the model's width, so a narrow model leaves little else to count.

    The process's peak only ever rises, so this benchmark must come before any other.
    """
    _save_checkpoint(root)
    clip = np.random.default_rng(0).normal(0, 0.1, LONG_SECONDS * RATE).astype(np.float32)
    options = {"device": "cpu", "max_new_tokens": 4}
    engine = make_engine("main", Model(engine="qwen", source=str(root), options=options), root)
    engine.load()
    library = Qwen3ASRModel.from_pretrained(str(root), max_new_tokens=4)
    our_sizes, their_sizes = _sizes_of_logits(engine.recognizer.asr), _sizes_of_logits(library)
    loaded = psutil.Process().memory_info().rss

    recognitions = engine.transcribe(
        [Request("a", clip, text_to_confirm=LONG_TEXT, text_to_score=LONG_TEXT)] * LONG_CLIPS
    )
    assert all(LONG_TEXT.text in recognition.telemetry.log_probs for recognition in recognitions)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - loaded
    library.transcribe((clip, RATE))  # one clip, since a whole batch would not fit on many machines
    what = f"GB in the largest tensor of logits, scoring and decoding {LONG_CLIPS} clips of {LONG_SECONDS} s"
    detail = f"the whole process grew by {peak / 1e9:.2f} GB; qwen-asr makes {max(their_sizes):.2f} GB for one clip"
    report(what, max(our_sizes), detail, most=MOST_GIGABYTES)


def _sizes_of_logits(asr):
    """A list that gains the gigabytes of each tensor of logits that the model makes."""
    sizes = []
    asr.model.thinker.lm_head.register_forward_hook(lambda layer, inputs, logits: sizes.append(logits.nbytes / 1e9))
    return sizes


def _save_checkpoint(folder, **shape):
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    checkpoints = import_module("qwen_checkpoints")
    processor = checkpoints.make_processor()
    model = checkpoints.make_model(processor, **shape)
    checkpoints.save(folder, model, processor)


def _write_noise(root, count):
    """Make noise the corpus of a project. Gives the paths by id."""
    (root / "corpus").mkdir()
    paths = {f"c{number}": root / "corpus" / f"c{number}.wav" for number in range(count)}
    for seed, path in enumerate(paths.values()):
        soundfile.write(path, np.random.default_rng(seed).normal(0, 0.1, SECONDS * RATE), RATE)
    (root / "clips.csv").write_text("audio\n" + "".join(f"{path.name}\n" for path in paths.values()))
    return paths


def _steer(asr):
    prompt = asr.processor(text=[asr._build_text_prompt("", "English")], audio=[np.zeros(SECONDS * RATE, np.float32)])
    before_the_reply = [0] * (len(prompt["input_ids"][0]) - 1)
    script = [*before_the_reply, *asr.processor.tokenizer.encode(SENTENCE), END_TOKENS[0]]
    pushes = 200 * asr.model.thinker.lm_head.weight[script].detach()

    def push(module, arguments, keywords, output):
        hidden, places = output.last_hidden_state, keywords.get("cache_position")
        hidden += pushes[: hidden.shape[1]] if places is None else pushes[places]

    asr.model.thinker.model.register_forward_hook(push, with_kwargs=True)


def _library(folder, paths, dtype, device):
    asr = Qwen3ASRModel.from_pretrained(
        str(folder), dtype=getattr(torch, dtype), device_map=device, max_inference_batch_size=-1
    )
    _steer(asr)

    def transcribe(batch_size, count):
        wanted, texts = list(paths)[:count], {}
        for start in range(0, len(wanted), batch_size):
            clips = wanted[start : start + batch_size]
            results = asr.transcribe([(decode(paths[clip]), RATE) for clip in clips], language="English")
            texts |= {clip: result.text for clip, result in zip(clips, results, strict=True)}
        assert set(texts.values()) == {SENTENCE}
        return texts

    return transcribe
