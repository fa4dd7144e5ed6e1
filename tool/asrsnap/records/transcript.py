"""A transcript: what a model wrote for one clip, when and by whom it was said, and how it was made.

Every time is in seconds from the start of the clip's audio.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

from asrsnap.records.provenance import LoadedCode

TRUNCATED = "truncated"
LOOP = "loop"

# What asrsnap repairs in a server's reply.
QWEN_PREFIX = "language prefix"
EMPTY_LAST_EVENT = "empty last event"

# Programs read these keys from run records, so they are written even when null. Any other null is left out.
_ALWAYS_WRITTEN = ("tokens", "margin", "duration")
_SECONDS_PLACES = 4


class ShownWord(NamedTuple):
    """A word of the final transcript, and when it showed for good."""

    text: str
    shown: float


class WithdrawnWord(NamedTuple):
    """A word that was shown and later taken back."""

    text: str
    shown: float
    withdrawn: float


@dataclass(frozen=True, slots=True)
class Timeline:
    """When the words of a live transcript came, and which others came and went."""

    duration: float  # of the audio
    first_word: float | None  # when the transcript's first word first showed; None if it has no words
    words: tuple[ShownWord, ...] = ()
    taken_back: tuple[WithdrawnWord, ...] = ()
    by_clock: bool = False  # the times are a clock's, and vary from run to run; otherwise they count the audio fed
    repeated: str = ""  # an earlier transcript of the same session, if this one equals it or starts with it


class Word(NamedTuple):
    text: str
    start: float  # seconds
    end: float


class Turn(NamedTuple):
    """What one person said before another spoke."""

    speaker: str
    text: str


def turns_of(pieces: Iterable[tuple[str | int | None, str]]) -> tuple[Turn, ...] | None:
    """Words or segments, each with its speaker's label, as turns. None if no piece has a label.

    A piece with no label belongs to whoever spoke last.

    >>> turns_of([(0, "Good"), (None, "morning."), (1, "Hello.")])
    (Turn(speaker='0', text='Good morning.'), Turn(speaker='1', text='Hello.'))
    """
    speaker = ""
    labelled = []
    for label, text in pieces:
        if label not in (None, ""):
            speaker = str(label)
        if text.strip():
            labelled.append(Turn(speaker, text.strip()))
    if not speaker:
        return None
    by_speaker = groupby(labelled, key=lambda piece: piece.speaker)
    return tuple(Turn(speaker, " ".join(piece.text for piece in same)) for speaker, same in by_speaker)


@dataclass(frozen=True, slots=True)
class Transcript:
    """The evidence: all that a snapshot keeps of a model's output."""

    text: str
    language: str = ""  # as detected; empty if it was forced or the model does not say
    flags: tuple[str, ...] = ()  # what the engine saw and the text may not show: TRUNCATED, LOOP
    words: tuple[Word, ...] | None = None
    live: Timeline | None = None  # None unless the model listened live
    turns: tuple[Turn, ...] | None = None  # None unless the model says who spoke
    repairs: tuple[str, ...] | None = None  # that a server's reply needed; None if it is not known, or no server's


@dataclass(frozen=True, slots=True)
class Telemetry:
    """Measurements of how a transcript was made. They reach the run record, and never a snapshot."""

    tokens: int | None = None  # the model's own tokens
    margin: float | None = None  # the smallest lead, in logits, of a chosen token over the next best
    confirmed: bool = False  # checked against the snapshot in one pass, not decoded
    duration: float | None = None  # of the audio, in seconds
    seconds: float = 0.0  # taken to transcribe
    first_text_seconds: float | None = None  # where the reply streams
    final_text_seconds: float | None = None  # of a live model: by the clock, from the audio's end to the final text
    # By text, each token's log-probability: for this transcript, and for the accepted one if that differs.
    log_probs: dict[str, tuple[float, ...]] | None = None


NO_TELEMETRY = Telemetry()


@dataclass(frozen=True, slots=True)
class Recognition:
    """What an engine gives for one clip."""

    transcript: Transcript
    telemetry: Telemetry = NO_TELEMETRY
    # The rest tells a run how far to trust it, and is not written with it.
    loaded_code: LoadedCode | None = None  # it holds only while this code is unchanged
    doubt: str = ""  # what is probably wrong, if no clip of the run does better
    remark: str = ""  # what a program that gave no text wrote to standard error
    gave_up: bool = False  # the remark is a report of an error


def with_log_probs(recognition: Recognition, log_probs: dict[str, tuple[float, ...]] | None) -> Recognition:
    return replace(recognition, telemetry=replace(recognition.telemetry, log_probs=log_probs or None))


def recognition_as_json(recognition: Recognition) -> dict[str, Any]:
    """The fields of the transcript and of the telemetry, side by side in one object."""
    evidence = adapter(Transcript).dump_python(recognition.transcript)
    telemetry = adapter(Telemetry).dump_python(recognition.telemetry)
    fields = evidence | telemetry
    fields["seconds"] = round(fields["seconds"], _SECONDS_PLACES)
    return {key: value for key, value in fields.items() if value is not None or key in _ALWAYS_WRITTEN}


def recognition_from_json(fields: dict[str, Any]) -> Recognition:
    """Ignores keys that are not fields, and raises ValueError for a field of the wrong type."""
    return Recognition(adapter(Transcript).validate_python(fields), adapter(Telemetry).validate_python(fields))


@cache
def adapter(record: type) -> Any:
    """What checks JSON against a record. It is kept, since making one takes far longer than using it."""
    from pydantic import TypeAdapter  # slow to import, and scoring needs none of it

    return TypeAdapter(record)
