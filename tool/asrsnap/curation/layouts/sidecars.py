"""The reference in a text file beside the audio: plain, or with times in front as TIMIT and HTK write it."""

import re
from pathlib import Path

from asrsnap.corpus.audio import RATE, estimate_seconds
from asrsnap.corpus.table import split_lines
from asrsnap.files import read_text
from asrsnap.records.clip import SILENCE, Clip

SIDECAR_SUFFIXES = (".txt", ".lab", ".wrd")

_NUMBER = r"\d{1,15}(?:\.\d+)?"
_TIMED = re.compile(rf"(?P<start>{_NUMBER})\s+(?P<end>{_NUMBER})(?:\s+(?P<label>.*))?")
_SCORE = re.compile(r"\s-\d+\.\d+$")  # HTK's aligner writes a log-likelihood after the label
_PAUSES = {"sil", "sp", "pau", "h#", "<sil>", "<s>", "</s>", "!enter", "!exit"}
_LEAST_TICKS = 1000  # samples, milliseconds or HTK's tenths of a microsecond: no recording is shorter


def read_sidecar(path: Path, audio: Path) -> str:
    lines = [line.strip() for line in split_lines(read_text(path)) if line.strip()]
    timed = [found for found in map(_TIMED.fullmatch, lines) if found]
    if not lines or len(timed) < len(lines) or not _are_times(timed, audio):
        return " ".join(" ".join(lines).split())
    labels = [_SCORE.sub("", found["label"] or "") for found in timed]
    return " ".join(" ".join(label for label in labels if label.lower() not in _PAUSES).split()) or SILENCE


def _are_times(lines: list[re.Match[str]], audio: Path) -> bool:
    """Whether the numbers that open these lines are times, and not the first words of "10 20 30 go"."""
    starts = [float(line["start"]) for line in lines]
    ends = [float(line["end"]) for line in lines]
    is_in_order = starts == sorted(starts) and all(start <= end for start, end in zip(starts, ends, strict=True))
    if not is_in_order or not any(line["label"] for line in lines):
        return False
    are_seconds = "." in lines[-1]["end"]
    if not are_seconds and ends[-1] < _LEAST_TICKS:
        return False
    if len(lines) > 1 or starts[0] == 0:
        return True
    # One line that starts later counts only if it covers most of the audio.
    seconds = (ends[0] - starts[0]) / (1 if are_seconds else RATE)
    whole = estimate_seconds(audio.parent, Clip("", audio.name))
    return whole / 2 < seconds <= whole
