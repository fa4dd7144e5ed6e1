"""`asrsnap score`: two files of transcripts, with no project."""

from pathlib import Path

from asrsnap.corpus.transcripts import read_references, read_transcripts
from asrsnap.errors import AsrsnapError
from asrsnap.records.counts import Share
from asrsnap.records.style import Style
from asrsnap.scoring.measures import FileScores, Score, measure, reference_tokens
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.scoring.severity import severity
from asrsnap.wording import listing, plural, printable


def score_files(reference: Path, transcript: Path, style: Style, language: str, keywords: list[str]) -> FileScores:
    """Joined by id. A reference's own `language` counts unless one is given for all."""
    said, heard = read_references(reference, str(reference)), read_transcripts(transcript, str(transcript))
    if not said:
        raise AsrsnapError(f"{reference} has no references.")
    if missing := [printable(clip) for clip in said if clip not in heard]:
        raise AsrsnapError(
            f"{transcript} has no transcript for {plural(len(missing), 'id')}:\n{listing(missing)}\n"
            "If nothing was recognized, list the id with empty text."
        )
    scores, severities, right, detected = {}, {}, 0, 0
    for clip, one in said.items():
        spoken = language or one.language
        normalizer = normalizer_for(style, spoken)
        scores[clip] = (
            measure(one.text, heard[clip].text, normalizer, keywords, only_said=True) if one.text.strip() else Score()
        )
        tokens = reference_tokens(one.text, normalizer)
        respelled = normalizer.respell(tokens, reference_tokens(heard[clip].text, normalizer))
        severities[clip] = severity(tokens, respelled, spoken) if one.text.strip() else 0.0
        if spoken and heard[clip].language:
            right, detected = right + (spoken == heard[clip].language), detected + 1
    unscored = [clip for clip, one in said.items() if not one.text.strip()] + [
        clip for clip in heard if clip not in said
    ]
    return FileScores(style.name, scores, Share(right, detected), unscored, severities)
