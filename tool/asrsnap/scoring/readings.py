"""Readings: what stretches of tokens may mean, and matching those of two texts."""

from operator import attrgetter
from typing import NamedTuple

from asrsnap.scoring.align import matches
from asrsnap.scoring.tokens import Tokens


class Reading(NamedTuple):
    """One thing that a stretch of tokens may mean.

    Two stretches with the same meaning are equal if both are exact, or if either is notation.
    So "25" equals any words that can be read as 25, but "two thirty" and "half past two" stay different words.
    """

    start: int
    end: int
    meaning: str
    exact: bool = False  # the only way to read these tokens
    notation: bool = False  # it has digits, or is a unit's abbreviation


class ReadText(NamedTuple):
    tokens: Tokens
    readings: list[Reading]


class _Condensed(NamedTuple):
    """A text in which each chosen reading stands as one item, so that it can be aligned with another."""

    items: list[str]
    readings: dict[int, Reading]  # by place among the items


def in_spelling_of(reference: ReadText, transcript: ReadText, *, reverse_meanings: bool) -> Tokens | None:
    """The transcript, with the reference's tokens for each stretch that means the same in the same place.

    It is None if the two share no meaning. `reverse_meanings` turns the choice between readings of one stretch.
    """
    shared = _shared_meanings(reference.readings, transcript.readings)
    if not shared:
        return None
    wanted, written = _condense(reference, shared, reverse_meanings), _condense(transcript, shared, reverse_meanings)
    in_transcript = matches(wanted.items, written.items)
    tokens = list(transcript.tokens)
    for at, one in reversed(wanted.readings.items()):  # from the end, so that the places before still hold
        if at not in in_transcript:
            continue
        other = written.readings[in_transcript[at]]
        if (one.exact and other.exact) or one.notation or other.notation:
            tokens[other.start : other.end] = reference.tokens[one.start : one.end]
    return tuple(tokens)


def _shared_meanings(one_side: list[Reading], other_side: list[Reading]) -> set[str]:
    """The meanings that both sides can have, and that at least one reading is sure enough of."""
    sure = {reading.meaning for reading in one_side + other_side if reading.exact or reading.notation}
    return sure & {reading.meaning for reading in one_side} & {reading.meaning for reading in other_side}


def _condense(text: ReadText, meanings: set[str], reverse_meanings: bool) -> _Condensed:
    """From left to right, the longest reading with one of these meanings is chosen at each place."""
    readings = [reading for reading in text.readings if reading.meaning in meanings]
    readings.sort(key=attrgetter("meaning"), reverse=reverse_meanings)
    readings.sort(key=attrgetter("start", "end", "exact"))
    longest = {reading.start: reading for reading in readings}
    condensed, done = _Condensed(items=[], readings={}), 0
    for start, reading in longest.items():
        if start >= done:
            condensed.items.extend(text.tokens[done:start])
            condensed.readings[len(condensed.items)] = reading
            condensed.items.append(f"\n{reading.meaning}")  # no token has a line break, so none can match this
            done = reading.end
    condensed.items.extend(text.tokens[done:])
    return condensed
