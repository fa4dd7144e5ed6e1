"""The measures of one transcript against its reference, all from one pair of token sequences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from asrsnap.records.clip import is_silence
from asrsnap.records.counts import Counts, Share, counts_as_json, total
from asrsnap.scoring.align import count, occurrences
from asrsnap.scoring.normalizer import Normalizer, without_tags, without_tags_of
from asrsnap.scoring.tokens import Tokens, is_unspaced, join

NO_KEYWORDS = Share()

ClipFigures = dict[str, int | float | None]  # one clip's counts, rate and severity, by their names in JSON


@dataclass(frozen=True, slots=True)
class Score:
    """Counts by three units, and keywords found. Scores add up."""

    mixed: Counts = Counts()  # words where spaces divide them, characters where they do not
    words: Counts = Counts()
    characters: Counts = Counts()  # spaces are not counted
    keywords: Share = NO_KEYWORDS

    def __add__(self, other: "Score") -> "Score":
        return total_score([self, other])


@dataclass(frozen=True)
class FileScores:
    """The scores of a file of transcripts."""

    normalizer: str
    whole: Score
    clips: dict[str, ClipFigures]
    language: Share  # of the clips with a detected language, those where it is their own
    unscored: list[str]  # ids with no reference
    unknown_languages: list[str]  # that references were said to be in


def clip_figures(counts: Counts, *, severity: float) -> ClipFigures:
    return counts_as_json(counts) | {"severity": round(severity, 2)}


def total_score(scores: Sequence[Score]) -> Score:
    return Score(
        mixed=total(score.mixed for score in scores),
        words=total(score.words for score in scores),
        characters=total(score.characters for score in scores),
        keywords=sum((score.keywords for score in scores), NO_KEYWORDS),
    )


def reference_tokens(reference: str, normalizer: Normalizer) -> Tokens:
    """The tokens that were said. Tags such as `[noise]` are not among them."""
    if is_silence(reference):
        return ()
    return normalizer.tokens(without_tags(reference) if normalizer.drops_tags else reference)


def transcript_tokens(transcript: str, normalizer: Normalizer, reference: str = "") -> Tokens:
    """The tokens that a model wrote. A tag counts as words, unless the reference has the same tag."""
    if is_silence(transcript):
        return ()
    return normalizer.tokens(without_tags_of(reference, transcript) if normalizer.drops_tags else transcript)


def comparable_tokens(reference: str, transcript: str, normalizer: Normalizer) -> tuple[Tokens, Tokens]:
    """The tokens of a reference and of its transcript, in the reference's spelling."""
    wanted = reference_tokens(reference, normalizer)
    return wanted, normalizer.respell(wanted, transcript_tokens(transcript, normalizer, reference))


def keyword_recall(reference: Tokens, transcript: Tokens, keywords: Iterable[str], normalizer: Normalizer) -> Share:
    """Each time that the reference has a keyword counts once; one that it never has is expected once."""
    recall = NO_KEYWORDS
    for keyword in filter(None, map(normalizer.tokens, keywords)):
        wanted = max(1, len(keyword_places(keyword, reference, normalizer)))
        found = len(keyword_places(keyword, transcript, normalizer))
        recall += Share(min(wanted, found), wanted)
    return recall


def keyword_places(keyword: Tokens, tokens: Tokens, normalizer: Normalizer) -> list[range]:
    """Where a keyword stands, in its own spelling or as these tokens spell it ("B12", "b twelve")."""
    return occurrences(keyword, tokens) or occurrences(normalizer.respell(tokens, keyword), tokens)


def measure(reference: str, transcript: str, normalizer: Normalizer, keywords: Iterable[str] = ()) -> Score:
    """The score of one transcript."""
    wanted, written = comparable_tokens(reference, transcript, normalizer)
    return measure_tokens(wanted, written, keyword_recall(wanted, written, keywords, normalizer))


def measure_tokens(reference: Tokens, transcript: Tokens, keywords: Share) -> Score:
    """The score of a transcript that is already in its reference's spelling."""
    mixed = count(reference, transcript)
    reference_letters, transcript_letters = "".join(reference), "".join(transcript)
    if reference_letters.isascii() and transcript_letters.isascii():
        words = mixed
    else:
        words = count(_spaced_words(reference), _spaced_words(transcript))
    characters = count(reference_letters, transcript_letters)
    return Score(mixed=mixed, words=words, characters=characters, keywords=keywords)


def _spaced_words(tokens: Tokens) -> Tokens:
    """The stretches between spaces."""
    return tuple(join(tokens).split()) if any(map(is_unspaced, tokens)) else tokens
