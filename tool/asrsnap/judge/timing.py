"""Rules for word times."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from asrsnap.judge.comparison import Finding
from asrsnap.records.tolerance import Rules
from asrsnap.records.transcript import Transcript, Word
from asrsnap.scoring.align import matches
from asrsnap.scoring.normalizer import Normalizer
from asrsnap.wording import percent

_ROUNDING = 0.0051  # snapshots hold hundredths of a second
_FEWEST_FOR_SHIFT = 3  # words


def timing_findings(
    old: Transcript, new: Transcript, duration: float | None, normalizer: Normalizer, rules: Rules
) -> Iterator[Finding]:
    if old.words is None or new.words is None or (bool(old.words) != bool(new.words) and old.text and new.text):
        if (old.words is None, bool(old.words)) != (new.words is None, bool(new.words)):
            yield Finding("timestamps", f"word times {'are gone' if old.words or new.words is None else 'are new'}")
        return
    before, after = (_impossible(side.words or (), duration, rules.collar) for side in (old, new))
    if after > before:
        yield Finding("timestamps", "impossible word times", f"{after}", f"{before}, as in the snapshot")
    spelled = [["".join(normalizer.tokens(word.text)) for word in words] for words in (old.words, new.words)]
    pairs = [(old.words[one], new.words[other]) for one, other in matches(*spelled).items()]
    moves = [(now.start - then.start, now.end - then.end) for then, now in pairs]
    if rules.shift is not None and len(moves) >= _FEWEST_FOR_SHIFT:
        shift = median(move for both in moves for move in both)
        if abs(shift) > rules.shift + _ROUNDING:
            yield Finding(
                "shift",
                f"words are steadily {'late' if shift > 0 else 'early'}",
                f"{shift:+.2f} s",
                f"{rules.shift:g} s",
            )
    outside = sum(max(map(abs, both)) > rules.collar + _ROUNDING for both in moves)
    if rules.mistimed is not None and outside > rules.mistimed * len(moves):
        measured = f"{outside} of {len(moves)} words by over {rules.collar:g} s"
        yield Finding("mistimed", "word times moved", measured, percent(rules.mistimed))


def _impossible(words: Sequence[Word], duration: float | None, collar: float) -> int:
    """Words that start before zero, end before they start or after the audio, or come out of order."""
    last = float("inf") if duration is None else duration + collar
    spans = [(round(word.start, 2), round(word.end, 2)) for word in words]
    return sum(not 0 <= start <= end <= last for start, end in spans) + sum(b[0] < a[0] for a, b in pairwise(spans))
