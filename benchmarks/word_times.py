"""How far word times move under harmless changes, and what the tolerances for them catch.

    python -m benchmarks.word_times SPEECH OUT [--clips 20] [--model NAME]

The harmless changes are really run, on English clips, and their word times are kept in OUT. Each fault is then
written into those times, so that it lies on top of the model's real noise.
"""

import argparse
import json
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from benchmarks.speech import read_speech
from benchmarks.verdicts.changes import BASELINE, CHANGES, SUBJECTS
from benchmarks.verdicts.recording import load_changed

from asrsnap.audio.samples import decode
from asrsnap.engines.base import Request
from asrsnap.judge.clip import judge_clip
from asrsnap.judge.sides import Output, take_snapshot
from asrsnap.judge.tolerances import Policy, Rules, Tolerance
from asrsnap.records.clip import Clip
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.transcript import Recognition, Transcript, Word
from asrsnap.scoring.align import matches
from asrsnap.scoring.normalizer import normalizer_for

MODELS = ("whisper-tiny", "wav2vec2-base")
HARMLESS = ("nudge-later", "nudge-resampled", "weights-8-bit")
# From a word's place, the number of words, and one of its times to the time that the fault would give.
FAULTS = {
    "0.08 s late": lambda place, count, time: time + 0.08,
    "0.2 s late": lambda place, count, time: time + 0.2,
    "stretched by 2%": lambda place, count, time: time * 1.02,
    "the last third 0.2 s late": lambda place, count, time: time + 0.2 if place >= count * 2 / 3 else time,
    "the last third 0.5 s late": lambda place, count, time: time + 0.5 if place >= count * 2 / 3 else time,
    "rounded to whole seconds": lambda place, count, time: float(round(time)),
}
SETTINGS = [
    Rules(collar=collar, mistimed=mistimed, shift=shift)
    for (collar, mistimed), shift in product([(0.3, 0.2), (0.25, 0.3), (0.25, 0.2), (0.15, 0.2)], [0.1, 0.05])
]


def timed_words(subject, change, clips, out):
    """Each clip's words, from OUT if they are there."""
    path = out / subject.name / f"{change.name}-{len(clips)}.json"
    if not path.exists():
        engine = load_changed(subject, replace(change, options={"timestamps": True, "language": "en"}))
        words = []
        for clip in clips:
            samples = change.audio(decode(clip.path)) if change.audio else decode(clip.path)
            (recognition,) = engine.transcribe([Request(clip.id, samples, language="en")])
            words.append(recognition.transcript.words)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(words))
    return [tuple(Word(*word) for word in words) for words in json.loads(path.read_text())]


def with_fault(words, fault):
    return tuple(
        Word(word.text, fault(place, len(words), word.start), fault(place, len(words), word.end))
        for place, word in enumerate(words)
    )


def is_flagged(old, new, settings):
    """Whether the gate's `shift` or `mistimed` rule fires."""
    old_transcript, new_transcript = (Transcript(" ".join(w.text for w in words), words=words) for words in (old, new))
    clip = Clip("clip", language="en")
    result = judge_clip(
        clip,
        snapshot=take_snapshot(clip, old_transcript, None, NormalizerOptions()),
        output=Output((Recognition(new_transcript),)),
        normalizer=normalizer_for(NormalizerOptions(), "en"),
        rules=Policy(Tolerance(), "main", settings).for_clip(clip.id, clip.slices),
    )
    return any(finding.rule in ("shift", "mistimed") for finding in result.findings)


def show_moves(pairs):
    moves, shifts = [], []
    for old, new in pairs:
        same = matches([word.text for word in old], [word.text for word in new])
        edges = np.array([np.subtract(new[now][1:], old[then][1:]) for then, now in same.items()])
        if same:
            moves += np.abs(edges).max(axis=1).tolist()
            shifts.append(abs(np.median(edges)))
    usual, rare, most = np.quantile(moves, [0.95, 0.99, 1])
    print(f"Of {len(moves)} words, 95% moved by at most {usual:.2f} s, 99% by {rare:.2f} s and all by {most:.2f} s.")
    print(f"The largest median move of a clip was {max(shifts):.2f} s.\n")


def show_flagged(pairs):
    print(f"| collar | mistimed | shift | harmless | {' | '.join(FAULTS)} |")
    print("|---" * (4 + len(FAULTS)) + "|")
    for settings in SETTINGS:
        counts = [sum(is_flagged(old, new, settings) for old, new in pairs)]
        for fault in FAULTS.values():
            counts.append(sum(is_flagged(old, with_fault(new, fault), settings) for old, new in pairs))
        print(f"| {settings.collar} | {settings.mistimed} | {settings.shift} | {' | '.join(map(str, counts))} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("speech", type=Path, help="a folder with manifest.csv")
    parser.add_argument("out", type=Path)
    parser.add_argument("--clips", type=int, default=20)
    parser.add_argument("--model", action="append", choices=[subject.name for subject in SUBJECTS])
    arguments = parser.parse_args()
    clips = read_speech(arguments.speech, "en")[: arguments.clips]
    for subject in (subject for subject in SUBJECTS if subject.name in (arguments.model or MODELS)):
        baseline = timed_words(subject, BASELINE, clips, arguments.out)
        pairs = []
        for change in (change for change in CHANGES if change.name in HARMLESS):
            pairs += zip(baseline, timed_words(subject, change, clips, arguments.out), strict=True)
        print(f"\n{subject.name}: clips flagged, of {len(pairs)}\n")
        show_moves(pairs)
        show_flagged(pairs)


if __name__ == "__main__":
    main()
