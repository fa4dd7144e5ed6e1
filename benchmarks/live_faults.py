"""The faults that users of live recognizers report, written into PocketSphinx's real output.

A recording holds the text after each chunk of a clip, and then the final text. A fault changes that list.
"""

from typing import NamedTuple

import numpy as np

CHUNK = 0.1  # seconds
JOIN_SECONDS = 1.5


class Recording(NamedTuple):
    loudness: list[float]  # of each chunk, by which a clip is known again at any sample rate
    texts: list[str]
    texts_in_pieces: list[str]  # with the decoder started afresh every half second


def unchanged(recording, previous):
    return recording.texts


def last_words_lost(recording, previous):
    kept = max(0, len(recording.texts[-1].split()) - 2)
    return [" ".join(text.split()[:kept]) for text in recording.texts]


def repeated_at_the_joins(recording, previous):
    step = round(JOIN_SECONDS / CHUNK)
    joins = {len(text.split()) for text in recording.texts[step:-1:step]}

    def with_repeats(text):
        words = text.split()
        for join in sorted(joins, reverse=True):
            if 2 <= join <= len(words):
                words[join:join] = words[join - 2 : join]
        return " ".join(words)

    return [with_repeats(text) for text in recording.texts]


def copy_of_the_first(recording, previous):
    return [previous or text for text in recording.texts]


def silence_repeats(recording, previous):
    is_silent = max(recording.loudness) < 0.001
    return copy_of_the_first(recording, previous) if is_silent else recording.texts


def growing_delay(recording, previous):
    return _delayed(recording, lambda seconds: 0.15 * seconds)


def steady_delay(recording, previous):
    return _delayed(recording, lambda seconds: 0.8)


def stall(recording, previous):
    return _delayed(recording, lambda seconds: seconds - 5 if 5 < seconds < 7.5 else 0)


def flicker(recording, previous):
    *partial_texts, final_text = recording.texts
    flickering = [f"{text} um" if text and chunk % 4 == 0 else text for chunk, text in enumerate(partial_texts)]
    return [*flickering, final_text]


def far_worse_live(recording, previous):
    return recording.texts_in_pieces


def _delayed(recording, delay_at):
    *partial_texts, final_text = recording.texts
    shown = (chunk - round(delay_at(chunk * CHUNK) / CHUNK) for chunk in range(len(partial_texts)))
    return [*(partial_texts[chunk] if chunk >= 0 else "" for chunk in shown), final_text]


def loudness_of(samples):
    return float(np.sqrt(np.mean(np.square(samples, dtype=float))))


def replay(chunks, recordings, fault, previous=""):
    """The texts of whichever recording the audio so far is most like, with the fault in them."""
    distances = [0.0] * len(recordings)
    texts = [fault(recording, previous) for recording in recordings]
    for place, chunk in enumerate(chunks):
        loudness = loudness_of(chunk)
        for number, recording in enumerate(recordings):
            has_ended = place >= len(recording.loudness)
            distances[number] += np.inf if has_ended else abs(loudness - recording.loudness[place])
        yield texts[np.argmin(distances)][place]
    yield texts[np.argmin(distances)][-1]
