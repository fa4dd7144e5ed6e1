"""Rules for word times. Times are compared on the words that both transcripts have."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from asrsnap.judge.live import ROUNDING
from asrsnap.judge.pair import Pair
from asrsnap.judge.results import Finding
from asrsnap.judge.rules.registry import Amount, Fraction, clip_rule
from asrsnap.records.transcript import Word
from asrsnap.scoring.align import matches
from asrsnap.wording import percent

_COLLAR = 0.3  # seconds
_FEWEST_FOR_SHIFT = 3  # words


class Move(NamedTuple):
    """How many seconds later a word starts and ends."""

    start: float
    end: float


@clip_rule("impossible word times", always=True)
def timestamps(pair: Pair, *, collar: Amount = _COLLAR) -> Iterator[Finding]:
    """Word times appeared, vanished or became impossible."""
    old, new = pair.old.words, pair.new.words
    both_have_text = bool(pair.old.text and pair.new.text)
    if old is None and new is None:
        return
    if new is None or (old and not new and both_have_text):
        yield Finding("word times are gone")
    elif old is None or (new and not old and both_have_text):
        yield Finding("word times are new", good_news=True)
    else:
        latest = float("inf") if pair.duration is None else pair.duration + collar
        then, now = _count_impossible(old, latest), _count_impossible(new, latest)
        if now > then:
            allowed = f"{then}, as in the snapshot"
            yield Finding(measured=str(now), allowed=allowed)


@clip_rule("words are steadily late or early")
def shift(pair: Pair, most: Amount = 0.1) -> Iterator[Finding]:
    """All the words moved one way."""
    moves = _moves(pair)
    if len(moves) < _FEWEST_FOR_SHIFT:
        return
    seconds = median(edge for move in moves for edge in move)
    if abs(seconds) > most + ROUNDING:
        title = "words are steadily late" if seconds > 0 else "words are steadily early"
        yield Finding(title, measured=f"{seconds:+.2f} s", allowed=f"{most:g} s")


@clip_rule("word times moved")
def mistimed(pair: Pair, most: Fraction = 0.2, *, collar: Amount = _COLLAR) -> Iterator[Finding]:
    """Many words moved by more than the collar."""
    moves = _moves(pair)
    far = sum(max(abs(move.start), abs(move.end)) > collar + ROUNDING for move in moves)
    if far > most * len(moves):
        measured = f"{far} of {len(moves)} words by over {collar:g} s"
        yield Finding(measured=measured, allowed=percent(most))


def _moves(pair: Pair) -> list[Move]:
    old, new = pair.old.words, pair.new.words
    if not old or not new:
        return []

    def spelled(words: Sequence[Word]) -> list[str]:
        return ["".join(pair.normalizer.tokens(word.text)) for word in words]

    same_words = [(old[then], new[now]) for then, now in matches(spelled(old), spelled(new)).items()]
    return [Move(now.start - then.start, now.end - then.end) for then, now in same_words]


def _count_impossible(words: Sequence[Word], latest: float) -> int:
    """Words that start before zero, end before they start or after the audio, or come out of order."""
    starts = [round(word.start, 2) for word in words]
    ends = [round(word.end, 2) for word in words]
    outside = sum(not 0 <= start <= end <= latest for start, end in zip(starts, ends, strict=True))
    out_of_order = sum(later < earlier for earlier, later in pairwise(starts))
    return outside + out_of_order
