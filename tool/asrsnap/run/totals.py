"""A run's error rates and counts, as metrics/ holds them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from asrsnap.records.clip import Clip, slices_of
from asrsnap.records.counts import Share
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.transcript import Transcript
from asrsnap.scoring.measures import Score, measure, total_score
from asrsnap.scoring.normalizer import normalizer_for

_COUNTS = ("errors", "tokens", "substitutions", "deletions", "insertions")
_RATE_PLACES = 5


class Totals(NamedTuple):
    whole: dict[str, Any]
    slices: list[dict[str, Any]]  # a row for all clips, and one for each slice of more than one


class _Scored(NamedTuple):
    clip: Clip
    transcript: Transcript
    score: Score


def totals_of(clips: Sequence[Clip], transcripts: Mapping[str, Transcript], style: NormalizerOptions) -> Totals:
    scored = {}
    for clip in clips:
        transcript = transcripts[clip.id]
        score = measure(clip.text, transcript.text, normalizer_for(style, clip.language), clip.keywords)
        scored[clip.id] = _Scored(clip, transcript, score)
    whole = _figures(list(scored.values()))
    by_slice = {"all clips": whole}
    for name, members in slices_of(clips).items():
        if len(members) > 1:
            by_slice[name] = _figures([scored[clip] for clip in members])
    # `dvc plots` needs the plotted key in every row.
    return Totals(whole, [{"slice": name, "error_rate": None} | figures for name, figures in by_slice.items()])


def _figures(members: Sequence[_Scored]) -> dict[str, Any]:
    with_reference = total_score([member.score for member in members if member.clip.text])
    language_is_right = [
        transcript.language == clip.language for clip, transcript, _ in members if clip.language and transcript.language
    ]
    rates = {
        "error_rate": with_reference.mixed.rate,
        "word_error_rate": with_reference.words.rate,
        "character_error_rate": with_reference.characters.rate,
        "keyword_recall": total_score([member.score for member in members]).keywords.rate,
        "language_accuracy": Share(sum(language_is_right), len(language_is_right)).rate,
    }
    return {
        "clips": len(members),
        **{name: round(rate, _RATE_PLACES) for name, rate in rates.items() if rate is not None},
        **{name: getattr(with_reference.mixed, name) for name in _COUNTS},
    }
