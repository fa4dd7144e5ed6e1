"""Finding known phrases among tokens, in one pass however many phrases there are."""

from collections.abc import Iterable
from typing import NamedTuple

from asrsnap.scoring.tokens import Tokens, as_written


class Found(NamedTuple):
    start: int
    end: int
    label: str


class Phrases:
    """Phrases of one or more tokens, each with a label. One phrase may have several labels."""

    def __init__(self, labelled: Iterable[tuple[Tokens, str]]) -> None:
        self._by_first_token: dict[str, list[tuple[Tokens, str]]] = {}
        for phrase, label in labelled:
            self._by_first_token.setdefault(phrase[0], []).append((phrase, label))

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Phrases":
        """Phrases that are each labelled with their own text."""
        return cls((as_written(text), text) for text in texts)

    def starting_at(self, tokens: Tokens, start: int) -> list[Found]:
        if start >= len(tokens):
            return []
        return [
            Found(start, start + len(phrase), label)
            for phrase, label in self._by_first_token.get(tokens[start], ())
            if tokens[start : start + len(phrase)] == phrase
        ]

    def find(self, tokens: Tokens) -> list[Found]:
        if self._by_first_token.keys().isdisjoint(tokens):
            return []
        starts = [start for start, token in enumerate(tokens) if token in self._by_first_token]
        return [found for start in starts for found in self.starting_at(tokens, start)]

    def places(self, tokens: Tokens) -> set[int]:
        """The place of every token that is within a phrase."""
        return {at for found in self.find(tokens) for at in range(found.start, found.end)}
