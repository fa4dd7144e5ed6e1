"""Making a snapshot of a transcript, with the lines that follow from it."""

from asrsnap.records.clip import Clip
from asrsnap.records.snapshot import AUDIO_DIGITS, Snapshot
from asrsnap.records.style import Style
from asrsnap.records.transcript import Transcript
from asrsnap.scoring.align import count
from asrsnap.scoring.measures import reference_tokens
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.scoring.tokens import join


def take_snapshot(
    clip: Clip, transcript: Transcript, audio: str | None, style: Style, also: tuple[str, ...] = ()
) -> Snapshot:
    normalizer = normalizer_for(style, clip.language)
    heard, said = reference_tokens(transcript.text, normalizer), reference_tokens(clip.text, normalizer)
    return Snapshot(
        audio and audio[:AUDIO_DIGITS],
        clip.language,
        clip.text,
        transcript,
        join(heard),
        count(said, normalizer.respell(said, heard)) if clip.text else None,
        also,
    )
