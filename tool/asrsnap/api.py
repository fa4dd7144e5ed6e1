"""Scoring for other programs. `asrsnap` exports these names."""

from collections.abc import Iterable

from asrsnap.errors import AsrsnapError
from asrsnap.languages import language_code
from asrsnap.records.counts import Counts
from asrsnap.records.normalizer import NORMALIZER_NAMES, NormalizerName, NormalizerOptions
from asrsnap.records.transcript import Transcript
from asrsnap.scoring.measures import Score, measure
from asrsnap.scoring.metrics import Attempt
from asrsnap.scoring.normalizer import Normalizer, normalizer_for
from asrsnap.scoring.tokens import join
from asrsnap.wording import quoted, shortened, suggestion

__all__ = ["AsrsnapError", "Counts", "Score", "normalize", "score"]


def normalize(
    text: str,
    *,
    language: str = "",
    normalizer: NormalizerName = "default",
) -> str:
    """The text as a snapshot's `normalized` line shows it. Numbers keep their notation; `score` compares values."""
    _require_text("text", text)
    return join(_normalizer(NormalizerOptions(name=normalizer), language).tokens(text))


def score(
    reference: str,
    transcript: str,
    *,
    language: str = "",
    normalizer: NormalizerName = "default",
    keywords: Iterable[str] = (),
    equivalences: Iterable[Iterable[str]] = (),
    drop_fillers: bool = False,
) -> Score:
    """Count a transcript's errors. Add scores up to get a corpus's: `sum(scores, Score())`."""
    _require_text("reference", reference)
    _require_text("transcript", transcript)
    options = NormalizerOptions(
        name=normalizer,
        drop_fillers=drop_fillers,
        equivalences=tuple(_phrases("each group of equivalences", group) for group in equivalences),
    )
    own_keywords = _phrases("keywords", keywords)
    return measure(Attempt(reference, Transcript(transcript), _normalizer(options, language), own_keywords))


def _require_text(name: str, value: object) -> None:
    if not isinstance(value, str):
        raise AsrsnapError(f"{name} should be a string, found {shortened(repr(value), 60)}.")


def _phrases(name: str, phrases: Iterable[str]) -> tuple[str, ...]:
    if isinstance(phrases, str) and phrases:  # it would be read letter by letter
        raise AsrsnapError(f"{name} should be a list, found the string {quoted(phrases)}. Put it in brackets.")
    return tuple(phrases)


def _normalizer(options: NormalizerOptions, language: str) -> Normalizer:
    if options.name not in NORMALIZER_NAMES:
        hint = suggestion(options.name, NORMALIZER_NAMES)
        raise AsrsnapError(f"normalizer {quoted(options.name)} is unknown. {hint}")
    return normalizer_for(options, language_code(language))
