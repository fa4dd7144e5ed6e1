"""The two sides of a comparison: what the new one holds, and scoring a transcript of either."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from asrsnap.judge.results import Check, Finding, Side
from asrsnap.records.clip import Clip
from asrsnap.records.counts import Counts
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.provenance import Provenance
from asrsnap.records.snapshot import AUDIO_DIGITS, Snapshot
from asrsnap.records.transcript import Recognition, Transcript
from asrsnap.scoring.align import count, edits
from asrsnap.scoring.metrics import Attempt, measure_all
from asrsnap.scoring.normalizer import Normalizer, normalizer_for, transcript_tokens
from asrsnap.scoring.tokens import join


@dataclass(frozen=True, slots=True)
class Output:
    """What the new side has for one clip."""

    recognitions: tuple[Recognition, ...]  # several if the model is run more than once
    audio: str | None = None  # the digest of the audio that it was given
    context: str = ""  # the prompt that it was given

    @property
    def transcripts(self) -> list[Transcript]:
        return [recognition.transcript for recognition in self.recognitions]


@dataclass(frozen=True)
class NewSide:
    clips: Sequence[Clip]  # those to be judged
    outputs: Mapping[str, Output] = field(default_factory=dict)  # by clip id
    problems: Mapping[str, str] = field(default_factory=dict)  # by clip id, why it has no output
    provenance: Provenance | None = None
    left_out: Sequence[Clip] = ()  # in clips.csv, but outside the slices chosen
    takes_audio: bool = False  # whether it is the run of an engine that is given audio, and so can be nudged
    is_damaged: bool = False  # its problem is a file that cannot be read


def score_side(clip: Clip, transcript: Transcript, normalizer: Normalizer) -> Side:
    attempt = Attempt(clip.text, transcript, normalizer, clip.keywords)
    counts = count(attempt.wanted, attempt.written) if clip.text else None
    misheard = counts.substitutions if counts else 0
    if misheard > 1:
        misheard = sum(bool(edit.old and edit.new) for edit in edits(attempt.wanted, attempt.written))
    return Side(transcript, counts, attempt.written, misheard=misheard, metrics=measure_all(attempt))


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
    return Finding(title, measured=measured, allowed=allowed, rule=Check.RESCORED)


def _follows(snapshot: Snapshot, today: Side, normalizer: Normalizer) -> bool:
    normalized = join(transcript_tokens(snapshot.transcript.text, normalizer, reference=snapshot.reference))
    return snapshot.normalized == normalized and _shown(snapshot.counts) == _shown(today.counts)


def _shown(counts: Counts | None) -> str:
    # Not by kind of error: where two alignments tie, that is the aligning library's choice.
    return f"{counts.errors}/{counts.tokens}" if counts else "no reference"


def take_snapshot(
    clip: Clip, transcript: Transcript, audio: str | None, style: NormalizerOptions, also: tuple[str, ...] = ()
) -> Snapshot:
    normalizer = normalizer_for(style, clip.language)
    attempt = Attempt(clip.text, transcript, normalizer, clip.keywords)
    return Snapshot(
        audio=audio[:AUDIO_DIGITS] if audio else None,
        language=clip.language,
        reference=clip.text,
        transcript=transcript,
        normalized=join(transcript_tokens(transcript.text, normalizer, reference=clip.text)),
        counts=count(attempt.wanted, attempt.written) if clip.text else None,
        also=also,
    )
