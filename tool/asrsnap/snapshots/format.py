"""The .snap file, format 1. docs/formats.md describes it."""

import json
import math
import re

from asrsnap.records.counts import Counts
from asrsnap.records.snapshot import Snapshot
from asrsnap.records.transcript import Transcript, Word
from asrsnap.snapshots.live_lines import LIVE_KEYS, parse_timeline, render_timeline
from asrsnap.snapshots.wrapping import MAX_LINE, wrap
from asrsnap.wording import quoted

_REQUIRED_KEYS = ("audio", "language", "reference", "raw", "normalized", "errors")
_KNOWN_KEYS = frozenset({*_REQUIRED_KEYS, "edition", "detected", "flags", "times", *LIVE_KEYS})
_ALSO = "also"  # the one key that may be repeated
_NONE = "none"
_NO_REFERENCE = "no reference"
_COUNTS = re.compile(r"(\d+)/(\d+) \(sub (\d+), del (\d+), ins (\d+)\)")
_CONFLICT_MARKS = ("<<<<<<<", "=======", ">>>>>>>")

Value = list[str]  # what follows a key: the rest of its line, or the indented lines below it


class Unreadable(ValueError):
    """The file is damaged, and an update may replace it."""


class NewerFormat(ValueError):
    """The file is whole but holds something unknown, so it must not be replaced."""


def render(snapshot: Snapshot) -> str:
    transcript = snapshot.transcript
    lines = [
        f"audio: {snapshot.audio or _NONE}",
        f"language: {snapshot.language or _NONE}",
        *_render_text("reference", snapshot.reference),
        *_render_text("raw", transcript.text),
        *_render_text("normalized", snapshot.normalized),
        f"errors: {_render_counts(snapshot.counts)}",
    ]
    if snapshot.edition:
        lines.append(f"edition: {snapshot.edition}")
    if transcript.language:
        lines.append(f"detected: {quoted(transcript.language)}")
    if transcript.flags:
        lines.append(f"flags: {', '.join(transcript.flags)}")
    for text in snapshot.also:
        lines += _render_text(_ALSO, text)
    if transcript.words is not None:
        lines.append("times:")
        lines += [f"  {word.start:.2f} {word.end:.2f} {quoted(word.text)}" for word in transcript.words]
    if transcript.live:
        lines += render_timeline(transcript.live)
    return "\n".join(lines) + "\n"


def _render_text(key: str, text: str) -> list[str]:
    if len(text) <= MAX_LINE:
        return [f"{key}: {quoted(text)}"]
    return [f"{key}:", *(f"  {quoted(line)}" for line in wrap(text))]


def _render_counts(counts: Counts | None) -> str:
    if counts is None:
        return _NO_REFERENCE
    kinds = f"sub {counts.substitutions}, del {counts.deletions}, ins {counts.insertions}"
    return f"{counts.errors}/{counts.tokens} ({kinds})"


def parse(text: str) -> Snapshot:
    """The snapshot that a file holds. Raises `Unreadable` or `NewerFormat`."""
    fields, alternatives = _split_fields(text)
    missing = [key for key in _REQUIRED_KEYS if not fields.get(key)]
    if missing:
        raise Unreadable(f"it has no `{missing[0]}` line")
    unknown = fields.keys() - _KNOWN_KEYS
    if unknown:
        raise NewerFormat(f"it has a `{min(unknown)}` line")
    try:
        return Snapshot(
            audio=_parse_optional(fields["audio"]),
            language=_parse_optional(fields["language"]) or "",
            reference=_parse_text(fields["reference"]),
            transcript=_parse_transcript(fields),
            normalized=_parse_text(fields["normalized"]),
            counts=_parse_counts(fields["errors"]),
            also=tuple(map(_parse_text, alternatives)),
            edition=int(fields["edition"][0]) if "edition" in fields else 0,
        )
    except (ValueError, TypeError, IndexError, RecursionError):
        raise Unreadable("one of its values is damaged") from None


def _split_fields(text: str) -> tuple[dict[str, Value], list[Value]]:
    """The values by key, and apart from them the value of each `also`."""
    fields: dict[str, Value] = {}
    alternatives: list[Value] = []
    value: Value | None = None
    for number, line in enumerate(text.split("\n"), 1):
        key, colon, rest = line.partition(":")
        if colon and key.isidentifier() and key not in fields:
            rest = rest.strip()
            value = [rest] if rest else []
            if key == _ALSO:
                alternatives.append(value)
            else:
                fields[key] = value
        elif line.startswith("  ") and value is not None:
            value.append(line.strip())
        elif line.startswith(_CONFLICT_MARKS):
            raise Unreadable(f"line {number}: a merge conflict is unresolved")
        elif line.strip():
            raise Unreadable(f"line {number}: not a line of a snapshot")
    return fields, alternatives


def _parse_transcript(fields: dict[str, Value]) -> Transcript:
    return Transcript(
        text=_parse_text(fields["raw"]),
        language=_parse_text(fields["detected"]) if "detected" in fields else "",
        flags=tuple(fields["flags"][0].split(", ")) if "flags" in fields else (),
        words=tuple(map(_parse_word, fields["times"])) if "times" in fields else None,
        live=parse_timeline(fields),
    )


def _parse_word(line: str) -> Word:
    start, end, text = line.split(" ", 2)
    if not math.isfinite(float(start) + float(end)):
        raise ValueError(line)
    return Word(_parse_text([text]), float(start), float(end))


def _parse_counts(value: Value) -> Counts | None:
    (line,) = value
    if line == _NO_REFERENCE:
        return None
    numbers = _COUNTS.fullmatch(line)
    if not numbers:
        raise ValueError(line)
    errors, tokens, substitutions, deletions, insertions = map(int, numbers.groups())
    if errors != substitutions + deletions + insertions:
        raise ValueError(line)
    return Counts(tokens=tokens, substitutions=substitutions, deletions=deletions, insertions=insertions)


def _parse_optional(value: Value) -> str | None:
    (word,) = value
    return None if word == _NONE else word


def _parse_text(value: Value) -> str:
    return "".join(map(json.loads, value))
