"""`asrsnap stability`: how much a setup disagrees with itself."""

import random
from collections.abc import Sequence
from contextlib import closing

from tqdm import tqdm

from asrsnap.engines.protocol import Failure, ListeningOptions
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.gate.accepting import write_updates
from asrsnap.gate.choices import Choice
from asrsnap.gate.planning import plan_update
from asrsnap.gate.state import ModelState
from asrsnap.judge.clip_result import Kind
from asrsnap.judge.new_side import NewSide, Output
from asrsnap.judge.repeats import Stability, judge_repeats
from asrsnap.project import Project
from asrsnap.records.clip import select
from asrsnap.records.transcript import Recognition
from asrsnap.run.batches import load_ahead
from asrsnap.run.cache import open_cache
from asrsnap.run.identifying import provenance_of
from asrsnap.run.inputs import audio_digest, sender
from asrsnap.run.jobs import Job
from asrsnap.run.worker import Worker
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.snapshots.sets import read_folder
from asrsnap.wording import plural


def repeat(project: Project, name: str, runs: int, slices: Sequence[str] = ()) -> tuple[Stability, NewSide]:
    """Each run has its own seed, and its own batches. Nothing is read from the cache or written to it."""
    engine = make_engine(name, project.settings.models[name], project.root)
    if not isinstance(engine.options, ListeningOptions):
        raise AsrsnapError(f"{name} is a file of transcripts, so it cannot be run again.")
    clips, sent_with = select(project.clips, slices), sender(engine, project.clips)
    with open_cache(project.cache) as cache:
        provenance = provenance_of(engine, engine.identify(cache.digest, online=True))
        audio = {clip.id: audio_digest(str(project.corpus), clip, cache) for clip in clips}
    seeds = list(range(engine.options.seed, engine.options.seed + runs))
    said: dict[str, list[Recognition]] = {clip.id: [] for clip in clips}
    worker, size = Worker(engine), engine.batch_size
    with closing(engine), tqdm(total=runs * len(clips), desc=name, unit="clip", disable=None) as bar:
        for seed in seeds:
            jobs = [Job("", clip, sent_with(clip), seed) for clip in random.Random(seed).sample(clips, len(clips))]
            for batch in load_ahead([jobs[at : at + size] for at in range(0, len(jobs), size)], project.corpus):
                for job, outcome in [*batch.undecodable, *zip(batch.jobs, worker(batch.requests), strict=True)]:
                    if isinstance(outcome, Failure):
                        raise AsrsnapError(f"{name} / {job.clip.id}: {outcome.reason}.")
                    said[job.clip.id].append(outcome)
                bar.update(len(batch.jobs))
    heard = {clip: Output(tuple(transcripts), audio[clip]) for clip, transcripts in said.items()}
    new_side = NewSide(clips, heard, provenance=provenance, left_out=[c for c in project.clips if c.id not in heard])
    return judge_repeats(
        name, new_side, seeds=seeds, style=project.settings.normalizer.style, policy=project.settings.policy(name)
    ), new_side


def record_flips(project: Project, stability: Stability, new_side: NewSide) -> list[str]:
    name, style = stability.model, project.settings.normalizer.style
    state = ModelState(name, read_folder(project.snapshots / name), new_side, style, project.settings.policy(name))

    def is_among_them(clip: str) -> bool:
        """If no run says what the snapshot does, the clip has drifted as well, and that needs accepting first."""
        result = state.result.clips[clip]
        tokens = normalizer_for(style, result.clip.language).tokens
        seen = {tokens(text) for text in stability.flips[clip]}
        return (
            result.kind != Kind.AUDIO
            and clip in state.stored.snapshots
            and tokens(state.stored.snapshots[clip].transcript.text) in seen
        )

    chosen = list(filter(is_among_them, stability.flips))
    lines = write_updates(project, [plan_update(state, Choice(chosen, also=True))])
    left = len(stability.flips) - len(chosen)
    return lines + [f"Not recorded: {plural(left, 'clip')} whose snapshot no run agreed with."] * bool(left)
