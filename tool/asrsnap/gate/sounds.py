"""The audio for the HTML report, worst clips first until the budget is spent."""

import base64

import numpy as np

from asrsnap.corpus.audio import RATE, AudioError, decode_clip, encode, estimate_seconds
from asrsnap.judge.clip_result import Kind
from asrsnap.judge.comparison import Comparison
from asrsnap.project import Project
from asrsnap.records.sound import Sound, Sounds
from asrsnap.run.cache import open_cache
from asrsnap.run.inputs import audio_digest
from asrsnap.wording import plural

_PEAKS = 160
_BYTES_PER_SECOND = 4000  # a low guess, to pass over a long clip without encoding it
_MOST_SOUNDS = 300  # more than anyone listens to; encoding them is most of the report's time


def gather_sounds(project: Project, comparison: Comparison, audio_bytes: int) -> Sounds:
    if not audio_bytes:
        return Sounds({}, "Audio was left out.")
    notable = sorted(
        (c for m in comparison.models.values() for c in m.notable if c.kind != Kind.REMOVED), key=lambda c: c.rank
    )
    clips = {result.id: result for result in notable if result.clip.audio}
    sounds: dict[str, Sound] = {}
    with open_cache(project.cache) as cache:
        for result in clips.values():
            if len(sounds) >= _MOST_SOUNDS:
                break
            # A revision's clip may have had other audio than the checkout's, and playing that would mislead.
            digest = audio_digest(str(project.corpus), result.clip, cache)
            if not digest or not digest.startswith(result.audio or ""):
                continue
            if estimate_seconds(project.corpus, result.clip) * _BYTES_PER_SECOND > audio_bytes:
                continue
            try:
                samples = decode_clip(project.corpus, result.clip)
            except AudioError:
                continue
            mp3 = base64.b64encode(encode(samples, "MP3", "MPEG_LAYER_III")).decode()
            if len(mp3) <= audio_bytes:
                peaks = np.array([np.abs(part).max(initial=0) for part in np.array_split(samples, _PEAKS)])
                sounds[result.id] = Sound(
                    (99 * peaks / max(peaks.max(), 0.05)).astype(int).tolist(), len(samples) / RATE, mp3
                )
                audio_bytes -= len(mp3)
    missing = len(clips) - len(sounds)
    note = f"No audio for {plural(missing, 'clip')}: over the size budget, or not in this checkout." if missing else ""
    return Sounds(sounds, note)
