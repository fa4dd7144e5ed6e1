"""The `python` models of the live benchmark. It copies this file into a project."""

import json
from itertools import islice
from pathlib import Path

import live_faults
import numpy as np

CHUNKS_IN_A_PIECE = 5
SHIFT_SAMPLES = 80  # 5 ms


def live(chunks, trial, **hints):
    if trial in REAL_TRIALS:
        from sphinx_listener import listen

        return listen(REAL_TRIALS[trial](chunks))
    recordings = [live_faults.Recording(*fields) for fields in json.loads(Path("recordings.json").read_text())]
    return live_faults.replay(chunks, recordings, getattr(live_faults, trial))


def offline(samples, **hints):
    from sphinx_listener import decoder, text_so_far

    decoder.start_utt()
    decoder.process_raw((samples * 32767).astype("<i2").tobytes(), full_utt=True)
    decoder.end_utt()
    return text_so_far()


def record(samples):
    """What PocketSphinx really shows for this audio, whole and in pieces."""
    from sphinx_listener import listen

    step = round(live_faults.CHUNK * 16_000)
    chunks = [samples[start : start + step] for start in range(0, len(samples), step)]
    in_pieces = []
    finished = ""
    for start in range(0, len(chunks), CHUNKS_IN_A_PIECE):
        *partial_texts, final_text = listen(chunks[start : start + CHUNKS_IN_A_PIECE])
        in_pieces += [f"{finished} {text}".strip() for text in partial_texts]
        finished = f"{finished} {final_text}".strip()
    loudness = [live_faults.loudness_of(chunk) for chunk in chunks]
    return live_faults.Recording(loudness, list(listen(chunks)), [*in_pieces, finished])


def _shifted(chunks):
    first = next(chunks)
    yield np.concatenate([np.zeros(SHIFT_SAMPLES, first.dtype), first])
    yield from chunks


def _in_pairs(chunks):
    return map(np.concatenate, iter(lambda: list(islice(chunks, 2)), []))


# Changes that nobody would call a regression. For these, PocketSphinx decodes the audio again.
REAL_TRIALS = {
    "decoded_again": lambda chunks: chunks,
    "1_dB_quieter": lambda chunks: (chunk * 10 ** (-1 / 20) for chunk in chunks),
    "5_ms_later": _shifted,
    "chunks_of_0.2_s": _in_pairs,
}
