"""What the engines that listen live share: their options, and following a text as it changes."""

import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any

from pydantic import Field, model_validator
from rapidfuzz.distance import Levenshtein, Prefix

from asrsnap.records.transcript import ShownWord, Timeline, WithdrawnWord
from asrsnap.records.validation import Section
from asrsnap.scoring.tokens import as_written

_FEWEST_REPEATED_WORDS = 3  # for an earlier transcript to count as repeated at the start of a longer one
_LANDMARK = 100  # characters on each side of a place that must be the same, to show that a change has ended
_NEARBY = 2000  # characters after it, in which that place is looked for
_MOST_STRETCHES = 16  # of one new text; past that, aligning all the rest at once is quicker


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
    Only the stretches that changed are split and aligned, so that a change far back stays cheap.
    """

    def __init__(self) -> None:
        import numpy as np  # slow to import, and the gate loads this module for its options

        self.text = ""
        self.taken_back: list[WithdrawnWord] = []
        self._words: list[str] = []  # as written
        self._starts = np.zeros(0, dtype=int)  # where each is in the text
        self._shown: list[float] = []  # since when each has been in view
        self._first_led: dict[str, float] = {}  # by spelling, when a word first stood at the start

    def show(self, seconds: float, text: str) -> None:
        seconds = round(seconds, 2)
        stretches = 0
        while self.text != text:
            stretches += 1
            place = Prefix.similarity(self.text, text)
            landmark = self._landmark_after(place, text) if stretches < _MOST_STRETCHES else None
            end, new_end = landmark or (len(self.text), len(text))
            self._replace(place, end, text[place:new_end], seconds)
        if self._words:
            self._first_led.setdefault(_spelling_of(self._words[0]), seconds)

    def timeline(self, duration: float) -> Timeline:
        """The timeline of the text now in view, for audio of this many seconds."""
        words = tuple(map(ShownWord, self._words, self._shown))
        first_word = min(words[0].shown, self._first_led[_spelling_of(words[0].text)]) if words else None
        return Timeline(round(duration, 2), first_word=first_word, words=words, taken_back=tuple(self.taken_back))

    def _landmark_after(self, place: int, text: str) -> tuple[int, int] | None:
        """A word soon after a change, around which the two texts agree again: where it starts in the old and the new.

        In text that repeats itself, the wrong repeat could match. So unless only case or punctuation changed, the
        match must be the only one nearby, in both texts.
        """
        word = bisect_left(self._starts, place + 2 * _LANDMARK)
        if word == len(self._starts):
            return None
        start = int(self._starts[word])
        around = self.text[start - _LANDMARK : start + _LANDMARK]
        has_not_moved = text.startswith(around, start - _LANDMARK)
        if has_not_moved and _spellings(self.text[place:start]) == _spellings(text[place:start]):
            return start, start
        old, new = self.text[place : start + _NEARBY], text[place : start + _NEARBY]
        if around in new and old.find(around) == old.rfind(around) and new.find(around) == new.rfind(around):
            return start, place + new.find(around) + _LANDMARK
        return None

    def _replace(self, start: int, end: int, piece: str, seconds: float) -> None:
        """Put a piece in place of these characters. The word before them is split again, since it may go on."""
        import numpy as np

        first, last = max(0, bisect_left(self._starts, start) - 1), bisect_left(self._starts, end)
        word_start = int(self._starts[first]) if first else 0
        words, starts = _split(self.text[word_start:start] + piece)
        self._replace_words(slice(first, last), words, seconds)
        moved = self._starts[last:] + len(piece) - (end - start)
        self._starts = np.concatenate([self._starts[:first], np.array(starts, dtype=int) + word_start, moved])
        self.text = self.text[:start] + piece + self.text[end:]

    def _replace_words(self, stretch: slice, words: list[str], seconds: float) -> None:
        """A word that stays keeps its time, and one that goes is taken back."""
        old_words, old_shown = self._words[stretch], self._shown[stretch]
        old, new = list(map(_spelling_of, old_words)), list(map(_spelling_of, words))
        shown: list[float] = []
        # The hint makes the alignment quick when few words differ, however many there are.
        for step in Levenshtein.opcodes(old, new, score_hint=1):
            if step.tag == "equal":
                shown += old_shown[step.src_start : step.src_end]
                continue
            shown += [seconds] * (step.dest_end - step.dest_start)
            for place in range(step.src_start, step.src_end):
                if not _has_grown(place, old, new):
                    self.taken_back.append(WithdrawnWord(old_words[place], old_shown[place], seconds))
        self._words[stretch], self._shown[stretch] = words, shown


def _split(text: str) -> tuple[list[str], list[int]]:
    """The words as written, and where each starts. In a script that has no spaces, each character is a word."""
    words, starts, end = [], [], 0
    for token in as_written(text):
        start = text.index(token, end)
        end = start + len(token)
        if _spelling_of(token):  # lone punctuation is no word
            words.append(token)
            starts.append(start)
    return words, starts


def _spellings(text: str) -> list[str]:
    return list(filter(None, map(_spelling_of, as_written(text))))


@lru_cache(maxsize=2**15)
def _spelling_of(word: str) -> str:
    """A word without its case and punctuation."""
    return "".join(letter for letter in word.casefold() if not unicodedata.category(letter).startswith("P"))


def _has_grown(place: int, old: list[str], new: list[str]) -> bool:
    """Whether this was the last word in view and only gained letters, as it does when a model writes in pieces."""
    was_last = place == len(old) - 1
    return was_last and place < len(new) and new[place].startswith(old[place])
