"""A transcript's score: its errors by three units, and the other metrics.

Each of those is one function, which its decorator gives a title and makes known.

    @metric("language accuracy")
    def language_accuracy(attempt: Attempt) -> Share | None: ...

The function's name is the metric's key in JSON. It gives one clip's share, and shares add up to a set's. `score`, the
metrics files, `errors`, `history` and the reports show every metric that has counted something. A function is called
for each transcript, so one with nothing to count should return None at once.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from asrsnap.records.counts import NO_SHARE, Counts, Share, total
from asrsnap.records.transcript import Transcript
from asrsnap.scoring.align import count
from asrsnap.scoring.formatting import case_errors, punctuation_errors
from asrsnap.scoring.keywords import count_keywords
from asrsnap.scoring.normalizer import Normalizer, reference_tokens, transcript_tokens
from asrsnap.scoring.speakers import speaker_errors
from asrsnap.scoring.tokens import Tokens, is_unspaced, join


class Attempt:
    """A transcript beside its reference: all that a metric is given."""

    def __init__(
        self, reference: str, transcript: Transcript, normalizer: Normalizer, own_keywords: tuple[str, ...] = ()
    ) -> None:
        self.reference = reference  # empty if there is none
        self.transcript = transcript
        self.normalizer = normalizer
        self.wanted = reference_tokens(reference, normalizer)
        self.written = normalizer.respell(self.wanted, transcript_tokens(transcript.text, normalizer, reference))
        wanted = self.wanted if reference else None
        self.keywords = count_keywords(wanted, self.written, own_keywords, normalizer)


Measure = Callable[[Attempt], Share | None]


class Metric(NamedTuple):
    name: str
    title: str
    measure: Measure
    counts_errors: bool  # otherwise it counts what is right, and higher is better


METRICS: dict[str, Metric] = {}  # by name, in the order in which they are shown


def metric(title: str, *, counts_errors: bool = False) -> Callable[[Measure], Measure]:
    def register(measure: Measure) -> Measure:
        METRICS[measure.__name__] = Metric(measure.__name__, title, measure, counts_errors)
        return measure

    return register


@metric("keyword recall")
def keyword_recall(attempt: Attempt) -> Share | None:
    """Of the times that a keyword was said, those when it was written."""
    if not attempt.keywords:
        return None
    return Share(sum(one.right for one in attempt.keywords), sum(one.said for one in attempt.keywords))


@metric("keyword precision")
def keyword_precision(attempt: Attempt) -> Share | None:
    """Of the times that a keyword was written, those when it was said."""
    if not attempt.keywords or not attempt.reference:
        return None
    return Share(sum(one.right for one in attempt.keywords), sum(one.written for one in attempt.keywords))


@metric("language accuracy")
def language_accuracy(attempt: Attempt) -> Share | None:
    """Of the clips whose language is both known and detected, those where the two agree."""
    spoken, detected = attempt.normalizer.language, attempt.transcript.language
    return Share(int(spoken == detected), 1) if spoken and detected else None


@metric("punctuation error rate", counts_errors=True)
def punctuation(attempt: Attempt) -> Share | None:
    return punctuation_errors(attempt.reference, attempt.transcript.text)


@metric("case error rate", counts_errors=True)
def case(attempt: Attempt) -> Share | None:
    return case_errors(attempt.reference, attempt.transcript.text)


@metric("error rate by speaker (cpWER)", counts_errors=True)
def speakers(attempt: Attempt) -> Share | None:
    return speaker_errors(attempt.reference, attempt.transcript, attempt.normalizer)


class Figure(NamedTuple):
    metric: Metric
    share: Share

    @property
    def errors(self) -> int:
        return self.share.count if self.metric.counts_errors else self.share.of - self.share.count


class Shares(dict[str, Share]):
    """By a metric's name, what it counted in one clip or in many. One that counted nothing has no entry."""

    __slots__ = ()

    def __missing__(self, name: str) -> Share:
        return NO_SHARE

    def figures(self) -> list[Figure]:
        """The metrics that have something to show."""
        return [Figure(one, self[name]) for name, one in METRICS.items() if name in self]

    def as_json(self) -> dict[str, object]:
        """An accuracy is a rate or null. An error rate comes with its counts, if it has any."""
        keys: dict[str, object] = {name: self[name].rate for name, one in METRICS.items() if not one.counts_errors}
        for one, share in self.figures():
            if one.counts_errors:
                keys[one.name] = {"errors": share.count, "tokens": share.of, "rate": round(share.count / share.of, 6)}
        return keys


def measure_all(attempt: Attempt) -> Shares:
    shares = Shares()
    for name, one in METRICS.items():
        share = one.measure(attempt)
        if share and share.of:
            shares[name] = share
    return shares


def total_shares(many: Iterable[Shares]) -> Shares:
    sums = Shares()
    for shares in many:
        for name, share in shares.items():
            sums[name] += share
    return sums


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
        words = count(_between_spaces(wanted), _between_spaces(written))
    return Score(mixed, words, count(wanted_letters, written_letters), measure_all(attempt))


def _between_spaces(tokens: Tokens) -> Tokens:
    return tuple(join(tokens).split()) if any(map(is_unspaced, tokens)) else tokens
