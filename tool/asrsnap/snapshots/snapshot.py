"""A snapshot: an accepted transcript, and the lines that follow from it."""

from dataclasses import dataclass

from asrsnap.corpus.clip import Clip
from asrsnap.corpus.transcripts import Transcript
from asrsnap.scoring.counts import Counts, count
from asrsnap.scoring.measures import reference_tokens
from asrsnap.scoring.normalizer import Style, normalizer_for
from asrsnap.scoring.tokens import join

AUDIO_DIGITS = 12


@dataclass(frozen=True, slots=True)
class Snapshot:
    audio: str | None  # the start of its digest; None if the audio was not at hand
    language: str
    reference: str
    transcript: Transcript  # its text, detected language, flags and word times
    normalized: str
    counts: Counts | None  # None with no reference
    also: tuple[str, ...] = ()  # other accepted transcripts


def take_snapshot(
    clip: Clip, transcript: Transcript, audio: str | None, style: Style, also: tuple[str, ...] = ()
) -> Snapshot:
    normalizer = normalizer_for(style, clip.language)
    heard, said = reference_tokens(transcript.text, normalizer), reference_tokens(clip.text, normalizer)
    return Snapshot(
        audio and audio[:AUDIO_DIGITS],
        clip.language,
        clip.text,
        Transcript(transcript.text, transcript.language, transcript.flags, transcript.words),
        join(heard),
        count(said, normalizer.respell(said, heard)) if clip.text else None,
        also,
    )
