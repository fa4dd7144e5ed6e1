"""A clip's audio as the HTML report plays and draws it."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from asrsnap.audio.decoders import AudioError, Samples
from asrsnap.audio.samples import RATE, decoding, encode, estimate_seconds
from asrsnap.judge.results import ClipResult, Comparison, Kind
from asrsnap.project import Project
from asrsnap.run.cache import audio_digest, open_cache
from asrsnap.wording import plural

_MOST_SOUNDS = 300  # more than anyone listens to; encoding them is most of the report's time
_BYTES_PER_SECOND = 4000  # a low guess, to pass over a long clip without encoding it
_PEAKS = 160
_COMFORTABLE = 0.5  # of full scale, for the loud parts of speech
_LEAST_GAIN, _MOST_GAIN = 6, 36  # decibels; with more, near silence would become loud hiss


@dataclass(frozen=True)
class Sound:
    mp3: str  # in base64
    seconds: float
    peaks: list[int]  # the waveform's outline, from 0 to 99
    gain: int  # the decibels by which quiet audio was turned up


@dataclass(frozen=True)
class Sounds:
    by_clip: dict[str, Sound]
    note: str = ""  # says which audio is missing, and why


def gather_sounds(project: Project, comparison: Comparison, budget: int, examples: Sequence[str] = ()) -> Sounds:
    """The clips that differ, and then the `examples` of mistakes, in at most `budget` bytes."""
    if not budget:
        return Sounds({}, "Audio was left out.")
    wanted = _worth_hearing(comparison, examples)
    sounds: dict[str, Sound] = {}
    tried = wanted[:_MOST_SOUNDS]
    with open_cache(project.cache) as cache, decoding(project.corpus, [one.clip for one in tried]) as decode:
        for result in tried:
            # A revision's clip may have had other audio than the checkout's, and playing that would mislead.
            digest = audio_digest(str(project.corpus), result.clip, cache)
            if not digest or not digest.startswith(result.audio or ""):
                continue
            if estimate_seconds(project.corpus, result.clip) * _BYTES_PER_SECOND > budget:
                continue
            try:
                sound = make_sound(decode(result.clip))
            except AudioError:
                continue
            if len(sound.mp3) <= budget:
                sounds[result.id] = sound
                budget -= len(sound.mp3)
    missing = len(wanted) - len(sounds)
    note = f"No audio for {plural(missing, 'clip')}: over the size budget, or not in this checkout." if missing else ""
    return Sounds(sounds, note)


def _worth_hearing(comparison: Comparison, examples: Sequence[str]) -> list[ClipResult]:
    models = list(comparison.models.values())
    if comparison.fresh_run:
        models += comparison.fresh_run.models.values()
    results = sorted((clip for model in models for clip in model.notable), key=lambda clip: clip.rank)
    results += [clip for model in models for clip in model.known_failures]
    results += [model.clips[clip] for clip in examples for model in models if clip in model.clips]
    by_id: dict[str, ClipResult] = {}
    for result in results:
        if result.clip.audio and result.kind != Kind.REMOVED:
            by_id.setdefault(result.id, result)
    return list(by_id.values())


def make_sound(samples: Samples) -> Sound:
    """The audio as an MP3, turned up if it is too quiet to hear well, with its outline."""
    gain = _gain(samples)
    audible = np.clip(samples * np.float32(10 ** (gain / 20)), -1, 1)
    peaks = np.array([np.abs(part).max(initial=0) for part in np.array_split(audible, _PEAKS)])
    return Sound(
        mp3=base64.b64encode(encode(audible, "MP3", "MPEG_LAYER_III")).decode(),
        seconds=len(samples) / RATE,
        peaks=(99 * peaks / max(peaks.max(), _COMFORTABLE)).astype(int).tolist(),
        gain=gain,
    )


def _gain(samples: Samples) -> int:
    # Not the very highest sample, since one click would keep a whisper quiet.
    loud = float(np.quantile(np.abs(samples), 0.999)) if len(samples) else 0.0
    if not loud:
        return 0
    decibels = min(_MOST_GAIN, int(20 * np.log10(_COMFORTABLE / loud)))
    return decibels if decibels >= _LEAST_GAIN else 0
