"""Scoring for other programs. `asrsnap` exports these names."""

from collections.abc import Iterable

from asrsnap.errors import AsrsnapError
from asrsnap.languages import language_code
from asrsnap.records.counts import Counts
from asrsnap.records.style import NormalizerName, Style
from asrsnap.scoring.measures import Score, measure
from asrsnap.scoring.normalizer import Normalizer, normalizer_for
from asrsnap.scoring.tokens import join
from asrsnap.wording import quoted, suggestion

__all__ = ["AsrsnapError", "Counts", "Score", "normalize", "score"]


def normalize(text: str, *, language: str = "", normalizer: NormalizerName = "default") -> str:
    """The text as a snapshot's `normalized` line shows it. Numbers keep their notation; `score` compares values."""
    return join(_normalizer(Style(normalizer), language).tokens(text))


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
    style = Style(normalizer, drop_fillers, tuple(map(tuple, equivalences)))
    return measure(reference, transcript, _normalizer(style, language), keywords)


def _normalizer(style: Style, language: str) -> Normalizer:
    if style.name not in (names := ("default", "none", "whisper")):
        raise AsrsnapError(f"normalizer {quoted(style.name)} is unknown. {suggestion(style.name, names)}")
    return normalizer_for(style, language_code(language))
