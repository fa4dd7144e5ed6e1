"""Rules for word times. Times are compared on the words that both transcripts have."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

from asrsnap.judge.live import ROUNDING, shared_words
from asrsnap.judge.pair import Cause, Pair
from asrsnap.judge.results import Finding
from asrsnap.judge.rules.registry import Amount, Evidence, Fraction, clip_rule, set_rule
from asrsnap.judge.statistics import chance_of_lead
from asrsnap.records.transcript import Word
from asrsnap.wording import percent, plural

_COLLAR = 0.3  # seconds
_FEWEST_FOR_SHIFT = 3  # words
_FEWEST_IN_A_PASSAGE = 6  # words in a row, each moved by twice the collar
_MOST_UNTIMED_BY_CHANCE = 2  # words
_MOST_CAUSES = 5
_LONGEST_PAUSE = 10  # collars; noise can give a shorter pause to the word beside it


class Move(NamedTuple):
    """One word, as the old transcript and the new have it."""

    old: Word
    new: Word

    @property
    def later_by(self) -> tuple[float, float]:
        """How many seconds later it starts, and ends."""
        return self.new.start - self.old.start, self.new.end - self.old.end

    @property
    def distance(self) -> float:
        return max(map(abs, self.later_by))

    @property
    def longer_by(self) -> float:
        return (self.new.end - self.new.start) - (self.old.end - self.old.start)


@clip_rule("impossible word times", always=True, beyond_words=True)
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
            yield Finding(measured=str(now), allowed=f"{then}, as in the snapshot")
        yield from _untimed(pair, old=old, new=new)


def _untimed(pair: Pair, *, old: Sequence[Word], new: Sequence[Word]) -> Iterator[Finding]:
    """Words that had times, and are still in the text, but have none now."""
    tokens = pair.normalizer.tokens
    timed_then, timed_now = (Counter(tokens(" ".join(word.text for word in side))) for side in (old, new))
    lost = (timed_then & Counter(tokens(pair.new.text))) - timed_now
    if lost and timed_now.total() - len(tokens(pair.new.text)) < timed_then.total() - len(tokens(pair.old.text)):
        yield Finding(
            "words lost their times",
            measured=plural(lost.total(), "word"),
            allowed="0",
            causes=tuple(_cause(pair, word, old="timed", new="not timed") for word in list(lost)[:_MOST_CAUSES]),
            excusable=lost.total() <= _MOST_UNTIMED_BY_CHANCE,
        )


@clip_rule("words are steadily late or early")
def shift(pair: Pair, most: Amount = 0.1) -> Iterator[Finding]:
    """All the words moved one way."""
    moves = _moves(pair)
    if len(moves) < _FEWEST_FOR_SHIFT:
        return
    seconds = median(edge for move in moves for edge in move.later_by)
    if abs(seconds) > most + ROUNDING:
        title = "words are steadily late" if seconds > 0 else "words are steadily early"
        yield Finding(title, measured=f"{seconds:+.2f} s", allowed=f"{most:g} s")


@clip_rule("word times moved", beyond_words=True)
def mistimed(pair: Pair, most: Fraction = 0.2, *, collar: Amount = _COLLAR) -> Iterator[Finding]:
    """Many words moved by more than the collar, or a whole passage by twice that, which the share would hide."""
    moves = _moves(pair)
    far = [move for move in moves if move.distance > collar + ROUNDING]
    if len(far) > most * len(moves):
        measured = f"{len(far)} of {len(moves)} words by over {collar:g} s"
        yield Finding(measured=measured, allowed=percent(most), causes=_causes(pair, far))
        return
    for is_far, in_a_row in groupby(moves, lambda move: move.distance > 2 * collar + ROUNDING):
        passage = list(in_a_row)
        if is_far and len(passage) >= _FEWEST_IN_A_PASSAGE:
            yield Finding(
                "the times of a passage moved",
                measured=f"{len(passage)} words in a row, from {passage[0].old.start:.1f} s on",
                allowed=f"{2 * collar:g} s",
                causes=_causes(pair, passage),
            )
            return
    stretched = [move for move in moves if move.longer_by > _LONGEST_PAUSE * collar]
    if stretched:
        yield Finding(
            "a word was stretched",
            measured=f"by {max(move.longer_by for move in stretched):.1f} s",
            allowed=f"{_LONGEST_PAUSE * collar:g} s",
            causes=_causes(pair, stretched),
            excusable=True,
        )


@set_rule("first or last words were stretched")
def stretched_ends(evidence: Evidence, most: Amount = 2 * _COLLAR) -> Iterator[Finding]:
    """In clip after clip, the first or the last word takes in the silence beside it. A subtitle would hang there."""
    timed = [
        (clip.id, clip.old.transcript.words, clip.new.transcript.words)
        for clip in evidence.paired
        if clip.old and clip.new and clip.old.transcript.words and clip.new.transcript.words
    ]
    for end, place in {"first": 0, "last": -1}.items():
        longer_by = {clip: Move(old[place], new[place]).longer_by for clip, old, new in timed}
        longer = tuple(clip for clip, seconds in longer_by.items() if seconds > most + ROUNDING)
        shorter = sum(seconds < -most for seconds in longer_by.values())
        is_most_clips = len(longer) > max(1, len(timed) / 2)
        if is_most_clips or (longer and chance_of_lead(made=len(longer), repaired=shorter) <= evidence.level):
            measured = f"in {len(longer)} of {plural(len(timed), 'clip')}"
            yield Finding(f"{end} words were stretched", measured=measured, allowed=f"{most:g} s", clips=longer)


def _moves(pair: Pair) -> list[Move]:
    old, new = pair.old.words, pair.new.words
    if not old or not new:
        return []
    places = shared_words([word.text for word in old], [word.text for word in new], pair.normalizer)
    return [Move(old[then], new[now]) for then, now in places.items()]


def _causes(pair: Pair, moves: Sequence[Move]) -> tuple[Cause, ...]:
    def span(word: Word) -> str:
        return f"{word.start:.2f}-{word.end:.2f} s"

    return tuple(_cause(pair, move.new.text, old=span(move.old), new=span(move.new)) for move in moves[:_MOST_CAUSES])


def _cause(pair: Pair, word: str, *, old: str, new: str) -> Cause:
    return pair.cause_of_mark(word)._replace(old=f"{word} ({old})", new=f"{word} ({new})")


def _count_impossible(words: Sequence[Word], latest: float) -> int:
    """Words that start before zero, end before they start or after the audio, or come out of order."""
    starts = [round(word.start, 2) for word in words]
    ends = [round(word.end, 2) for word in words]
    outside = sum(not 0 <= start <= end <= latest for start, end in zip(starts, ends, strict=True))
    out_of_order = sum(later < earlier for earlier, later in pairwise(starts))
    return outside + out_of_order
