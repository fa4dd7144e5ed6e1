"""Making audio files and folders of them, and measuring what comes back."""

import gzip

import numpy as np

from asrsnap.audio.effects import rms
from asrsnap.audio.samples import RATE
from projects import write_tone


def tone(hertz=440, seconds=2, rate=RATE):
    return (0.3 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)).astype(np.float32)


def pitch(samples):
    return np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples)


def decibels(one, other):
    return 20 * np.log10(rms(one) / rms(other))


def write_with_ffmpeg(path, codec, samples, rate=RATE, container=None, **options):
    import av

    with av.open(str(path), "w", format=container, options=options) as file:
        track = file.add_stream(codec, rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
        frame.rate = rate
        file.mux([*track.encode(frame), *track.encode(None)])
    return path


def lay_out(folder, files):
    """Write these files. None stands for 0.3 s of audio, which differs from file to file."""
    for number, (name, text) in enumerate(files.items(), 1):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            write_tone(folder / name, number)
        else:
            (folder / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return folder
