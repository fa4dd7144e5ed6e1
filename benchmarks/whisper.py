"""Confirming snapshots on real whisper-base, against plain transformers with the language forced."""

import csv
import shutil

import torch
from benchmarks.common import LoadedModel, against_peers
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from asrsnap.corpus.audio import RATE, decode
from asrsnap.engines.local.devices import choose_device

SOURCE = "openai/whisper-base"


def whisper(root, arguments):
    folder = arguments.speech.parent / ("corpus" if arguments.speech.name == "clips.csv" else "")
    with arguments.speech.open(encoding="utf-8") as file:
        english = [folder / row["audio"] for row in csv.DictReader(file) if row["language"] == "en"]
    short = [path for path in english if len(decode(path)) <= 30 * RATE]
    paths = short[:: max(1, len(short) // arguments.clips)][: arguments.clips]
    (root / "corpus").mkdir()
    paths = {f"c{at}": shutil.copy(path, root / "corpus" / f"c{at}{path.suffix}") for at, path in enumerate(paths)}
    (root / "clips.csv").write_text("audio\n" + "".join(f"{path.name}\n" for path in paths.values()))
    for dtype in arguments.dtype or ["float32", "bfloat16"]:
        compare(root, paths, dtype, choose_device(arguments.device))


def compare(root, paths, dtype, device):
    processor = WhisperProcessor.from_pretrained(SOURCE)
    model = WhisperForConditionalGeneration.from_pretrained(SOURCE, dtype=getattr(torch, dtype)).to(device)

    def peer(size, clips):
        audio = sorted(
            ((clip, decode(path)) for clip, path in list(paths.items())[:clips]), key=lambda one: -len(one[1])
        )
        texts = {}
        for at in range(0, len(audio), size):
            names, samples = zip(*audio[at : at + size], strict=True)
            features = processor(list(samples), sampling_rate=RATE, return_tensors="pt").input_features
            with torch.inference_mode():
                tokens = model.generate(features.to(device, model.dtype), language="en", task="transcribe")
            texts |= zip(names, map(str.strip, processor.batch_decode(tokens, skip_special_tokens=True)), strict=True)
        return texts

    ours = LoadedModel(
        root,
        {"engine": "transformers", "source": SOURCE, "options": {"dtype": dtype, "device": device, "language": "en"}},
    )
    against_peers(
        f"whisper-base {dtype} on {device}", ours, peer, [1, 8, 20], (None, 1.25 if dtype == "float32" else None)
    )
