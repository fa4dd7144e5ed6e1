"""The measures of one transcript against its reference, all from one pair of token sequences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from asrsnap.records.clip import is_silence
from asrsnap.records.counts import Counts, Share, total
from asrsnap.scoring.align import count, occurrences
from asrsnap.scoring.normalizer import Normalizer
from asrsnap.scoring.tokens import Tokens, join

_NONE = Share()


@dataclass(frozen=True, slots=True)
class Score:
    """Counts by three units, and keywords found. Scores add up."""

    mixed: Counts = Counts()  # words where spaces divide them, characters where they do not
    words: Counts = Counts()
    characters: Counts = Counts()  # spaces are not counted
    keywords: Share = _NONE

    def __add__(self, other: "Score") -> "Score":
        return total_score([self, other])


@dataclass(frozen=True)
class FileScores:
    normalizer: str
    clips: dict[str, Score]
    language: Share
    unscored: list[str]  # ids with no reference
    severities: dict[str, float]


def total_score(scores: Sequence[Score]) -> Score:
    return Score(
        total(score.mixed for score in scores),
        total(score.words for score in scores),
        total(score.characters for score in scores),
        sum((score.keywords for score in scores), _NONE),
    )


def reference_tokens(reference: str, normalizer: Normalizer) -> Tokens:
    return () if is_silence(reference) else normalizer.tokens(reference)


def transcript_tokens(transcript: str, normalizer: Normalizer, reference: str = "") -> Tokens:
    return () if is_silence(transcript) else normalizer.tokens(transcript)


def keyword_recall(said: Tokens, heard: Tokens, keywords: Iterable[str], normalizer: Normalizer) -> Share:
    """Each time that the reference has a keyword counts once; one that it never has is expected once."""
    recall = _NONE
    for keyword in map(normalizer.tokens, keywords):
        if keyword:
            wanted = max(1, len(keyword_places(keyword, said, normalizer)))
            recall += Share(min(wanted, len(keyword_places(keyword, heard, normalizer))), wanted)
    return recall


def keyword_places(keyword: Tokens, tokens: Tokens, normalizer: Normalizer) -> list[range]:
    """Where the keyword stands, in its own spelling or as these tokens spell it ("B12", "b twelve")."""
    return occurrences(keyword, tokens) or occurrences(normalizer.respell(tokens, keyword), tokens)


def measure(
    reference: str, transcript: str, normalizer: Normalizer, keywords: Iterable[str] = (), *, only_said: bool = False
) -> Score:
    """With `only_said`, the keywords are a whole corpus's, so only those in this reference count."""
    said = reference_tokens(reference, normalizer)
    if only_said:
        keywords = [word for word in keywords if occurrences(normalizer.tokens(word), said)]
    heard = normalizer.respell(said, reference_tokens(transcript, normalizer))
    mixed = count(said, heard)
    said_letters, heard_letters = "".join(said), "".join(heard)
    spaced = said_letters.isascii() and heard_letters.isascii()
    words = mixed if spaced else count(join(said).split(), join(heard).split())
    return Score(mixed, words, count(said_letters, heard_letters), keyword_recall(said, heard, keywords, normalizer))
