"""Texts with times: SRT and WebVTT subtitles, and NIST's STM and CTM. Each is read as a list of cues."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import PurePath

from asrsnap.corpus.table import split_lines
from asrsnap.corpus.text_lists import Line, filled_lines, refuse_alternatives
from asrsnap.errors import AsrsnapError
from asrsnap.records.transcript import Transcript, Turn, Word, turns_of

SUBTITLE_SUFFIXES = (".srt", ".vtt")
# How sclite, and the corpora made for it, mark a stretch that has no reference.
IGNORED = re.compile(r"ignore_time_segment_in_scoring", re.IGNORECASE)

_TIME = r"((?:\d{1,4}:)?[0-5]?\d:[0-5]?\d)(?:[.,](\d+))?"
_TIMING = re.compile(rf"{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
_OPENING = re.compile(rf"\s*+(?:WEBVTT\b|(?:\d+\s++|\[)?{_TIME}\s*-->)")
_PRINTED_TIMES = re.compile(r"^\[([\d:.]+ --> [\d:.]+)\]", re.MULTILINE)  # as Whisper and whisper.cpp print them
_NO_CUES = re.compile(r"(?:WEBVTT.*(?:\n.+)*+)?(?:\n++(?:NOTE|STYLE|REGION).*(?:\n.+)*+)*+")
_NUMBER_OF_A_CUE = re.compile(r"\n(?=\d+\n.*-->)")
_EMPTY_LINES_IN_A_CUE = re.compile(r"\n\n++(?!NOTE|STYLE|REGION|(?:.*\n)?.*-->)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]+)?\s([^<>]+)>")
# A recognizer's label: `Speaker 1:`, `[SPEAKER_00]:` or `(speaker 0)`.
NUMBERED_LABEL = re.compile(r"[\[(]?((?i:speaker|spk)[ _]?(?:\d+|[A-Z?]))(?:[\])]:?|:)\s*")
# A person's label: `ANN:` or `- Dr. Lee:`. With a space after the colon, it is not a time of day.
_NAMED_LABEL = re.compile(r"(?:(?:-|>>) ?)?([^\W\d_][\w.'-]{0,30}(?: [\w.'#-]{1,30}){0,2})(?::(?: |$)|：)")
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
    lines: tuple[Turn, ...]  # a line's speaker is empty where none is named
    recording: str = ""  # subtitles name none
    channel: str = ""
    is_word: bool = False  # as in CTM

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)


def transcript_of_cues(cues: Sequence[Cue]) -> Transcript:
    """One recording's cues, joined in the order of time, since two systems seldom cut speech at the same places."""
    cues = sorted((cue for cue in cues if cue.text and not IGNORED.fullmatch(cue.text)), key=lambda cue: cue.start)
    has_sides = len({cue.channel for cue in cues}) > 1  # in a call, each channel is one speaker
    lines = [(who or (cue.channel if has_sides else ""), text) for cue in cues for who, text in cue.lines]
    words = tuple(Word(cue.text, cue.start, round(cue.end, 6)) for cue in cues if cue.is_word)
    return Transcript(" ".join(cue.text for cue in cues), words=words or None, turns=turns_of(lines))


def with_voice_tags(transcript: Transcript) -> str:
    """The transcript as a reference, with `<v NAME>` wherever the speaker changes."""
    turns = [f"<v {re.sub('[<>]', '', who)}>{text}" if who else text for who, text in transcript.turns or ()]
    return " ".join(turns) or transcript.text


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
    screens = [_lines_of("\n".join(caption.lines)) for caption in captions]
    names = _has_names([line for lines in screens for line in lines])
    cues = []
    for caption, lines in zip(captions, screens, strict=True):
        start, end = (time.in_milliseconds() / 1000 for time in (caption.start_time, caption.end_time))
        speaker, spoken = "", []
        for line in (_unlabelled(line, names=names) for line in lines):
            speaker = line.speaker or speaker
            spoken += [Turn(speaker, line.text)] if line.text else []
        if spoken:
            cues.append(Cue(start, end, tuple(spoken)))
    return _unrolled(cues) if _are_rolling(cues) else cues


def _lines_of(written: str) -> list[Turn]:
    """A cue's lines without their markup, cut at each voice tag."""
    parts = ["", *_VOICE.split(written)]
    return [
        Turn(html.unescape(voice).strip(), " ".join(line.split()))
        for voice, text in zip(parts[::2], parts[1::2], strict=True)
        for line in html.unescape(_MARKUP.sub("", text)).split("\n")
        if line.strip()
    ]


def _has_names(lines: list[Turn]) -> bool:
    """Whether the file names its speakers. One "Note:" proves nothing, so it must open with a name and have more."""
    return bool(lines) and bool(_name_in(lines[0].text)) and any(_name_in(line.text) for line in lines[1:])


def _name_in(text: str) -> re.Match[str] | None:
    found = _NAMED_LABEL.match(text)
    return found if found and not any(word[0].islower() for word in found[1].split()) else None


def _unlabelled(line: Turn, *, names: bool) -> Turn:
    """The line with its label as its speaker. A name in capitals before other text is one in any file."""
    if line.speaker:
        return line
    label = NUMBERED_LABEL.match(line.text)
    if not label:
        label = _name_in(line.text)
        if not label or not (names or (label[1].isupper() and not line.text.isupper())):
            return line
    return Turn(label[1], line.text[label.end() :].strip())


def _as_webvtt(text: str, place: str) -> str:
    """SRT is WebVTT but for its header and its commas, so one parser reads both.

    As a player does, that parser passes over a cue with bad times, and over text after an empty line. Words would
    be lost unseen, so the first is refused here and the second is mended.
    """
    lines = [line.strip() for line in split_lines(_PRINTED_TIMES.sub(r"\n\1\n", text))]
    for index, line in enumerate(lines):
        if "-->" in line:
            timing = _TIMING.fullmatch(line)
            if not timing:
                raise AsrsnapError(f"{place}, line {index + 1}: expected times like 00:01:02,500 --> 00:01:04,000.")
            start, start_fraction, end, end_fraction = timing.groups("0")
            lines[index] = f"{start}.{start_fraction[:3]} --> {end}.{end_fraction[:3]}"
    body = "\n".join(lines)
    if "-->" not in body and not _NO_CUES.fullmatch(body.strip()):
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
    shown, now = ([line.text for line in one.lines] for one in (before, cue))
    return next((count for count in counts if shown[-count:] == now[:count]), 0)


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
        lines=(Turn(fields.get("speaker", ""), " ".join(fields["text"].split())),),
        recording=fields["recording"],
        channel=fields["channel"],
        is_word="duration" in fields,
    )
