"""Quoting a few words of a clip, and finding the moment at which they were said."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from asrsnap.judge.pair import Cause
from asrsnap.judge.results import ClipResult
from asrsnap.records.transcript import Transcript, Word
from asrsnap.scoring.align import edits, matches
from asrsnap.scoring.normalizer import Normalizer
from asrsnap.scoring.tokens import join
from asrsnap.wording import shortened

_AROUND = 5  # tokens on each side
_LONGEST = 120  # characters of the changed words
_MARGIN = 0.3  # seconds on each side; word times are rough, and a word alone is hard to make out


class Span(NamedTuple):
    start: float  # seconds
    end: float


class Quote(NamedTuple):
    before: str
    old: str
    new: str
    after: str
    span: Span | None


class Quoter:
    """Quotes from some tokens, timed by whichever of the transcripts have word times."""

    def __init__(self, tokens: Sequence[str], transcripts: Iterable[Transcript], normalizer: Normalizer) -> None:
        self._tokens = tokens
        self._timings = [_Timing(tokens, one.words, normalizer) for one in transcripts if one.words]

    def quote(self, cause: Cause) -> Quote:
        start, stop = cause.place.start, cause.place.stop
        before = join(self._tokens[max(0, start - _AROUND) : start])
        after = join(self._tokens[stop : stop + _AROUND])
        return Quote(
            before=f"… {before}" if before and start > _AROUND else before,
            old=shortened(cause.old, _LONGEST),
            new=shortened(cause.new, _LONGEST),
            after=f"{after} …" if stop + _AROUND < len(self._tokens) else after,
            span=self.span(cause.place),
        )

    def span(self, place: range) -> Span | None:
        """Words that no timed transcript has lie between their neighbours."""
        words = [word for timing in self._timings for word in timing.words(place)]
        words = words or [word for timing in self._timings for word in timing.words(place, neighbours=1)]
        if not words:
            return None
        start, end = min(word.start for word in words), max(word.end for word in words)
        return Span(round(max(0.0, start - _MARGIN), 2), round(end + _MARGIN, 2))


class _Timing:
    """Timed words, lined up with some tokens."""

    def __init__(self, tokens: Sequence[str], words: Sequence[Word], normalizer: Normalizer) -> None:
        pairs = [(token, word) for word in words for token in normalizer.tokens(word.text)]
        self._words = [word for _, word in pairs]
        self._matches = {-1: -1, **matches(tokens, [token for token, _ in pairs]), len(tokens): len(pairs)}
        self._places = list(self._matches)

    def words(self, place: range, neighbours: int = 0) -> list[Word]:
        """Those between the nearest tokens that match on each side of the place."""
        last = len(self._places) - 1  # a place that was counted in another spelling may lie past the end
        before = self._places[bisect_left(self._places, place.start, hi=last) - 1]
        after = self._places[bisect_left(self._places, place.stop, hi=last)]
        return self._words[max(0, self._matches[before] + 1 - neighbours) : self._matches[after] + neighbours]


def clip_quoter(clip: ClipResult, normalizer: Normalizer) -> Quoter:
    """For the causes of a clip's findings, whose places are among the old tokens."""
    transcripts = [side.transcript for side in (clip.old, clip.new) if side]
    return Quoter(_tokens(clip)[0], transcripts, normalizer)


def changes_of(clip: ClipResult) -> list[Cause]:
    old, new = _tokens(clip)
    return [
        Cause(edit.old, join(old[edit.old.start : edit.old.stop]), join(new[edit.new.start : edit.new.stop]))
        for edit in edits(old, new)
    ]


def count_other_changes(clip: ClipResult, causes: Iterable[Cause]) -> int:
    """A cause may be a part of one change, or span several."""
    told = {at for cause in causes for at in cause.place or [cause.place.start]}
    return sum(told.isdisjoint(range(one.place.start, one.place.stop + 1)) for one in changes_of(clip))


def _tokens(clip: ClipResult) -> tuple[Sequence[str], Sequence[str]]:
    """The old and the new, in one spelling."""
    if not clip.change:
        same = clip.old.tokens if clip.old else ()
        return same, same
    columns = clip.change.columns
    return [column.old for column in columns if column.old], [column.new for column in columns if column.new]


def changed_spans(clip: ClipResult, normalizer: Normalizer) -> list[Span]:
    """When the changed words were said, joined where they touch. Empty if neither side has word times."""
    quoter = clip_quoter(clip, normalizer)
    spans = filter(None, (quoter.span(change.place) for change in changes_of(clip)))
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start <= joined[-1].end:
            joined[-1] = Span(joined[-1].start, max(joined[-1].end, span.end))
        else:
            joined.append(span)
    return joined
