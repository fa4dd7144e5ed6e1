"""SRT and WebVTT subtitles. Each cue becomes a clip."""

import html
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from asrsnap.corpus.table import split_lines
from asrsnap.curation.layouts.found import Found
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text

SUBTITLE_SUFFIXES = (".srt", ".vtt")

_TIME = r"(?:\d{1,4}:)?\d{1,2}:\d{1,2}(?:[.,]\d+)?"
_TIMING = re.compile(rf"\s*(?P<start>{_TIME})\s*-->\s*(?P<end>{_TIME})(?:\s.*)?", re.DOTALL)
_VOICE = re.compile(r"<v(?:\.[^\s<>]+)?\s([^<>]+)>")
# A reading written over a word, a tag, a time within the cue, and a position such as {\an8}.
_MARKUP = re.compile(r"<rt>[^<]*|</?[a-zA-Z][^<>]*>|<[\d:.]+>|\{\\[^{}]*\}")


class Cue(NamedTuple):
    start: float
    end: float
    text: str
    speaker: str


def clips_of_subtitles(name: str, audio: Path, subtitles: Path) -> list[Found]:
    """Each is named after the recording and its start, so that adding a cue renames no other."""
    items = []
    uses: Counter[str] = Counter()
    for cue in parse_cues(read_text(subtitles), subtitles.name):
        start, end = f"{cue.start:.10g}", f"{cue.end:.10g}"
        uses[start] += 1
        clip = f"{name}@{start}" if uses[start] == 1 else f"{name}@{start}-{uses[start]}"
        items.append(Found(clip, audio, {"text": cue.text, "start": start, "end": end, "speaker": cue.speaker}))
    return items


def parse_cues(text: str, place: str) -> list[Cue]:
    """The cues that have any text."""
    lines = split_lines(text)
    timings = [index for index, line in enumerate(lines) if "-->" in line]
    if not timings:
        raise AsrsnapError(f"{place} has no cues.")
    cues = []
    for index, following in zip(timings, [*timings[1:], None], strict=True):
        timing = _TIMING.fullmatch(lines[index])
        if not timing:
            raise AsrsnapError(f"{place}, line {index + 1}: expected times like 00:01:02,500 --> 00:01:04,000.")
        written = _cue_text(lines[index + 1 : following], is_last=following is None)
        voices = {voice.strip() for voice in _VOICE.findall(written)}
        cue = Cue(
            start=_seconds(timing["start"]),
            end=_seconds(timing["end"]),
            text=" ".join(html.unescape(_MARKUP.sub("", written)).split()),
            speaker=voices.pop() if len(voices) == 1 else "",
        )
        if cue.text:
            cues.append(cue)
    return cues


def _cue_text(lines: list[str], *, is_last: bool) -> str:
    """From the lines between two timings: all but comments, and the number or name of the next cue."""
    has_next_name = len(lines) > 1 and (not lines[-2].strip() or lines[-1].strip().isdecimal())
    if has_next_name and not is_last:
        lines = lines[:-1]
    paragraphs = "".join(lines).split("\n\n")
    later = [paragraph for paragraph in paragraphs[1:] if not paragraph.lstrip().startswith("NOTE")]
    return " ".join([paragraphs[0], *later])


def _seconds(time: str) -> float:
    seconds = 0.0
    for part in time.replace(",", ".").split(":"):
        seconds = seconds * 60 + float(part)
    return round(seconds, 3)
