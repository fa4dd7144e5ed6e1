"""Show on real speech that a confirmed transcript is exactly what decoding gives.

    python -m benchmarks.confirming SPEECH [--model whisper-tiny] [--clips N]

Each clip is decoded, and then offered its own transcript and four wrong ones to confirm. The weights are then changed,
and it is decoded again and offered the old transcript. It exits with 1 if any confirmation differs from decoding.
"""

import argparse
import sys
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from benchmarks.speech import read_speech
from benchmarks.verdicts.changes import BASELINE, SUBJECTS, quantize
from benchmarks.verdicts.recording import load_changed
from tqdm import tqdm

from asrsnap.audio.samples import decode
from asrsnap.engines.base import Request
from asrsnap.engines.torch.confirming import KnownText
from asrsnap.engines.torch.whisper import WINDOW_SAMPLES, WindowBatch

BATCH_SIZE = 8
# Enough to change some transcripts and leave others, so that there are near misses to get wrong.
CHANGED_WEIGHTS = replace(BASELINE, weights=partial(quantize, bits=7))


def _without_the_middle(transcript):
    middle = len(transcript.text) // 2
    return replace(transcript, text=transcript.text[:middle] + transcript.text[middle + 1 :])


SNAPSHOTS = {
    "its own transcript": lambda transcript: transcript,
    "the last character gone": lambda transcript: replace(transcript, text=transcript.text[:-1]),
    "a middle character gone": _without_the_middle,
    "a word added": lambda transcript: replace(transcript, text=f"{transcript.text} Thanks."),
    "another language": lambda transcript: replace(transcript, language="pt" if transcript.language == "es" else "es"),
}


class Tally:
    """By kind of snapshot, how many were offered, were right, were confirmed, and were confirmed wrongly."""

    def __init__(self):
        self.offered, self.right, self.confirmed, self.wrong = Counter(), Counter(), Counter(), Counter()

    def offer(self, kind, batch, snapshots, decoded):
        texts = [KnownText(row, snapshot.text, snapshot.language) for row, snapshot in enumerate(snapshots)]
        forced = batch.force(texts)
        for known, snapshot, transcript in zip(texts, snapshots, decoded, strict=True):
            confirmed = forced[known].confirmed if known in forced else None
            self.offered[kind] += 1
            self.right[kind] += snapshot == transcript
            if confirmed:
                self.confirmed[kind] += 1
                self.wrong[kind] += confirmed.transcript != transcript

    def show(self):
        print("| Snapshot | Clips | Equal to decoding | Confirmed | Confirmed wrongly |\n|---|---|---|---|---|")
        for kind, offered in self.offered.items():
            print(f"| {kind} | {offered} | {self.right[kind]} | {self.confirmed[kind]} | {self.wrong[kind]} |")


def _decoded(batch, count):
    return [recognition.transcript for recognition in batch.decode(range(count))]


@torch.inference_mode()
def prove(subject, clips):
    whisper, changed = (load_changed(subject, change).recognizer for change in (BASELINE, CHANGED_WEIGHTS))
    clips = sorted(clips, key=lambda clip: clip.seconds)
    tally = Tally()
    for start in tqdm(range(0, len(clips), BATCH_SIZE), unit="batch", disable=None):
        some = clips[start : start + BATCH_SIZE]
        requests = [Request(clip.id, decode(clip.path)[:WINDOW_SAMPLES]) for clip in some]
        batch = WindowBatch(whisper, requests)
        accepted = _decoded(batch, len(some))
        for kind, snapshot_of in SNAPSHOTS.items():
            tally.offer(kind, batch, [snapshot_of(transcript) for transcript in accepted], accepted)
        batch = WindowBatch(changed, requests)
        tally.offer("from before the weights changed", batch, accepted, _decoded(batch, len(some)))
    return tally


def main():
    whispers = {subject.name: subject for subject in SUBJECTS if subject.name.startswith("whisper")}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("speech", type=Path, help="a folder with manifest.csv")
    parser.add_argument("--model", choices=whispers, default="whisper-tiny")
    parser.add_argument("--clips", type=int, help="all of them by default")
    arguments = parser.parse_args()
    tally = prove(whispers[arguments.model], read_speech(arguments.speech)[: arguments.clips])
    tally.show()
    sys.exit(1 if tally.wrong.total() else 0)


if __name__ == "__main__":
    main()
