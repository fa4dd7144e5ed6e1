"""Reading a folder of speech for the benchmarks of models."""

import csv
import random
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import soundfile

_LENGTH_CLASSES = 3  # short, middling and long, within each language


@dataclass(frozen=True)
class SpeechClip:
    id: str
    path: Path
    reference: str
    language: str
    seconds: float


def read_speech(folder: Path, language: str | None = None) -> list[SpeechClip]:
    """The clips of the folder's manifest.csv (id, audio, text, language), in an order whose every prefix is fair."""
    with (folder / "manifest.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.DictReader(file) if language in (None, row["language"])]
    clips = []
    for row in rows:
        path = folder / row["audio"]
        seconds = soundfile.info(path).duration
        clips.append(
            SpeechClip(id=row["id"], path=path, reference=row["text"], language=row["language"], seconds=seconds)
        )
    return _stratified(clips)


def _stratified(clips: list[SpeechClip]) -> list[SpeechClip]:
    """Each group of one language and length is shuffled, and spread evenly along the whole order."""
    chance = random.Random(0)
    positions = {}
    for group in _groups(clips):
        chance.shuffle(group)
        offset = chance.random()
        for place, clip in enumerate(group):
            positions[clip.id] = (place + offset) / len(group)
    return sorted(clips, key=lambda clip: positions[clip.id])


def _groups(clips: list[SpeechClip]) -> list[list[SpeechClip]]:
    by_language = defaultdict(list)
    for clip in sorted(clips, key=lambda clip: (clip.seconds, clip.id)):
        by_language[clip.language].append(clip)
    groups = defaultdict(list)
    for language, shortest_first in sorted(by_language.items()):
        for place, clip in enumerate(shortest_first):
            groups[language, place * _LENGTH_CLASSES // len(shortest_first)].append(clip)
    return list(groups.values())
