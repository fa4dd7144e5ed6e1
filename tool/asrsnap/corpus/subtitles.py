"""Texts with times: SRT and WebVTT subtitles, and NIST's STM and CTM. Each is read as a list of cues."""

import html
import re
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import PurePath

from asrsnap.corpus.table import split_lines
from asrsnap.corpus.text_lists import Line, filled_lines, refuse_alternatives
from asrsnap.errors import AsrsnapError

SUBTITLE_SUFFIXES = (".srt", ".vtt")

_TIME = r"((?:\d{1,4}:)?[0-5]?\d:[0-5]?\d)(?:[.,](\d+))?"
_TIMING = re.compile(rf"{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
_OPENING = re.compile(rf"\s*+(?:WEBVTT\b|(?:\d+\s++)?{_TIME}\s*-->)")
_NUMBER_OF_A_CUE = re.compile(r"\n(?=\d+\n.*-->)")
_EMPTY_LINES_IN_A_CUE = re.compile(r"\n\n++(?!NOTE|STYLE|REGION|(?:.*\n)?.*-->)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]+)?\s([^<>]+)>")
# A reading written over a word, a tag, a time within the cue, and a position such as {\an8}.
_MARKUP = re.compile(r"<rt>[^<]*|</?[a-zA-Z][^<>]*>|<[\d:.]+>|\{\\[^{}]*\}")
_ROLLING_GAP_SECONDS = 0.5
_ROLLING_SHARE = 1 / 3  # of the cues; the screen is also cleared now and then
_FLASH_SECONDS = 0.05  # YouTube shows each finished line once more, for 10 ms
_MOST_LINES = 4  # on a screen
_TELLING_CHARACTERS = 100_000

_SECONDS = r"\d{1,9}(?:\.\d*)?"
_STM_LINE = re.compile(
    rf"(?P<recording>\S+)\s+(?P<channel>\S+)\s+(?P<speaker>\S+)\s+"
    rf"(?P<times>(?P<start>{_SECONDS})\s+(?P<end>{_SECONDS}))"
    r"(?:\s+<(?!unk>)[^<>\s]*>)?(?:\s+(?P<text>.*))?"
)
_CTM_LINE = re.compile(
    rf"(?P<recording>\S+)\s+(?P<channel>\S+)\s+(?P<times>(?P<start>{_SECONDS})\s+(?P<duration>{_SECONDS}))"
    r"\s+(?P<text>\S+)(?:\s+(?:[-\d.e]+|NA)(?:\s.*)?)?"
)
_NIST_FORMATS = {
    ".stm": (_STM_LINE, "a recording, a channel, a speaker, a start, an end and the text"),
    ".ctm": (_CTM_LINE, "a recording, a channel, a start, a duration and a word"),
}


@dataclass(frozen=True)
class Cue:
    """What is said in one stretch of a recording."""

    start: float
    end: float
    lines: tuple[str, ...]
    speaker: str = ""  # empty if none is named, or several are
    recording: str = ""  # subtitles name none
    channel: str = ""

    @property
    def text(self) -> str:
        return " ".join(self.lines)


def parse_cues(text: str, place: str) -> list[Cue] | None:
    """The cues of a text in any of these formats, or None if it is in none of them."""
    suffix = PurePath(place.lower().removesuffix(".gz")).suffix
    if suffix in SUBTITLE_SUFFIXES or _OPENING.match(text):
        return parse_subtitles(text, place)
    for nist_suffix, (pattern, expected) in _NIST_FORMATS.items():
        if suffix == nist_suffix or (suffix not in _NIST_FORMATS and _is_made_of(pattern, text)):
            return [_nist_cue(line, pattern, expected, place) for line in _nist_lines(text)]
    return None


def parse_subtitles(text: str, place: str) -> list[Cue]:
    """The cues that have any text, without their markup."""
    import webvtt  # most commands read no subtitles

    captions = webvtt.from_string(_as_webvtt(text, place)).captions
    cues = []
    for caption in captions:
        written = "\n".join(caption.lines)
        lines = (" ".join(line.split()) for line in html.unescape(_MARKUP.sub("", written)).split("\n"))
        voices = {voice.strip() for voice in _VOICE.findall(written)}
        cue = Cue(
            start=caption.start_time.in_milliseconds() / 1000,
            end=caption.end_time.in_milliseconds() / 1000,
            lines=tuple(filter(None, lines)),
            speaker=voices.pop() if len(voices) == 1 else "",
        )
        if cue.lines:
            cues.append(cue)
    return _unrolled(cues) if _are_rolling(cues) else cues


def _as_webvtt(text: str, place: str) -> str:
    """SRT is WebVTT but for its header and its commas, so one parser reads both.

    As a player does, that parser passes over a cue with bad times, and over text after an empty line. Words would
    be lost unseen, so the first is refused here and the second is mended.
    """
    lines = [line.strip() for line in split_lines(text)]
    for index, line in enumerate(lines):
        if "-->" in line:
            timing = _TIMING.fullmatch(line)
            if not timing:
                raise AsrsnapError(f"{place}, line {index + 1}: expected times like 00:01:02,500 --> 00:01:04,000.")
            start, start_fraction, end, end_fraction = timing.groups("0")
            lines[index] = f"{start}.{start_fraction[:3]} --> {end}.{end_fraction[:3]}"
    body = "\n".join(lines)
    if "-->" not in body and body.strip() not in ("", "WEBVTT"):
        raise AsrsnapError(f"{place} has no cues. A cue opens with times like 00:01:02,500 --> 00:01:04,000.")
    return "WEBVTT\n\n" + _EMPTY_LINES_IN_A_CUE.sub("\n", _NUMBER_OF_A_CUE.sub("\n\n", body))


def _are_rolling(cues: list[Cue]) -> bool:
    """Whether each line stays on the screen while the next appears below it, as in television's and YouTube's captions.

    The whole file decides, because in other subtitles a line that comes twice was said twice.
    """
    rolled = 0
    for before, cue in pairwise(cues):
        kept = _lines_kept(before, cue)
        adds_a_line, is_a_flash = kept < len(cue.lines), cue.end - cue.start <= _FLASH_SECONDS
        if kept and (adds_a_line or is_a_flash) and cue.start - before.end <= _ROLLING_GAP_SECONDS:
            rolled += 1
    return rolled > 0 and rolled >= _ROLLING_SHARE * (len(cues) - 1)


def _unrolled(cues: list[Cue]) -> list[Cue]:
    """Each line once, in the cue where it first appears."""
    new = [replace(cue, lines=cue.lines[_lines_kept(before, cue) :]) for before, cue in pairwise(cues)]
    return [cue for cue in [cues[0], *new] if cue.lines]


def _lines_kept(before: Cue, cue: Cue) -> int:
    """How many of the cue's first lines are the last lines of the one before."""
    counts = range(min(len(before.lines), len(cue.lines), _MOST_LINES), 0, -1)
    return next((count for count in counts if before.lines[-count:] == cue.lines[:count]), 0)


def _nist_lines(text: str) -> list[Line]:
    return [line for line in filled_lines(split_lines(text)) if not line.text.lstrip().startswith(";;")]


def _is_made_of(pattern: re.Pattern[str], text: str) -> bool:
    """Whether the lines have this form. Some time must have a fraction, or "u1 count to 1 2 3" would pass for STM."""
    has_a_fraction = False
    for line in _nist_lines(text[:_TELLING_CHARACTERS].rpartition("\n")[0] or text):
        found = pattern.fullmatch(line.text.strip())
        if not found or not re.fullmatch(r"\w|\d+|N/?A|<NA>", found["channel"]):
            return False
        has_a_fraction |= "." in found["times"]
    return has_a_fraction


def _nist_cue(line: Line, pattern: re.Pattern[str], expected: str, place: str) -> Cue:
    found = pattern.fullmatch(line.text.strip())
    if not found:
        raise AsrsnapError(f"{place}, line {line.number}: expected {expected}, with the times in seconds.")
    fields = found.groupdict("")
    refuse_alternatives(Line(line.number, fields["text"]), place)
    start = float(fields["start"])
    return Cue(
        start=start,
        end=float(fields["end"]) if "end" in fields else start + float(fields["duration"]),
        lines=(" ".join(fields["text"].split()),),
        speaker=fields.get("speaker", ""),
        recording=fields["recording"],
        channel=fields["channel"],
    )
