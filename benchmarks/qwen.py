"""Confirming snapshots in Qwen3-ASR-0.6B's shape, with random weights, against the qwen-asr package.

Random weights never end, and write text that does not tokenize back. So a hook steers the last hidden state towards
a fixed 28-token sentence and the end token. All the arithmetic is still done, by peer and asrsnap alike; but the
margins are wide by construction, so the share confirmed says nothing about the real model.
"""

import numpy as np
import soundfile
import torch
from benchmarks.common import LoadedModel, against_peers
from qwen_asr import Qwen3ASRModel
from tests.qwen_checkpoints import END, make_model, make_processor, save

from asrsnap.corpus.audio import RATE, decode
from asrsnap.engines.local.devices import choose_device

AUDIO = {
    "d_model": 896,
    "encoder_layers": 18,
    "encoder_attention_heads": 14,
    "encoder_ffn_dim": 3584,
    "output_dim": 1024,
}
TEXT = {"hidden_size": 1024, "num_hidden_layers": 28, "num_attention_heads": 16, "num_key_value_heads": 8,
        "head_dim": 128, "intermediate_size": 3072}  # fmt: skip
SENTENCE = "Send fifty boxes to the pier"
SECONDS = 7


def qwen(root, arguments):
    processor = make_processor()
    save(root / "checkpoint", make_model(processor, AUDIO, TEXT, (24, 20, 20)), processor)
    (root / "corpus").mkdir()
    paths = {f"c{at}": root / "corpus" / f"c{at}.wav" for at in range(arguments.clips)}
    for seed, path in enumerate(paths.values()):
        soundfile.write(path, np.random.default_rng(seed).normal(0, 0.1, SECONDS * RATE), RATE)
    (root / "clips.csv").write_text("audio\n" + "".join(f"{path.name}\n" for path in paths.values()))
    for dtype in arguments.dtype or ["float32", "bfloat16"]:
        compare(root, paths, dtype, choose_device(arguments.device))


def steer(asr):
    prompt = asr.processor(text=[asr._build_text_prompt("", "English")], audio=[np.zeros(SECONDS * RATE, np.float32)])
    before = [0] * (len(prompt["input_ids"][0]) - 1)
    script = torch.tensor([*before, *asr.processor.tokenizer.encode(SENTENCE), END], device=asr.model.device)
    pushes = 200 * asr.model.thinker.lm_head.weight[script].detach()

    def hook(_, __, keywords, output):
        hidden, places = output.last_hidden_state, keywords.get("cache_position")
        hidden += pushes[: hidden.shape[1]] if places is None else pushes[places]

    asr.model.thinker.model.register_forward_hook(hook, with_kwargs=True)


def compare(root, paths, dtype, device):
    asr = Qwen3ASRModel.from_pretrained(
        str(root / "checkpoint"), dtype=getattr(torch, dtype), device_map=device, max_inference_batch_size=-1
    )
    steer(asr)

    def peer(size, clips):
        names, texts = list(paths)[:clips], {}
        for at in range(0, len(names), size):
            results = asr.transcribe(
                [(decode(paths[name]), RATE) for name in names[at : at + size]], language="English"
            )
            texts |= {name: result.text for name, result in zip(names[at : at + size], results, strict=True)}
        assert set(texts.values()) == {SENTENCE}
        return texts

    largest = min(len(paths), 64)
    options = {"dtype": dtype, "device": device, "language": "en", "batch_size": largest}
    ours = LoadedModel(root, {"engine": "qwen", "source": "checkpoint", "options": options})
    steer(ours.engine._recognize._asr)
    targets = (3, 1.6) if dtype == "float32" else (None, None)
    against_peers(f"Qwen 0.6B shape {dtype} on {device}", ours, peer, sorted({1, min(8, largest), largest}), targets)
