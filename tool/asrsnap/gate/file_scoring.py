"""`asrsnap score`: a file of references and a file of transcripts, with no project."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from asrsnap.gate.score_inputs import load_references, load_transcripts
from asrsnap.records.counts import Share
from asrsnap.records.style import Style
from asrsnap.records.transcript import Transcript
from asrsnap.scoring.align import occurrences
from asrsnap.scoring.measures import NO_KEYWORDS, FileScores, Score, comparable_tokens, keyword_recall, measure_tokens
from asrsnap.scoring.normalizer import Normalizer, normalizer_for
from asrsnap.scoring.severity import severity
from asrsnap.scoring.tokens import Tokens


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
    scores, severities, unscored = {}, {}, []
    for clip, reference in references.items():
        if not reference.text.strip():
            scores[clip], severities[clip] = Score(), 0.0
            unscored.append(clip)
            continue
        normalizer = normalizer_for(style, language or reference.language)
        wanted, written = comparable_tokens(reference.text, transcripts[clip].text, normalizer)
        recall = _recall_of_own_keywords(keywords, wanted, written, normalizer) if keywords else NO_KEYWORDS
        scores[clip] = measure_tokens(wanted, written, recall)
        severities[clip] = severity(wanted, written, normalizer.lexicon.language)
    return FileScores(
        normalizer=style.name,
        version=style.version,
        clips=scores,
        severities=severities,
        language=_language_accuracy(references, transcripts, language),
        unscored=unscored + [clip for clip in transcripts if clip not in references],
    )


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
