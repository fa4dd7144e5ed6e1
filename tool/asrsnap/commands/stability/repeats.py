"""How much a setup disagrees with itself: each repeat of a run, judged against the first."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.gate.state import ModelState, state_of
from asrsnap.gate.update import Choice, plan_update, write_updates
from asrsnap.judge.model import judge_model
from asrsnap.judge.pair import Pair
from asrsnap.judge.results import WHOLE, Kind, ModelResult
from asrsnap.judge.rules.registry import Scope, findings_of
from asrsnap.judge.sides import NewSide, Output, take_snapshot
from asrsnap.judge.tolerances import Policy, Rules
from asrsnap.project import Project
from asrsnap.records.clip import Clip
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.run import Run
from asrsnap.records.snapshot import SnapshotSet
from asrsnap.run.runner import RunOptions, Task, open_runner
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.snapshots.store import read_folder
from asrsnap.wording import plural, printable

_HEADROOM = 1.5  # a few repeats have not seen the worst one
_RUINS = frozenset({"symptoms", "rewritten", "dropped_run", "added_run"})  # rules


@dataclass(frozen=True, kw_only=True)
class RepeatResult:
    model: str
    clips: int
    seeds: list[int]
    flips: dict[str, dict[str, int]]  # for each clip whose words vary, how often it gave each transcript
    changed_tokens: float  # the most between the first run and another
    error_swing: float
    false_alarms: int  # repeats that the gate would have failed
    failing_clips: list[str]
    suggested: dict[str, float]  # tolerances that are too tight as they stand


def judge_repeats(
    name: str, repeats: NewSide, *, seeds: list[int], style: NormalizerOptions, policy: Policy
) -> RepeatResult:
    """`repeats` has one recognition of each clip for each seed."""
    snapshots = {
        clip.id: take_snapshot(clip, repeats.outputs[clip.id].transcripts[0], None, style) for clip in repeats.clips
    }
    first = SnapshotSet(snapshots, provenance=repeats.provenance)
    results = [judge_model(name, first, _one_run(repeats, run), style, policy) for run in range(1, len(seeds))]
    differing = [clip for result in results for clip in result.differing]
    changed = max((result.sets[WHOLE].changed.rate or 0.0 for result in results), default=0.0)
    swing = max((abs(result.sets[WHOLE].rise or 0.0) for result in results), default=0.0)
    flipping = sorted({clip.id for clip in differing if clip.change or clip.drifted})
    return RepeatResult(
        model=name,
        clips=len(snapshots),
        seeds=seeds,
        flips={clip: _votes(repeats, clip) for clip in flipping},
        changed_tokens=changed,
        error_swing=swing,
        false_alarms=sum(map(_shows_drift, results)),
        failing_clips=sorted({clip.id for clip in differing if clip.drifted}),
        suggested=_suggested({"changed_tokens": changed, "error_rise": swing, "error_fall": swing}, policy.whole),
    )


def unrepeated(name: str, *, clips: int) -> RepeatResult:
    """What is known of a model that was not run again."""
    return RepeatResult(
        model=name,
        clips=clips,
        seeds=[],
        flips={},
        changed_tokens=0.0,
        error_swing=0.0,
        false_alarms=0,
        failing_clips=[],
        suggested={},
    )


def _one_run(repeats: NewSide, run: int) -> NewSide:
    outputs = {
        clip: replace(output, recognitions=(output.recognitions[run],)) for clip, output in repeats.outputs.items()
    }
    return replace(repeats, outputs=outputs)


def _votes(repeats: NewSide, clip: str) -> dict[str, int]:
    return dict(Counter(transcript.text for transcript in repeats.outputs[clip].transcripts).most_common())


def _shows_drift(result: ModelResult) -> bool:
    return any(not finding.limit for finding in result.findings)


def _suggested(measured: dict[str, float], rules: Rules) -> dict[str, float]:
    """For each setting that is under what was measured, a value with headroom, to a tenth of a point."""
    suggested = {}
    for setting, value in measured.items():
        wanted = min(1.0, math.ceil(1000 * _HEADROOM * value) / 1000)
        current = getattr(rules, setting)
        if current is not None and wanted > current:
            suggested[setting] = wanted
    return suggested


@dataclass(frozen=True)
class Repeats:
    stability: RepeatResult
    new_side: NewSide  # with a recognition of each clip from each repeat


def repeat(project: Project, name: str, *, clips: Sequence[Clip], count: int) -> Repeats:
    """Run a model several times, each with its own seed and its own batches, and nothing from the cache."""
    engine = make_engine(name, project.settings.models[name], project.root)
    first_seed = engine.listening_options.seed
    seeds = list(range(first_seed, first_seed + count))
    runs = []
    with open_runner(project, engine, RunOptions(cached=False, confirm=False)) as runner:
        for number, seed in enumerate(seeds, 1):
            shuffled = random.Random(seed).sample(clips, len(clips))
            label = f"{name}, run {number} of {count}"
            # A task that may stop is done in its own order, and not sorted into the same batches each time.
            runs.append(runner.run(Task(shuffled, seeds=[seed], label=label, stop_when=lambda run: bool(run.failures))))
            require_no_failure(runs[-1])
    outputs = {clip.id: _output(clip, runs) for clip in clips}
    left_out = [clip for clip in project.clips if clip.id not in outputs]
    new_side = NewSide(clips, outputs, provenance=runs[0].provenance, left_out=left_out)
    style, policy = project.settings.style, project.settings.policy(name)
    return Repeats(judge_repeats(name, new_side, seeds=seeds, style=style, policy=policy), new_side)


def require_no_failure(run: Run) -> None:
    if run.failures:
        clip, reason = next(iter(run.failures.items()))
        raise AsrsnapError(printable(f"{run.model} / {clip}: {reason}."))


def accept_flips(project: Project, repeats: Repeats) -> list[str]:
    """Accept each flip beside its snapshot's transcript. Returns the lines that tell the user what was done."""
    name, flips = repeats.stability.model, repeats.stability.flips
    state = state_of(project, name, read_folder(project.snapshots / name), repeats.new_side)
    agreeing = [clip for clip, texts in flips.items() if _has_the_snapshots_words(state, clip, list(texts))]
    chosen = [clip for clip in agreeing if not _has_a_ruined_run(state, clip)]
    lines = write_updates(project, [plan_update(state, Choice(chosen, also=True))])
    if len(agreeing) < len(flips):
        lines.append(f"Not recorded: {plural(len(flips) - len(agreeing), 'clip')} whose snapshot no run agreed with.")
    if len(chosen) < len(agreeing):
        lines.append(f"Not recorded: {plural(len(agreeing) - len(chosen), 'clip')} that a run ruined.")
    return lines


def _has_a_ruined_run(state: ModelState, clip_id: str) -> bool:
    """A run that came back empty, looped or lost a passage shows a fault, which no later model may have for free."""
    clip, accepted = state.result.clips[clip_id].clip, state.stored.snapshots[clip_id].transcript
    normalizer = normalizer_for(state.style, clip.language)
    for transcript in state.new_side.outputs[clip_id].transcripts:
        pair = Pair(clip=clip, old=accepted, new=transcript, normalizer=normalizer)
        if any(finding.rule in _RUINS for finding in findings_of(Scope.CLIP, pair, Rules())):
            return True
    return False


def _output(clip: Clip, runs: Sequence[Run]) -> Output:
    entries = [run.entries[clip.id] for run in runs]
    return Output(tuple(entry.recognitions[0] for entry in entries), audio=entries[0].audio)


def _has_the_snapshots_words(state: ModelState, clip: str, texts: list[str]) -> bool:
    """If no run wrote what the snapshot has, the clip has drifted as well, and that needs accepting first."""
    result, snapshot = state.result.clips[clip], state.stored.snapshots.get(clip)
    if not snapshot or result.kind == Kind.AUDIO:
        return False
    tokens = normalizer_for(state.style, result.clip.language).tokens
    return tokens(snapshot.transcript.text) in map(tokens, texts)
