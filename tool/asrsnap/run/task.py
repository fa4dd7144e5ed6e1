"""What to transcribe, and how."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from asrsnap.records.clip import Clip
from asrsnap.records.provenance import Provenance
from asrsnap.records.run import Run
from asrsnap.records.transcript import Transcript


@dataclass(frozen=True)
class Task:
    """The clips of one run, and what is wanted of them. Transcripts are by clip id."""

    clips: Sequence[Clip]
    # The transcripts that are worth confirming for a model of this provenance. Asked only if there is work to do.
    expected: Callable[[Provenance], Mapping[str, Transcript]] = lambda provenance: {}
    # The accepted transcripts whose log-probabilities are wanted, from an engine that has them.
    scored: Mapping[str, Transcript] = field(default_factory=dict)
    # The name of a nudge (see corpus/nudges.py) to apply to all the audio.
    nudge: str | None = None
    # The seeds to run each clip with, in place of those that the model's options give.
    seeds: Sequence[int] = ()
    # For the progress bar; the model's name by default.
    label: str | None = None
    # Sees the run so far, after the cached clips and after each batch, and may end it. The clips then go in order.
    stop_when: Callable[[Run], bool] | None = None


@dataclass(frozen=True)
class Method:
    """How to get the transcripts. None of it should change them."""

    cached: bool = True  # read the cache; it is written either way
    confirm: bool = True
    workers: int = 1
    scheduler: str | None = None
    say: Callable[[str], None] = lambda note: None
