"""A reading: one thing that a stretch of tokens may mean."""

from typing import NamedTuple


class Reading(NamedTuple):
    """Two stretches with the same meaning are equal if both are exact, or if either is notation.

    So "25" equals any words that can be read as 25, but "two thirty" and "half past two" stay different words.
    """

    start: int
    end: int
    meaning: str
    exact: bool = False  # the only way to read these tokens
    notation: bool = False  # it has digits, or is a unit's abbreviation
