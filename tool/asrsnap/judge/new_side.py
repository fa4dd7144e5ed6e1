"""The new side of a comparison: a run, or another set of snapshots."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from asrsnap.records.clip import Clip
from asrsnap.records.provenance import Provenance
from asrsnap.records.transcript import Recognition, Transcript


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
    listens: bool = False  # whether it is the run of an engine that is given audio, and so can be nudged
    is_damaged: bool = False  # its problem is a file that cannot be read
