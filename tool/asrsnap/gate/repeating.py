"""Repeating a run to find the clips that flip by themselves, and accepting those flips."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.gate.accepting import write_updates
from asrsnap.gate.choices import Choice
from asrsnap.gate.planning import plan_update
from asrsnap.gate.state import ModelState, state_of
from asrsnap.judge.repeats import Stability, judge_repeats
from asrsnap.judge.results import Kind
from asrsnap.judge.sides import NewSide, Output
from asrsnap.project import Project
from asrsnap.records.clip import Clip
from asrsnap.records.run import Run
from asrsnap.run.runner import open_runner
from asrsnap.run.task import Method, Task
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.snapshots.sets import read_folder
from asrsnap.wording import plural, printable


@dataclass(frozen=True)
class Repeats:
    stability: Stability
    new_side: NewSide  # with a recognition of each clip from each repeat


def repeat(project: Project, name: str, *, clips: Sequence[Clip], count: int) -> Repeats:
    """Run a model several times, each with its own seed and its own batches, and nothing from the cache."""
    engine = make_engine(name, project.settings.models[name], project.root)
    first_seed = engine.listening_options.seed
    seeds = list(range(first_seed, first_seed + count))
    runs = []
    with open_runner(project, engine, Method(cached=False, confirm=False)) as runner:
        for number, seed in enumerate(seeds, 1):
            shuffled = random.Random(seed).sample(clips, len(clips))
            label = f"{name}, run {number} of {count}"
            # A task that may stop is done in its own order, and not sorted into the same batches each time.
            runs.append(runner.run(Task(shuffled, seeds=[seed], label=label, stop_when=lambda run: bool(run.failures))))
            require_no_failure(runs[-1])
    outputs = {clip.id: _output(clip, runs) for clip in clips}
    left_out = [clip for clip in project.clips if clip.id not in outputs]
    new_side = NewSide(clips, outputs, provenance=runs[0].provenance, left_out=left_out)
    style, policy = project.settings.normalizer.style, project.settings.policy(name)
    return Repeats(judge_repeats(name, new_side, seeds=seeds, style=style, policy=policy), new_side)


def require_no_failure(run: Run) -> None:
    if run.failures:
        clip, reason = next(iter(run.failures.items()))
        raise AsrsnapError(printable(f"{run.model} / {clip}: {reason}."))


def accept_flips(project: Project, repeats: Repeats) -> list[str]:
    """Accept each flip beside its snapshot's transcript. Returns the lines that tell the user what was done."""
    name, flips = repeats.stability.model, repeats.stability.flips
    state = state_of(project, name, read_folder(project.snapshots / name), repeats.new_side)
    chosen = [clip for clip, texts in flips.items() if _has_the_snapshots_words(state, clip, list(texts))]
    lines = write_updates(project, [plan_update(state, Choice(chosen, also=True))])
    if len(chosen) < len(flips):
        lines.append(f"Not recorded: {plural(len(flips) - len(chosen), 'clip')} whose snapshot no run agreed with.")
    return lines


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
