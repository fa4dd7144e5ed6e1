"""`asrsnap score`: a file of references and a file of transcripts, with no project."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from asrsnap.gate.cores import map_on_cores
from asrsnap.gate.score_inputs import load_references, load_transcripts
from asrsnap.records.counts import Counts, Share
from asrsnap.records.style import Style
from asrsnap.records.transcript import Transcript
from asrsnap.scoring.align import occurrences
from asrsnap.scoring.measures import (
    NO_KEYWORDS,
    ClipScore,
    FileScores,
    Score,
    comparable_tokens,
    keyword_recall,
    measure_tokens,
    total_score,
)
from asrsnap.scoring.normalizer import Normalizer, normalizer_for
from asrsnap.scoring.severity import severity
from asrsnap.scoring.tokens import Tokens

_PAIRS_PER_PART = 2500
_PARTS_WORTH_A_PROCESS = 4  # starting one takes about as long as scoring three parts


class _Pair(NamedTuple):
    clip: str
    reference: str
    transcript: str
    language: str


class _PartScores(NamedTuple):
    whole: Score
    clips: dict[str, ClipScore]


def score_files(
    reference_path: Path,
    transcript_path: Path,
    *,
    style: Style,
    language: str,
    keywords: Sequence[str],
    model: str | None,
) -> FileScores:
    """The scores of the transcripts, joined to the references by id.

    A reference's own language counts unless one is given for all. A keyword counts where a reference has it.
    """
    references = load_references(reference_path)
    transcripts = load_transcripts(transcript_path, model, needed=list(references))
    pairs = [
        _Pair(clip, reference.text, transcripts[clip].text, language or reference.language)
        for clip, reference in references.items()
    ]
    parts = [pairs[start : start + _PAIRS_PER_PART] for start in range(0, len(pairs), _PAIRS_PER_PART)]
    score_part = partial(_score_part, style=style, keywords=keywords)
    scored = map_on_cores(score_part, parts, most_cores=len(parts) // _PARTS_WORTH_A_PROCESS)

    with_empty_reference = [pair.clip for pair in pairs if not pair.reference.strip()]
    return FileScores(
        normalizer=style.name,
        version=style.version,
        whole=total_score([part.whole for part in scored]),
        clips={clip: score for part in scored for clip, score in part.clips.items()},
        language=_language_accuracy(references, transcripts, language),
        unscored=with_empty_reference + [clip for clip in transcripts if clip not in references],
    )


def _score_part(pairs: Sequence[_Pair], *, style: Style, keywords: Sequence[str]) -> _PartScores:
    scores, clips = [], {}
    for pair in pairs:
        if not pair.reference.strip():
            clips[pair.clip] = ClipScore(Counts(), severity=0.0)
            continue
        normalizer = normalizer_for(style, pair.language)
        wanted, written = comparable_tokens(pair.reference, pair.transcript, normalizer)
        recall = _recall_of_own_keywords(keywords, wanted, written, normalizer) if keywords else NO_KEYWORDS
        score = measure_tokens(wanted, written, recall)
        scores.append(score)
        clips[pair.clip] = ClipScore(score.mixed, severity(wanted, written, normalizer.lexicon.language))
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
