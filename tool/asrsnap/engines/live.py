"""What the engines that listen live share: their options, and following a text as it changes."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress
from typing import Annotated, Any

from pydantic import Field, model_validator
from rapidfuzz.distance import Levenshtein, Prefix

from asrsnap.records.transcript import ShownWord, Timeline, WithdrawnWord
from asrsnap.records.validation import Section
from asrsnap.scoring.tokens import as_written

_FEWEST_REPEATED_WORDS = 3  # for an earlier transcript to count as repeated at the start of a longer one
_LOOK_BACK = 100  # characters before a change, in which the start of its word is looked for


class LiveOptions(Section):
    """An engine that can listen live has the option `live: LiveOptions | None = None`."""

    chunk: Annotated[float, Field(ge=0.01, le=60)] = 0.1  # seconds of audio that are fed at a time

    @model_validator(mode="before")
    @classmethod
    def _true_is_default(cls, written: Any) -> Any:
        return {} if written is True else written


def repeated_text(text: str, earlier_texts: Sequence[str]) -> str:
    """The latest of a session's earlier transcripts that this one equals or starts with; empty if there is none."""
    words = _spellings(text)
    for earlier_text in reversed(earlier_texts):
        earlier = _spellings(earlier_text)
        opens_with_it = len(earlier) >= _FEWEST_REPEATED_WORDS and words[: len(earlier)] == earlier
        if words and (words == earlier or opens_with_it):
            return earlier_text
    return ""


class Display:
    """The words that a user would see, as one text after another replaces the last.

    A word keeps its time while it stays in view, even if its case, its punctuation or its neighbours change.
    The text is split and aligned only from its first change on, and no earlier text is kept. The words that stay are
    handled in whole runs, so that a change far back stays cheap.
    """

    def __init__(self) -> None:
        self.text = ""
        self.taken_back: list[WithdrawnWord] = []
        self._words: list[str] = []  # as written
        self._spellings: list[str] = []
        self._shown: list[float] = []  # since when each has been in view
        self._first_led: dict[str, float] = {}  # by spelling, when a word first stood at the start

    def show(self, seconds: float, text: str) -> None:
        if text == self.text:
            return
        seconds = round(seconds, 2)
        start = _word_before(text, Prefix.similarity(self.text, text))
        settled = self._count_words_before(start)
        old_words, old, old_shown = self._words[settled:], self._spellings[settled:], self._shown[settled:]
        self._words[settled:], new = _split(text[start:])
        self._spellings[settled:] = new
        del self._shown[settled:]
        # The hint makes the alignment quick when few words differ, however many there are.
        for step in Levenshtein.opcodes(old, new, score_hint=1):
            if step.tag == "equal":
                self._shown += old_shown[step.src_start : step.src_end]
                continue
            self._shown += [seconds] * (step.dest_end - step.dest_start)
            for place in range(step.src_start, step.src_end):
                if not _has_grown(place, old, new):
                    self.taken_back.append(WithdrawnWord(old_words[place], old_shown[place], seconds))
        self.text = text
        if new and not settled:
            self._first_led.setdefault(new[0], seconds)

    def timeline(self, duration: float) -> Timeline:
        """The timeline of the text now in view, for audio of this many seconds."""
        words = tuple(map(ShownWord, self._words, self._shown))
        first_word = min(words[0].shown, self._first_led[self._spellings[0]]) if words else None
        return Timeline(round(duration, 2), first_word=first_word, words=words, taken_back=tuple(self.taken_back))

    def _count_words_before(self, place: int) -> int:
        """They are counted from the nearer end of the text."""
        if place < len(self.text) / 2:
            return len(_spellings(self.text[:place]))
        return len(self._words) - len(_spellings(self.text[place:]))


def _word_before(text: str, place: int) -> int:
    """Where the last word that begins before this place starts, or 0 if that is not near."""
    nearby = as_written(text[max(0, place - _LOOK_BACK) : place])
    return text.rindex(nearby[-1], 0, place) if len(nearby) > 1 else 0


def _split(text: str) -> tuple[list[str], list[str]]:
    """The words as written, and their spellings. In a script that has no spaces, each character is a word."""
    written = as_written(text)
    spellings = list(map(_spelling_of, written))  # empty for lone punctuation, which is no word
    return list(compress(written, spellings)), list(filter(None, spellings))


def _spellings(text: str) -> list[str]:
    return _split(text)[1]


@lru_cache(maxsize=2**15)
def _spelling_of(word: str) -> str:
    """A word without its case and punctuation."""
    return "".join(letter for letter in word.casefold() if not unicodedata.category(letter).startswith("P"))


def _has_grown(place: int, old: list[str], new: list[str]) -> bool:
    """Whether this was the last word in view and only gained letters, as it does when a model writes in pieces."""
    was_last = place == len(old) - 1
    return was_last and place < len(new) and new[place].startswith(old[place])
