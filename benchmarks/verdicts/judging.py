"""Putting a subject's recordings before the judge, with more or less evidence."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path

from benchmarks.speech import read_speech
from benchmarks.verdicts.changes import BASELINE, CHANGES, HARMFUL, HARMLESS, Subject
from benchmarks.verdicts.recording import Line, read_recording, transcript_of

from asrsnap.audio.effects import NUDGES
from asrsnap.judge.model import judge_model
from asrsnap.judge.noise_floor import measure_clip
from asrsnap.judge.results import ModelResult
from asrsnap.judge.sides import NewSide, Output, take_snapshot
from asrsnap.judge.tolerances import Policy, Rules, Tolerance
from asrsnap.records.clip import Clip
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.provenance import Provenance
from asrsnap.records.snapshot import NoiseFloor, SnapshotSet
from asrsnap.records.transcript import Recognition, Telemetry
from asrsnap.scoring.normalizer import normalizer_for

LONG_SECONDS = 12


class Evidence(Enum):
    TEXT = "text alone"
    FLOOR = "with the floor"
    LOG_PROBS = "with log-probabilities"


@dataclass(frozen=True)
class Trial:
    """What the model wrote under one change, by clip id."""

    name: str
    harmless: bool
    held_out: bool
    outputs: dict[str, Output]


class Recordings:
    """A subject's baseline as snapshots with a noise floor, and its other recordings as trials."""

    def __init__(self, subject: Subject, speech: Path, out: Path) -> None:
        lines = {change.name: read_recording(out, subject, change) for change in CHANGES if change.applies_to(subject)}
        count = min(map(len, lines.values()))  # a recording may have been stopped in the middle of a round
        self.subject = subject
        self.baseline: dict[str, Line] = {line["id"]: line for line in lines[BASELINE.name][:count]}
        self._recognitions = {name: self._recognized(some[:count]) for name, some in lines.items()}
        self.clips = [
            Clip(clip.id, text=clip.reference, language=clip.language)
            for clip in read_speech(speech, subject.language)
            if clip.id in self.baseline
        ]
        self.stored = self._accepted()
        self.trials = [
            Trial(change.name, change.harmless, change.held_out, self._outputs(change.name))
            for change in (*HARMLESS, *HARMFUL)
            if change.applies_to(subject)
        ]

    def narrow_trials(self) -> list[Trial]:
        """Faults that touch one language, or only the long clips. The other clips are as in the baseline."""
        parts = {f"noise, on {language} only": ("noise", self._in(language)) for language in ("zh", "fr")}
        long_clips = [clip for clip, line in self.baseline.items() if line["duration"] > LONG_SECONDS]
        parts["tail-cut, on long clips only"] = ("tail-cut", long_clips)
        unchanged = self._outputs(BASELINE.name)
        trials = []
        for name, (change, ids) in parts.items():
            changed = self._outputs(change)
            if ids:
                outputs = unchanged | {clip: changed[clip] for clip in ids}
                trials.append(Trial(name, harmless=False, held_out=True, outputs=outputs))
        return trials

    def judge(self, trial: Trial, evidence: Evidence) -> ModelResult:
        return self._judge(trial, evidence, stored=self.stored, new_side=NewSide(self.clips))

    def judge_small_suite(self, trial: Trial, evidence: Evidence, clips: Sequence[Clip]) -> ModelResult:
        """As a project that has only these clips, and measured its floor on them."""
        floor = replace(self.stored.floor, clips={clip.id: self.stored.floor.clips[clip.id] for clip in clips})
        snapshots = {clip.id: self.stored.snapshots[clip.id] for clip in clips}
        stored = replace(self.stored, snapshots=snapshots, floor=floor)
        return self._judge(trial, evidence, stored=stored, new_side=NewSide(clips))

    def judge_slice(self, trial: Trial, ids: Collection[str]) -> ModelResult:
        """As a partial run of the whole project."""
        chosen = [clip for clip in self.clips if clip.id in ids]
        new_side = NewSide(chosen, left_out=[clip for clip in self.clips if clip.id not in ids])
        return self._judge(trial, Evidence.LOG_PROBS, stored=self.stored, new_side=new_side)

    def _judge(self, trial: Trial, evidence: Evidence, *, stored: SnapshotSet, new_side: NewSide) -> ModelResult:
        if evidence is Evidence.TEXT:
            stored = replace(stored, floor=None)
        tolerance = Tolerance() if evidence is Evidence.LOG_PROBS else Tolerance(log_prob_shift=None)
        policy = Policy(tolerance, self.subject.name, Rules())
        return judge_model(
            self.subject.name, stored, replace(new_side, outputs=trial.outputs), NormalizerOptions(), policy
        )

    def _recognized(self, lines: list[Line]) -> dict[str, Recognition]:
        recognitions = {}
        for line in lines:
            log_probs = {self.baseline[line["id"]]["text"]: tuple(line["log_probs"])} if line["log_probs"] else None
            recognitions[line["id"]] = Recognition(transcript_of(line), Telemetry(log_probs=log_probs))
        return recognitions

    def _outputs(self, change: str) -> dict[str, Output]:
        return {clip: Output((recognition,)) for clip, recognition in self._recognitions[change].items()}

    def _in(self, language: str) -> list[str]:
        return [clip.id for clip in self.clips if clip.language == language]

    def _accepted(self) -> SnapshotSet:
        provenance = Provenance("transformers", self.subject.source)
        snapshots, lines = {}, {}
        for clip in self.clips:
            plain = self._recognitions[BASELINE.name][clip.id]
            nudged = {name: self._recognitions[f"nudge-{name}"][clip.id] for name in NUDGES}
            normalizer = normalizer_for(NormalizerOptions(), clip.language)
            snapshots[clip.id] = take_snapshot(clip, plain.transcript, None, NormalizerOptions())
            lines[clip.id] = measure_clip(clip, snapshots[clip.id], plain=plain, nudged=nudged, normalizer=normalizer)
        return SnapshotSet(snapshots, provenance=provenance, floor=NoiseFloor(provenance, lines))
