"""The formats of a .snap file, of model.json and of noise-floor.jsonl. docs/reference.md describes them."""

import json
import math
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from asrsnap.errors import AsrsnapError
from asrsnap.files import parse_stored_json
from asrsnap.records.counts import Counts
from asrsnap.records.provenance import Provenance
from asrsnap.records.snapshot import ClipNoise, NoiseFloor, Snapshot
from asrsnap.records.transcript import ShownWord, Timeline, Transcript, Turn, WithdrawnWord, Word, adapter
from asrsnap.wording import quoted

_REQUIRED_KEYS = ("audio", "language", "reference", "raw", "normalized", "errors")

_LIVE_KEYS = frozenset({"live", "first_word", "shown", "taken_back", "repeated"})
_KNOWN_KEYS = frozenset({*_REQUIRED_KEYS, "edition", "detected", "flags", "repairs", "speakers", "times", *_LIVE_KEYS})
_ALSO = "also"  # the one key that may be repeated
_NONE = "none"
_NO_REFERENCE = "no reference"
_COUNTS = re.compile(r"(\d+)/(\d+) \(sub (\d+), del (\d+), ins (\d+)\)")
_CONFLICT_MARKS = ("<<<<<<<", "=======", ">>>>>>>")

Value = list[str]  # what follows a key: the rest of its line, or the indented lines below it

MAX_LINE = 160  # characters; a text or a sentence of up to this length stays on one line
_MEAN_PIECES_IN_A_LINE = 16

_SENTENCE = re.compile(r".*?(?:[.!?] +|[。！？\n]|\Z)", re.DOTALL)
# A character of Thai, Chinese or Japanese; else a word with the spaces after it.
_PIECE = r"[\u0e00-\u0e7f\u2e80-\u9fff]|[^ \u0e00-\u0e7f\u2e80-\u9fff]+ *| +"

_BY_CLOCK = ", timed by the clock"
_LIVE = re.compile(rf"(\S+) s of audio({_BY_CLOCK})?")
_TURN = re.compile(r'("(?:[^"\\]|\\.)*"): (".*")')

FORMAT = 1
UPGRADE = "Upgrade asrsnap; nothing was changed."
_FORMAT_LINE = re.compile(rb'(?m)^(?:  |\{ ?)"format": ?(\d+)')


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
    if transcript.repairs is not None:
        lines.append(f"repairs: {', '.join(transcript.repairs) or _NONE}")
    for text in snapshot.also:
        lines += _render_text(_ALSO, text)
    if transcript.turns is not None:
        lines += ["speakers:", *(line for turn in transcript.turns for line in _render_turn(turn))]
    if transcript.words is not None:
        lines += _render_timed("times", transcript.words)
    if transcript.live:
        lines += _render_timeline(transcript.live)
    return "\n".join(lines) + "\n"


def _render_text(key: str, text: str) -> list[str]:
    if len(text) <= MAX_LINE:
        return [f"{key}: {quoted(text)}"]
    return [f"{key}:", *(f"  {quoted(line)}" for line in wrap(text))]


def _render_turn(turn: Turn) -> list[str]:
    first, *rest = wrap(turn.text) if len(turn.text) > MAX_LINE else [turn.text]
    return [f"  {quoted(turn.speaker)}: {quoted(first)}", *(f"    {quoted(line)}" for line in rest)]


def _render_timed(key: str, words: Iterable[Word | ShownWord | WithdrawnWord]) -> list[str]:
    """A line for each word, with its times and then its text."""
    return [f"{key}:", *(f"  {' '.join(f'{time:.2f}' for time in word[1:])} {quoted(word.text)}" for word in words)]


def _render_timeline(timeline: Timeline) -> list[str]:
    lines = [f"live: {timeline.duration:.2f} s of audio{_BY_CLOCK if timeline.by_clock else ''}"]
    if timeline.first_word is not None:
        lines.append(f"first_word: {timeline.first_word:.2f}")
    lines += _render_timed("shown", timeline.words)
    if timeline.taken_back:
        lines += _render_timed("taken_back", timeline.taken_back)
    if timeline.repeated:
        lines.append(f"repeated: {quoted(timeline.repeated)}")
    return lines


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
    except (ValueError, TypeError, LookupError, RecursionError):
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
        words=tuple(Word(*_parse_timed(line)) for line in fields["times"]) if "times" in fields else None,
        live=None if _LIVE_KEYS.isdisjoint(fields) else _parse_timeline(fields),
        turns=_parse_turns(fields["speakers"]) if "speakers" in fields else None,
        repairs=_parse_repairs(fields["repairs"]) if "repairs" in fields else None,
    )


def _parse_repairs(value: Value) -> tuple[str, ...]:
    listed = _parse_optional(value)
    return tuple(listed.split(", ")) if listed else ()


def _parse_turns(lines: Value) -> tuple[Turn, ...]:
    """A line with no speaker goes on with the turn above it."""
    turns: list[tuple[str, Value]] = []
    for line in lines:
        opening = _TURN.fullmatch(line)
        if opening:
            turns.append((json.loads(opening[1]), []))
        turns[-1][1].append(opening[2] if opening else line)
    return tuple(Turn(speaker, _parse_text(text)) for speaker, text in turns)


def _parse_timeline(fields: dict[str, Value]) -> Timeline:
    heading = _LIVE.fullmatch("".join(fields["live"]))
    if not heading or bool(fields["shown"]) != ("first_word" in fields):
        raise ValueError("a line of the timeline is missing")
    return Timeline(
        duration=_parse_seconds(heading[1]),
        first_word=_parse_seconds(*fields["first_word"]) if "first_word" in fields else None,
        words=tuple(ShownWord(*_parse_timed(line)) for line in fields["shown"]),
        taken_back=tuple(WithdrawnWord(*_parse_timed(line)) for line in fields.get("taken_back", ())),
        by_clock=bool(heading[2]),
        repeated=_parse_text(fields.get("repeated", [])),
    )


def _parse_timed(line: str) -> tuple[Any, ...]:
    """A word's text, and then its times."""
    times, quote, text = line.partition('"')
    return json.loads(quote + text), *map(_parse_seconds, times.split())


def _parse_seconds(written: str) -> float:
    if not math.isfinite(float(written)):
        raise ValueError(written)
    return float(written)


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


def wrap(text: str) -> list[str]:
    """Lines that give the text back when they are joined as they are."""
    lines: list[str] = []
    for sentence in _SENTENCE.findall(text):
        lines += _wrap_sentence(sentence) if len(sentence) > MAX_LINE else [sentence]
    return [line for line in lines if line]


def _wrap_sentence(sentence: str) -> Iterator[str]:
    """A hash of each two words decides the breaks. Breaks at a fixed width would all move after an edit."""
    line = previous = ""
    for piece in re.findall(_PIECE, sentence):
        line += piece
        pair = (previous + piece).encode(errors="replace")
        if zlib.crc32(pair) % _MEAN_PIECES_IN_A_LINE == 0 or len(line) > 2 * MAX_LINE:
            yield line
            line = ""
        previous = piece
    yield line


def render_record(provenance: Provenance) -> str:
    record = {"format": FORMAT, **asdict(provenance)}
    if not provenance.files:
        del record["files"]
    return json.dumps(record, indent=2, sort_keys=True, ensure_ascii=False) + "\n"


def parse_record(data: bytes, place: str) -> Provenance | None:
    """None if the record is damaged, so that an update may replace it. One of another format is an error."""
    # The format is searched for before parsing, since a newer record must be respected even in a merge conflict.
    newest = max(map(int, _FORMAT_LINE.findall(data)), default=FORMAT)
    if newest > FORMAT:
        raise AsrsnapError(f"{place} is of a newer format ({newest}; this asrsnap reads {FORMAT}). {UPGRADE}")
    try:
        record = parse_stored_json(data)
        if record["format"] != FORMAT:
            raise AsrsnapError(f"{place} is of format {record['format']}; this asrsnap reads {FORMAT}. {UPGRADE}")
        provenance: Provenance = adapter(Provenance).validate_python(record)
        return provenance
    except (ValueError, TypeError, KeyError, RecursionError):
        return None


def render_floor(floor: NoiseFloor) -> str:
    rows: list[dict[str, Any]] = [{"format": FORMAT, "measured": asdict(floor.provenance)}]
    lines = adapter(ClipNoise)
    for clip, noise in sorted(floor.clips.items()):
        rows.append({"id": clip, **lines.dump_python(noise, exclude_defaults=True)})
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def parse_floor(data: bytes, place: str) -> NoiseFloor:
    """Raises Unreadable if the file is damaged. One of another format is an error."""
    if b"\n=======" in data:
        raise Unreadable("a merge conflict is unresolved")
    try:
        header, *rows = [parse_stored_json(line) for line in data.splitlines() if line.strip()]
        if header["format"] != FORMAT:
            raise AsrsnapError(f"{place} is of format {header['format']}; this asrsnap reads {FORMAT}. {UPGRADE}")
        lines = adapter(ClipNoise)
        return NoiseFloor(
            provenance=adapter(Provenance).validate_python(header["measured"]),
            clips={row["id"]: lines.validate_python(row) for row in rows},
        )
    except (ValueError, TypeError, KeyError, RecursionError):
        raise Unreadable("one of its lines is damaged") from None
