"""`asrsnap score`: a file of references and a file of transcripts, with no project."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from asrsnap.cores import map_on_cores
from asrsnap.gate.score_inputs import load_references, load_transcripts
from asrsnap.languages import is_language
from asrsnap.records.counts import Counts, Share
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.transcript import Transcript
from asrsnap.scoring.align import occurrences
from asrsnap.scoring.measures import (
    NO_KEYWORDS,
    ClipFigures,
    FileScores,
    Score,
    clip_figures,
    comparable_tokens,
    keyword_recall,
    measure_tokens,
    total_score,
)
from asrsnap.scoring.normalizer import Normalizer, normalizer_for
from asrsnap.scoring.severity import severity
from asrsnap.scoring.tokens import Tokens

_CLIPS_PER_PART = 2500
_PARTS_WORTH_A_PROCESS = 4  # starting one takes about as long as scoring three parts


class _Part(NamedTuple):
    """Some clips' texts, in columns: lists of strings reach another process far faster than records do."""

    clips: list[str]
    references: list[str]
    transcripts: list[str]
    languages: list[str]


class _PartScores(NamedTuple):
    whole: Score
    clips: dict[str, ClipFigures]


def score_files(
    reference_path: Path,
    transcript_path: Path,
    *,
    style: NormalizerOptions,
    language: str,
    keywords: Sequence[str],
    model: str | None,
) -> FileScores:
    """The scores of the transcripts, joined to the references by id.

    A reference's own language counts unless one is given for all. A keyword counts where a reference has it.
    """
    references = load_references(reference_path)
    transcripts = load_transcripts(transcript_path, model, needed=list(references))
    parts = list(_parts(references, transcripts, language))
    score_part = partial(_score_part, style=style, keywords=keywords)
    scored = map_on_cores(score_part, parts, most_cores=len(parts) // _PARTS_WORTH_A_PROCESS)

    with_empty_reference = [clip for clip, reference in references.items() if not reference.text.strip()]
    languages = {one for part in parts for one in part.languages}
    return FileScores(
        normalizer=style.name,
        whole=total_score([part.whole for part in scored]),
        clips={clip: figures for part in scored for clip, figures in part.clips.items()},
        language=_language_accuracy(references, transcripts, language),
        unscored=with_empty_reference + [clip for clip in transcripts if clip not in references],
        unknown_languages=sorted(one for one in languages if not is_language(one)),
    )


def _parts(
    references: Mapping[str, Transcript], transcripts: Mapping[str, Transcript], language: str
) -> Iterator[_Part]:
    every_clip = list(references)
    for start in range(0, len(every_clip), _CLIPS_PER_PART):
        clips = every_clip[start : start + _CLIPS_PER_PART]
        yield _Part(
            clips=clips,
            references=[references[clip].text for clip in clips],
            transcripts=[transcripts[clip].text for clip in clips],
            languages=[language or references[clip].language for clip in clips],
        )


def _score_part(part: _Part, *, style: NormalizerOptions, keywords: Sequence[str]) -> _PartScores:
    normalizers = {language: normalizer_for(style, language) for language in set(part.languages)}
    scores, clips = [], {}
    for clip, reference, transcript, language in zip(*part, strict=True):
        if not reference.strip():
            clips[clip] = clip_figures(Counts(), severity=0.0)
            continue
        normalizer = normalizers[language]
        wanted, written = comparable_tokens(reference, transcript, normalizer)
        recall = _recall_of_own_keywords(keywords, wanted, written, normalizer) if keywords else NO_KEYWORDS
        score = measure_tokens(wanted, written, recall)
        scores.append(score)
        clips[clip] = clip_figures(score.mixed, severity=severity(wanted, written, normalizer.lexicon.language))
    return _PartScores(total_score(scores), clips)


def _recall_of_own_keywords(
    keywords: Sequence[str], reference: Tokens, transcript: Tokens, normalizer: Normalizer
) -> Share:
    in_reference = [keyword for keyword in keywords if occurrences(normalizer.tokens(keyword), reference)]
    return keyword_recall(reference, transcript, in_reference, normalizer)


def _language_accuracy(
    references: Mapping[str, Transcript], transcripts: Mapping[str, Transcript], language: str
) -> Share:
    pairs = ((language or reference.language, transcripts[clip].language) for clip, reference in references.items())
    are_right = [spoken == detected for spoken, detected in pairs if spoken and detected]
    return Share(sum(are_right), len(are_right))
