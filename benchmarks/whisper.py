"""Runs of whisper-base, against plain transformers. The language is forced on both."""

import csv
import shutil

import torch
from benchmarks.peers import LoadedModel, Peer, against_peer
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from asrsnap.audio.samples import RATE, decode
from asrsnap.engines.torch.engines import choose_device

SOURCE = "openai/whisper-base"


def whisper(root, arguments):
    paths = _copy_clips(_short_english_clips(arguments.speech, arguments.clips), root)
    device = choose_device(arguments.device)
    for dtype in arguments.dtype or ["float32", "bfloat16"]:
        options = {"dtype": dtype, "device": device, "language": "en"}
        ours = LoadedModel(root, {"engine": "transformers", "source": SOURCE, "options": options})
        peer = Peer(_library(paths, dtype, device), arguments.batch or [1, 8, 20])
        against_peer(f"whisper-base {dtype} on {device}", ours, peer, arguments, unchanged_target=1)


def _short_english_clips(manifest, count):
    """Spread evenly over the manifest."""
    folder = manifest.parent / "corpus" if manifest.name == "clips.csv" else manifest.parent
    with manifest.open(encoding="utf-8-sig", newline="") as file:
        english = [folder / row["audio"] for row in csv.DictReader(file) if row["language"] == "en"]
    short = [path for path in english if len(decode(path)) <= 30 * RATE]
    return short[:: max(1, len(short) // count)][:count]


def _copy_clips(sources, root):
    """Make them the corpus of a project. Gives their paths by id."""
    (root / "corpus").mkdir()
    paths = {f"c{number}": root / "corpus" / f"c{number}{source.suffix}" for number, source in enumerate(sources)}
    for source, path in zip(sources, paths.values(), strict=True):
        shutil.copy(source, path)
    (root / "clips.csv").write_text("audio\n" + "".join(f"{path.name}\n" for path in paths.values()))
    return paths


def _library(paths, dtype, device):
    processor = WhisperProcessor.from_pretrained(SOURCE)
    model = WhisperForConditionalGeneration.from_pretrained(SOURCE, dtype=getattr(torch, dtype)).to(device)

    def transcribe(batch_size, count):
        audio = {clip: decode(paths[clip]) for clip in list(paths)[:count]}
        longest_first = sorted(audio, key=lambda clip: -len(audio[clip]))
        texts = {}
        for start in range(0, len(audio), batch_size):
            clips = longest_first[start : start + batch_size]
            features = processor([audio[clip] for clip in clips], sampling_rate=RATE, return_tensors="pt")
            with torch.inference_mode():
                tokens = model.generate(features.input_features.to(device, model.dtype), language="en")
            for clip, text in zip(clips, processor.batch_decode(tokens, skip_special_tokens=True), strict=True):
                texts[clip] = text.strip()
        return texts

    return transcribe
