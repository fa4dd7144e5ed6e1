"""Making a snapshot of a transcript, with the lines that follow from it."""

from asrsnap.judge.sides import score_side
from asrsnap.records.clip import Clip
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.snapshot import AUDIO_DIGITS, Snapshot
from asrsnap.records.transcript import Transcript
from asrsnap.scoring.measures import transcript_tokens
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.scoring.tokens import join


def take_snapshot(
    clip: Clip, transcript: Transcript, audio: str | None, style: NormalizerOptions, also: tuple[str, ...] = ()
) -> Snapshot:
    normalizer = normalizer_for(style, clip.language)
    return Snapshot(
        audio=audio[:AUDIO_DIGITS] if audio else None,
        language=clip.language,
        reference=clip.text,
        transcript=transcript,
        normalized=join(transcript_tokens(transcript.text, normalizer, reference=clip.text)),
        counts=score_side(clip, transcript, normalizer).counts,
        also=also,
    )
