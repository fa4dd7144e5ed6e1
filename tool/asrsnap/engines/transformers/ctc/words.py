"""Word times from a CTC model's best token at each frame."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from asrsnap.corpus.audio import RATE
from asrsnap.records.transcript import Word

_STARTS_A_WORD = "▁"  # SentencePiece's mark


class _Span(NamedTuple):
    """A token, and the frames in a row at which it was best."""

    token: int
    start: int
    end: int


def timed_words(best_tokens: Sequence[int], tokenizer: Any, samples_per_frame: int) -> tuple[Word, ...]:
    words = []
    for spans in _by_word(best_tokens, tokenizer):
        text = tokenizer.decode([span.token for span in spans], group_tokens=False).strip()
        if text:
            start, end = spans[0].start * samples_per_frame, spans[-1].end * samples_per_frame
            words.append(Word(text, start / RATE, end / RATE))
    return tuple(words)


def delimiter_of(tokenizer: Any) -> int | None:
    """The token between words, in a vocabulary of letters. One of word pieces has none."""
    token: int | None = getattr(tokenizer, "word_delimiter_token_id", None)
    return token


def _by_word(best_tokens: Sequence[int], tokenizer: Any) -> list[list[_Span]]:
    delimiter = delimiter_of(tokenizer)
    words: list[list[_Span]] = [[]]
    for span in _spans(best_tokens):
        if span.token == tokenizer.pad_token_id:  # the blank
            continue
        if span.token == delimiter:
            words.append([])
        elif tokenizer.convert_ids_to_tokens(span.token).startswith(_STARTS_A_WORD):
            words.append([span])
        else:
            words[-1].append(span)
    return [spans for spans in words if spans]


def _spans(best_tokens: Sequence[int]) -> Iterator[_Span]:
    start = 0
    for token, frames in groupby(best_tokens):
        end = start + len(list(frames))
        yield _Span(token, start, end)
        start = end
