"""Scoring one side of a clip, and checking that a snapshot's stored score still follows from its text."""

from asrsnap.judge.clip_result import NO_SHARE, Side
from asrsnap.judge.findings import Finding, Rule
from asrsnap.records.clip import Clip
from asrsnap.records.counts import Counts, Share
from asrsnap.records.snapshot import Snapshot
from asrsnap.records.transcript import Transcript
from asrsnap.scoring.align import count
from asrsnap.scoring.measures import keyword_recall, reference_tokens, transcript_tokens
from asrsnap.scoring.normalizer import Normalizer
from asrsnap.scoring.tokens import join


def score_side(clip: Clip, transcript: Transcript, normalizer: Normalizer) -> Side:
    reference = reference_tokens(clip.text, normalizer)
    tokens = normalizer.respell(reference, transcript_tokens(transcript.text, normalizer, reference=clip.text))
    language = NO_SHARE
    if transcript.language and clip.language:
        language = Share(int(transcript.language == clip.language), 1)
    return Side(
        transcript=transcript,
        counts=count(reference, tokens) if clip.text else None,
        tokens=tokens,
        keywords=keyword_recall(reference, tokens, clip.keywords, normalizer),
        language=language,
    )


def rescoring(clip: Clip, snapshot: Snapshot, today: Side, normalizer: Normalizer) -> Finding | None:
    """Why the snapshot's derived lines need writing again, if they do. `today` is its transcript, scored afresh."""
    if snapshot.reference != clip.text:
        title = "the reference was edited"
    elif snapshot.language != clip.language:
        title = "the language was edited"
    elif not _follows(snapshot, today, normalizer):
        title = "the stored score no longer follows from the raw text"
    else:
        return None
    measured, allowed = f"errors {_shown(today.counts)}", f"{_shown(snapshot.counts)}, as stored"
    return Finding(Rule.RESCORED, title, measured=measured, allowed=allowed)


def _follows(snapshot: Snapshot, today: Side, normalizer: Normalizer) -> bool:
    normalized = join(transcript_tokens(snapshot.transcript.text, normalizer, reference=snapshot.reference))
    return snapshot.normalized == normalized and _shown(snapshot.counts) == _shown(today.counts)


def _shown(counts: Counts | None) -> str:
    # Not by kind of error: where two alignments tie, that is the aligning library's choice.
    return f"{counts.errors}/{counts.tokens}" if counts else "no reference"
