"""The lines that a live model's timeline adds to its snapshots. docs/live.md shows them."""

import json
import re
from collections.abc import Mapping

from asrsnap.records.live import ShownWord, Timeline, WithdrawnWord
from asrsnap.wording import quoted

LIVE_KEYS = frozenset({"live", "first_word", "shown", "taken_back", "repeated"})

_BY_CLOCK = ", timed by the clock"
_SECONDS = r"(\d{1,9}\.\d+)"
_TEXT = r'(".*")'
_HEADING = re.compile(rf"{_SECONDS} s of audio({_BY_CLOCK})?")
_FIRST_WORD = re.compile(_SECONDS)
_SHOWN = re.compile(rf"{_SECONDS} {_TEXT}")
_WITHDRAWN = re.compile(rf"{_SECONDS} {_SECONDS} {_TEXT}")
_REPEATED = re.compile(_TEXT)


def render_timeline(timeline: Timeline) -> list[str]:
    lines = [f"live: {timeline.duration:.2f} s of audio{_BY_CLOCK if timeline.by_clock else ''}"]
    if timeline.first_word is not None:
        lines.append(f"first_word: {timeline.first_word:.2f}")
    lines.append("shown:")
    lines += [f"  {word.shown:.2f} {quoted(word.text)}" for word in timeline.words]
    if timeline.taken_back:
        lines.append("taken_back:")
        lines += [f"  {word.shown:.2f} {word.withdrawn:.2f} {quoted(word.text)}" for word in timeline.taken_back]
    if timeline.repeated:
        lines.append(f"repeated: {quoted(timeline.repeated)}")
    return lines


def parse_timeline(fields: Mapping[str, list[str]]) -> Timeline | None:
    """The timeline in a snapshot's lines, given by key; None if it has none. Raises ValueError if it is damaged."""
    if LIVE_KEYS.isdisjoint(fields):
        return None

    def parts_of(key: str, pattern: re.Pattern[str]) -> list[tuple[str, ...]]:
        return [_parts(line, pattern) for line in fields.get(key, ())]

    [(duration, by_clock)] = parts_of("live", _HEADING)
    first_words = [float(seconds) for (seconds,) in parts_of("first_word", _FIRST_WORD)]
    words = [ShownWord(json.loads(text), float(shown)) for shown, text in parts_of("shown", _SHOWN)]
    if "shown" not in fields or len(first_words) != bool(words):
        raise ValueError("a line of the timeline is missing")
    return Timeline(
        duration=float(duration),
        first_word=first_words[0] if first_words else None,
        words=tuple(words),
        taken_back=tuple(
            WithdrawnWord(json.loads(text), float(shown), float(withdrawn))
            for shown, withdrawn, text in parts_of("taken_back", _WITHDRAWN)
        ),
        by_clock=bool(by_clock),
        repeated="".join(json.loads(text) for (text,) in parts_of("repeated", _REPEATED)),
    )


def _parts(line: str, pattern: re.Pattern[str]) -> tuple[str, ...]:
    found = pattern.fullmatch(line)
    if not found:
        raise ValueError(line)
    return found.groups()
