"""The .snap file, format 1. docs/formats.md describes it."""

import json
import re
import zlib
from collections.abc import Iterator

from asrsnap.records.counts import Counts
from asrsnap.records.snapshot import Snapshot
from asrsnap.records.transcript import Transcript, Word
from asrsnap.wording import quoted

_ONE_LINE = 160  # characters
_SENTENCE = re.compile(r".*?(?:[.!?] +|[。！？\n]|\Z)", re.DOTALL)
_PIECE = re.compile(r"[\u0e00-\u0e7f\u2e80-\u9fff]|[^ \u0e00-\u0e7f\u2e80-\u9fff]+ *| +")
_COUNTS = re.compile(r"(\d+)/(\d+) \(sub (\d+), del (\d+), ins (\d+)\)")
_REQUIRED = ("audio", "language", "reference", "raw", "normalized", "errors")
_KEYS = frozenset({*_REQUIRED, "detected", "flags", "also", "times"})
_NO_REFERENCE = "no reference"


class Unreadable(ValueError):
    """The file is damaged, and an update may replace it."""


class NewerFormat(ValueError):
    """The file is whole but holds something unknown, so it must not be replaced."""


def render(snapshot: Snapshot) -> str:
    transcript, counts = snapshot.transcript, snapshot.counts
    lines = [f"audio: {snapshot.audio or 'none'}", f"language: {snapshot.language or 'none'}"]
    lines += (
        _text("reference", snapshot.reference)
        + _text("raw", transcript.text)
        + _text("normalized", snapshot.normalized)
    )
    if counts:
        kinds = f"sub {counts.substitutions}, del {counts.deletions}, ins {counts.insertions}"
        lines.append(f"errors: {counts.errors}/{counts.tokens} ({kinds})")
    else:
        lines.append(f"errors: {_NO_REFERENCE}")
    if transcript.language:
        lines.append(f"detected: {quoted(transcript.language)}")
    if transcript.flags:
        lines.append(f"flags: {', '.join(transcript.flags)}")
    for text in snapshot.also:
        lines += _text("also", text)
    if transcript.words is not None:
        lines += ["times:", *(f"  {word.start:.2f} {word.end:.2f} {quoted(word.text)}" for word in transcript.words)]
    return "\n".join(lines) + "\n"


def _text(key: str, text: str) -> list[str]:
    if len(text) <= _ONE_LINE:
        return [f"{key}: {quoted(text)}"]
    return [
        f"{key}:",
        *(f"  {quoted(line)}" for sentence in _SENTENCE.findall(text) for line in _lines(sentence) if line),
    ]


def _lines(sentence: str) -> Iterator[str]:
    """With no sentences to go by, the words themselves decide the breaks, so that an edit does not move the rest."""
    line = previous = ""
    for piece in _PIECE.findall(sentence) if len(sentence) > _ONE_LINE else [sentence]:
        line += piece
        if zlib.crc32((previous + piece).encode(errors="replace")) % 16 == 0 or len(line) > 2 * _ONE_LINE:
            yield line
            line = ""
        previous = piece
    yield line


def parse(text: str) -> Snapshot:
    fields: dict[str, list[str]] = {}
    also: list[list[str]] = []
    values: list[str] | None = None
    for number, line in enumerate(text.split("\n"), 1):
        key, colon, value = line.partition(":")
        if line.startswith("  ") and values is not None:
            values.append(line.strip())
        elif colon and key.isidentifier() and key not in fields:
            values = [value] if (value := value.strip()) else []
            if key == "also":
                also.append(values)
            else:
                fields[key] = values
        elif line.strip():
            conflict = line.startswith(("<<<<<<<", "=======", ">>>>>>>"))
            raise Unreadable(
                f"line {number}: {'a merge conflict is unresolved' if conflict else 'not a line of a snapshot'}"
            )
    if missing := [key for key in _REQUIRED if not fields.get(key)]:
        raise Unreadable(f"it has no `{missing[0]}` line")
    if unknown := fields.keys() - _KEYS:
        raise NewerFormat(f"it has a `{min(unknown)}` line")
    try:
        return _snapshot(fields, also)
    except (ValueError, TypeError, IndexError, RecursionError):
        raise Unreadable("one of its values is damaged") from None


def _snapshot(fields: dict[str, list[str]], also: list[list[str]]) -> Snapshot:
    (audio,), (language,), (errors,) = fields["audio"], fields["language"], fields["errors"]
    counts = None
    if errors != _NO_REFERENCE:
        numbers = _COUNTS.fullmatch(errors)
        counts = Counts(*map(int, numbers.groups()[1:])) if numbers else None
        if not numbers or not counts or counts.errors != int(numbers[1]):
            raise ValueError(errors)
    times = [line.split(" ", 2) for line in fields.get("times", ())]
    transcript = Transcript(
        _joined(fields["raw"]),
        _joined(fields.get("detected", [])),
        tuple(fields["flags"][0].split(", ")) if "flags" in fields else (),
        tuple(Word(_joined([text]), float(start), float(end)) for start, end, text in times)
        if "times" in fields
        else None,
    )
    return Snapshot(
        None if audio == "none" else audio,
        "" if language == "none" else language,
        _joined(fields["reference"]),
        transcript,
        _joined(fields["normalized"]),
        counts,
        tuple(map(_joined, also)),
    )


def _joined(strings: list[str]) -> str:
    return "".join(map(json.loads, strings))
