"""Judging two sets of transcripts that belong to no project."""

from collections.abc import Mapping, Sequence

from asrsnap.judge.model import judge_model
from asrsnap.judge.results import ModelResult
from asrsnap.judge.sides import NewSide, Output, take_snapshot
from asrsnap.judge.tolerances import Policy, Rules, Tolerance
from asrsnap.records.clip import Clip
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.provenance import Provenance
from asrsnap.records.snapshot import SnapshotSet
from asrsnap.records.transcript import Recognition, Transcript


def judge_transcripts(
    name: str,
    clips: Sequence[Clip],
    *,
    old: Mapping[str, Transcript],
    new: Mapping[str, Transcript],
    style: NormalizerOptions,
    rules: Rules,
) -> ModelResult:
    """The verdict of a project that had accepted the old transcripts. Both sides have one for each clip, by its id."""
    snapshots = {clip.id: take_snapshot(clip, old[clip.id], None, style) for clip in clips}
    outputs = {clip.id: Output((Recognition(new[clip.id]),)) for clip in clips}
    stored = SnapshotSet(snapshots, provenance=Provenance(engine="file", source=name))
    return judge_model(name, stored, NewSide(clips, outputs), style, Policy(Tolerance(), name, rules))
