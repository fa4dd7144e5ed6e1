"""When the words that changed are spoken, so that the HTML report can play just those."""

from typing import NamedTuple

from asrsnap.records.transcript import Transcript, Word
from asrsnap.scoring.align import edits
from asrsnap.scoring.normalizer import Normalizer

_MARGIN = 0.3  # seconds on each side; word times are rough, and a word alone is hard to make out


class Span(NamedTuple):
    start: float  # seconds
    end: float


def changed_spans(old: Transcript, new: Transcript, normalizer: Normalizer) -> list[Span]:
    """By the new side's word times, or else the old side's. Empty if neither has any."""
    timed, other = (new, old) if new.words else (old, new)
    if not timed.words:
        return []
    tokens, words = _tokens_with_words(timed.words, normalizer)
    other_tokens, other_words = _tokens_with_words(other.words or (), normalizer)
    other_tokens = other_tokens or list(normalizer.tokens(other.text))
    spans = []
    for edit in edits(tokens, other_tokens):
        changed = words[edit.old.start : edit.old.stop] + other_words[edit.new.start : edit.new.stop]
        # Words that only a side without times has lie between their neighbours on the other.
        changed = changed or words[max(0, edit.old.start - 1) : edit.old.start + 1]
        if changed:
            spans.append(Span(min(word.start for word in changed), max(word.end for word in changed)))
    return _widened(sorted(spans))


def _tokens_with_words(words: tuple[Word, ...], normalizer: Normalizer) -> tuple[list[str], list[Word]]:
    """The normalized tokens, and for each the word that it came from."""
    pairs = [(token, word) for word in words for token in normalizer.tokens(word.text)]
    return [token for token, _ in pairs], [word for _, word in pairs]


def _widened(spans: list[Span]) -> list[Span]:
    """Each with its margin, and joined where they then touch."""
    joined: list[Span] = []
    for span in spans:
        start, end = round(max(0.0, span.start - _MARGIN), 2), round(span.end + _MARGIN, 2)
        if joined and start <= joined[-1].end:
            last = joined.pop()
            start, end = last.start, max(last.end, end)
        joined.append(Span(start, end))
    return joined
