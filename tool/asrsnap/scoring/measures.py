"""A transcript's whole score: its errors by three units, and every other metric."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from asrsnap.records.counts import Counts, Share, total
from asrsnap.scoring.align import count
from asrsnap.scoring.metrics import Attempt, Shares, measure_all, total_shares
from asrsnap.scoring.tokens import Tokens, is_unspaced, join


@dataclass(frozen=True, slots=True)
class Score:
    """Counts by three units, and the other metrics. Scores add up."""

    mixed: Counts = Counts()  # words where spaces divide them, characters where they do not
    words: Counts = Counts()
    characters: Counts = Counts()  # spaces are not counted
    metrics: Shares = field(default_factory=Shares, hash=False)

    @property
    def keywords(self) -> Share:
        return self.metrics["keyword_recall"]

    def __add__(self, other: "Score") -> "Score":
        return total_score([self, other])


def total_score(scores: Sequence[Score]) -> Score:
    return Score(
        mixed=total(score.mixed for score in scores),
        words=total(score.words for score in scores),
        characters=total(score.characters for score in scores),
        metrics=total_shares(score.metrics for score in scores),
    )


def measure(attempt: Attempt) -> Score:
    wanted, written = attempt.wanted, attempt.written
    mixed = count(wanted, written)
    wanted_letters, written_letters = "".join(wanted), "".join(written)
    if wanted_letters.isascii() and written_letters.isascii():
        words = mixed
    else:
        words = count(_spaced_words(wanted), _spaced_words(written))
    return Score(mixed, words, count(wanted_letters, written_letters), measure_all(attempt))


def _spaced_words(tokens: Tokens) -> Tokens:
    """The stretches between spaces."""
    return tuple(join(tokens).split()) if any(map(is_unspaced, tokens)) else tokens
