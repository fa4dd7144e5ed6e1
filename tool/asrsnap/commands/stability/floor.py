"""Recording the noise floor: the accepted model is run on a sample of the clips, as they are and under each nudge."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from asrsnap.audio.effects import NUDGES
from asrsnap.audio.samples import estimate_seconds
from asrsnap.commands.stability.repeats import require_no_failure
from asrsnap.engines.base import Engine
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.gate.state import state_of
from asrsnap.judge.noise_floor import NAN_PROBLEM, current_floor, has_nan, measure_clip
from asrsnap.judge.rules.registry import RULES
from asrsnap.judge.sides import NewSide, Output
from asrsnap.project import Project
from asrsnap.records.clip import SMOKE, Clip
from asrsnap.records.run import Run
from asrsnap.records.snapshot import FLOOR, ClipNoise, NoiseFloor, SnapshotSet
from asrsnap.run.runner import RunOptions, Task, open_runner
from asrsnap.run.staleness import REFRESH
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.snapshots.format import render_floor
from asrsnap.snapshots.store import read_folder
from asrsnap.transactions import transaction
from asrsnap.wording import printable

MOST_CLIPS = 300
MOST_SECONDS = 3600
_PLAIN = "as it is"


@dataclass(frozen=True)
class Measurement:
    floor: NoiseFloor
    differing: list[str]  # clips whose words were not the snapshot's, even with no nudge
    fails_the_gate: bool  # with no nudge


def measure_floor(project: Project, name: str, *, clips: Sequence[Clip], method: RunOptions) -> Measurement:
    engine = make_engine(name, project.settings.models[name], project.root)
    seed = _seed(engine)
    stored = read_folder(project.snapshots / name)
    asked, clips = clips, _sample(project, [clip for clip in clips if clip.id in stored.snapshots])
    if not stored.provenance or not clips:
        raise AsrsnapError(
            f"The noise floor belongs to an accepted model, and {name} has no snapshots of these clips. "
            f"{REFRESH} Then accept with `pytest --snapshot-update`."
        )
    runs = _run_sample(project, engine, clips=clips, seed=seed, stored=stored, method=method)
    lines, differing = {}, []
    for clip in clips:
        snapshot = stored.snapshots[clip.id]
        normalizer = normalizer_for(project.settings.style, clip.language)
        plain = runs[_PLAIN].entries[clip.id].recognitions[0]
        if has_nan(plain.telemetry):
            raise AsrsnapError(printable(f"{name} / {clip.id}: {NAN_PROBLEM}"))
        nudged = {nudge: runs[nudge].entries[clip.id].recognitions[0] for nudge in NUDGES}
        lines[clip.id] = measure_clip(clip, snapshot, plain=plain, nudged=nudged, normalizer=normalizer)
        if normalizer.tokens(plain.transcript.text) != normalizer.tokens(snapshot.transcript.text):
            differing.append(clip.id)
    floor = NoiseFloor(stored.provenance, _other_lines(stored, asked) | lines)
    return Measurement(floor, differing, _fails_the_gate(project, stored, runs[_PLAIN], clips))


def _other_lines(stored: SnapshotSet, asked: Sequence[Clip]) -> dict[str, ClipNoise]:
    """Recording a slice keeps what is known of the other clips."""
    earlier = current_floor(stored)
    others = stored.snapshots.keys() - {clip.id for clip in asked}
    return {clip: line for clip, line in earlier.clips.items() if clip in others} if earlier else {}


def _fails_the_gate(project: Project, stored: SnapshotSet, run: Run, clips: list[Clip]) -> bool:
    """By its words alone, since a floor is recorded again when its log-probabilities are out of date."""
    outputs = {clip.id: Output(run.entries[clip.id].recognitions) for clip in clips}
    new_side = NewSide(clips, outputs, left_out=[clip for clip in project.clips if clip.id not in outputs])
    result = state_of(project, run.model, replace(stored, floor=None, floor_damage=None), new_side).result
    return any(finding.rule in RULES and not finding.limit for finding in result.findings)


def write_floor(project: Project, name: str, floor: NoiseFloor) -> None:
    with transaction(project.root) as files:
        files.write(project.snapshots / name / FLOOR, render_floor(floor).encode())


def _sample(project: Project, clips: Sequence[Clip]) -> list[Clip]:
    """The smoke clips, and then others in an order that their ids decide, so that a growing suite keeps its sample."""
    sample: list[Clip] = []
    seconds_left = float(MOST_SECONDS)
    for clip in sorted(clips, key=lambda clip: (SMOKE not in clip.tags, zlib.crc32(clip.id.encode()))):
        if len(sample) == MOST_CLIPS:
            break
        seconds = estimate_seconds(project.corpus, clip) if (project.corpus / clip.audio).is_file() else 0.0
        if seconds <= seconds_left or not sample:
            sample.append(clip)
            seconds_left -= seconds
    return sample


def _seed(engine: Engine) -> int:
    """A seed that the model has not had, so that one that samples shows it. One that confirms never samples."""
    options = engine.listening_options
    return options.seed if engine.confirms else options.seed + options.runs


def _run_sample(
    project: Project, engine: Engine, *, clips: list[Clip], seed: int, stored: SnapshotSet, method: RunOptions
) -> dict[str, Run]:
    accepted = {clip.id: stored.snapshots[clip.id].transcript for clip in clips}
    task = Task(clips, accepted=lambda: stored, texts_to_score=accepted, seeds=[seed])
    runs = {}
    with open_runner(project, engine, method) as runner:
        _require_the_accepted_model(runner.run(Task([])), stored)
        for number, nudge in enumerate([_PLAIN, *NUDGES], 1):
            label = f"{engine.name}, {nudge} ({number} of {len(NUDGES) + 1})"
            runs[nudge] = runner.run(replace(task, nudge=None if nudge == _PLAIN else nudge, label=label))
            require_no_failure(runs[nudge])
            _require_the_accepted_audio(runs[nudge], stored)
    return runs


def _require_the_accepted_model(run: Run, stored: SnapshotSet) -> None:
    """A new model's own noise must never widen the floor by which it is judged."""
    old, new = stored.provenance, run.provenance
    if not old or old.source != new.source or not old.same_weights(new) or not old.decodes_like(new):
        raise not_the_accepted_model(run.model)


def not_the_accepted_model(name: str) -> AsrsnapError:
    return AsrsnapError(
        f"The noise floor belongs to the accepted model, and {name} is not as its snapshots record it. "
        "Undo the change, or accept it first: asrsnap run && pytest --snapshot-update --asrsnap-refresh"
    )


def _require_the_accepted_audio(run: Run, stored: SnapshotSet) -> None:
    for clip, entry in run.entries.items():
        if not (entry.audio or "").startswith(stored.snapshots[clip].audio or ""):
            raise AsrsnapError(
                printable(f"{run.model} / {clip}: the audio is not the snapshot's. Run `dvc pull`, or accept it first.")
            )
