"""What the engines that listen live share: their options, and following a text as it changes."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import Field, model_validator
from rapidfuzz.distance import Prefix

from asrsnap.records.live import ShownWord, Timeline, WithdrawnWord
from asrsnap.records.validation import Section
from asrsnap.scoring.align import matches
from asrsnap.scoring.tokens import as_written

_FEWEST_REPEATED_WORDS = 3  # for an earlier transcript to count as repeated at the start of a longer one


class LiveOptions(Section):
    """An engine that can listen live has the option `live: LiveOptions | None = None`."""

    chunk: Annotated[float, Field(ge=0.01, le=60)] = 0.1  # seconds of audio that are fed at a time

    @model_validator(mode="before")
    @classmethod
    def _true_is_default(cls, written: Any) -> Any:
        return {} if written is True else written


def timeline_of(updates: Iterable[tuple[float, str]], duration: float) -> Timeline:
    """The timeline of a series of (seconds, whole text so far). The last text is the transcript."""
    display = Display()
    for seconds, text in updates:
        display.show(seconds, text)
    return display.timeline(duration)


def repeated_text(text: str, earlier_texts: Sequence[str]) -> str:
    """The latest of a session's earlier transcripts that this one equals or starts with; empty if there is none."""
    words = _spellings(text)
    for earlier_text in reversed(earlier_texts):
        earlier = _spellings(earlier_text)
        opens_with_it = len(earlier) >= _FEWEST_REPEATED_WORDS and words[: len(earlier)] == earlier
        if words and (words == earlier or opens_with_it):
            return earlier_text
    return ""


@dataclass(frozen=True, slots=True)
class _Word:
    text: str
    spelling: str  # without case or punctuation
    end: int  # the place in the whole text just after it
    shown: float


class Display:
    """The words that a user would see, as one text after another replaces the last.

    A word keeps its time while it stays in view, even if its case, its punctuation or its neighbours change.
    Only the part of a text that differs from the last is split and aligned, and no earlier text is kept.
    """

    def __init__(self) -> None:
        self.text = ""
        self._words: list[_Word] = []
        self._taken_back: list[WithdrawnWord] = []
        self._first_led: dict[str, float] = {}  # by spelling, when a word first stood at the start

    def show(self, seconds: float, text: str) -> None:
        if text == self.text:
            return
        seconds = round(seconds, 2)
        old_tail = self._remove_words_reaching(Prefix.similarity(self.text, text))
        start = self._words[-1].end if self._words else 0
        new_tail = list(_split(text, start, shown=seconds))
        staying = matches([word.spelling for word in old_tail], [word.spelling for word in new_tail])
        for place, word in enumerate(old_tail):
            if place in staying:
                new_tail[staying[place]] = replace(new_tail[staying[place]], shown=word.shown)
            elif not _has_grown(place, old_tail, new_tail):
                self._taken_back.append(WithdrawnWord(word.text, word.shown, seconds))
        self._words += new_tail
        self.text = text
        if self._words:
            self._first_led.setdefault(self._words[0].spelling, seconds)

    def timeline(self, duration: float) -> Timeline:
        """The timeline of the text now in view, for audio of this many seconds."""
        first_word = None
        if self._words:
            first = self._words[0]
            first_word = min(first.shown, self._first_led[first.spelling])
        return Timeline(
            duration=round(duration, 2),
            first_word=first_word,
            words=tuple(ShownWord(word.text, word.shown) for word in self._words),
            taken_back=tuple(self._taken_back),
        )

    def _remove_words_reaching(self, place: int) -> list[_Word]:
        """Remove and return the words that a change of the text from this place on may affect."""
        removed = []
        while self._words and self._words[-1].end >= place:
            removed.append(self._words.pop())
        return removed[::-1]


def _split(text: str, start: int, *, shown: float) -> Iterator[_Word]:
    """The words of a text from a place on. In a script that has no spaces, each character is a word."""
    end = start
    for written in as_written(text[start:]):
        end = text.index(written, end) + len(written)
        spelling = _spelling_of(written)
        if spelling:
            yield _Word(text=written, spelling=spelling, end=end, shown=shown)


def _spellings(text: str) -> list[str]:
    return list(filter(None, map(_spelling_of, as_written(text))))


def _spelling_of(word: str) -> str:
    """A word without its case and punctuation."""
    return "".join(letter for letter in word.casefold() if not unicodedata.category(letter).startswith("P"))


def _has_grown(place: int, old_tail: list[_Word], new_tail: list[_Word]) -> bool:
    """Whether this was the last word in view and only gained letters, as it does when a model writes in pieces."""
    was_last = place == len(old_tail) - 1
    return was_last and place < len(new_tail) and new_tail[place].spelling.startswith(old_tail[place].spelling)
