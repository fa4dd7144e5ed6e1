"""Running one model over clips: look each one up, transcribe the rest, and gather the record."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from importlib.util import find_spec

from asrsnap.corpus.tracking import corpus_hash
from asrsnap.engines.protocol import Engine, Failure, ListeningOptions, Outcome, Request
from asrsnap.errors import AsrsnapError
from asrsnap.project import Project
from asrsnap.records.clip import Clip
from asrsnap.records.provenance import Provenance
from asrsnap.records.run import Entry, Run, Sent
from asrsnap.records.transcript import Recognition, Transcript, recognition_as_json, recognition_from_json
from asrsnap.run.cache import Cache, open_cache
from asrsnap.run.identifying import provenance_of
from asrsnap.run.inputs import audio_digest, key_maker, sender
from asrsnap.run.jobs import Job, Pool
from asrsnap.wording import quoted

Expectations = Callable[[Provenance], Mapping[str, Transcript]]


@dataclass(frozen=True)
class Method:
    """How to get the transcripts. None of it should change them."""

    cached: bool = True  # read the cache; it is written either way
    confirm: bool = True
    workers: int = 1
    scheduler: str | None = None
    say: Callable[[str], None] = lambda note: None


def run_model(
    project: Project, engine: Engine, clips: Sequence[Clip], method: Method, expectations: Expectations
) -> Run:
    """`expectations` gives the transcripts worth confirming; it is asked only if there is work to do."""
    with open_cache(project.cache) as cache, ExitStack() as closing:
        sent_with = sender(engine, project.clips)
        corpus = str(project.corpus)
        inputs = {clip.id: (sent_with(clip), audio_digest(corpus, clip, cache)) for clip in clips}
        pool, provenance, stamp = None, None, engine.stamp(cache.digest)
        if method.scheduler and engine.listens:
            pool = _start_pool(engine, method, closing)
            provenance = pool.provenance()
        provenance = provenance or provenance_of(engine, engine.identify(cache.digest, online=True))
        if not engine.listens:
            engine.load()
            entries = {
                clip: _entry(*given, list(engine.transcribe([Request(clip, ())]))) for clip, given in inputs.items()
            }
        else:
            jobs = _jobs(engine, provenance, clips, inputs)
            wanted = {job.key: job for some in jobs.values() for job in some}
            outcomes = _look_up(cache, wanted, method) if provenance.weights else {}
            if pending := [job for key, job in wanted.items() if key not in outcomes]:
                from asrsnap.run.transcribing import Transcriber  # numpy and soundfile; a cached run needs neither

                expected = expectations(provenance) if method.confirm and engine.confirms else {}
                pending = [replace(job, expected=expected.get(job.clip.id)) for job in pending]
                pool = pool or _start_pool(engine, method, closing)
                for done in Transcriber(pool, project.corpus, engine.batch_size, method.say).transcribe(
                    pending, engine.name
                ):
                    outcomes |= {job.key: outcome for job, outcome in done}
                    if provenance.weights:
                        cache.put(
                            {j.key: json.dumps(recognition_as_json(o)) for j, o in done if isinstance(o, Recognition)}
                        )
            fresh = {job.key for job in pending}
            entries = {
                clip.id: _entry(
                    *inputs[clip.id],
                    [outcomes[job.key] for job in jobs[clip.id]] or [_no_audio(clip)],
                    cached=all(job.key not in fresh for job in jobs[clip.id]),
                )
                for clip in clips
            }
    elsewhere = bool(method.scheduler and pool)
    return Run(
        engine.name, provenance, entries, engine.model.revision, stamp, corpus_hash(project.root), elsewhere=elsewhere
    )


def _jobs(
    engine: Engine, provenance: Provenance, clips: Sequence[Clip], inputs: Mapping[str, tuple[Sent, str | None]]
) -> dict[str, list[Job]]:
    assert isinstance(engine.options, ListeningOptions)
    key, seeds = key_maker(provenance), range(engine.options.seed, engine.options.seed + engine.options.runs)
    jobs = {}
    for clip in clips:
        sent, audio = inputs[clip.id]
        jobs[clip.id] = [Job(key(audio, sent, seed), clip, sent, seed) for seed in seeds] if audio else []
    return jobs


def _look_up(cache: Cache, jobs: Mapping[str, Job], method: Method) -> dict[str, Outcome]:
    found = {
        key: recognition_from_json(json.loads(value)) for key, value in cache.get(jobs if method.cached else ()).items()
    }
    return {key: one for key, one in found.items() if method.confirm or not one.telemetry.confirmed}


def _start_pool(engine: Engine, method: Method, closing: ExitStack) -> Pool:
    from asrsnap.run.pools import InProcess, Processes

    pool: Pool
    if method.scheduler:
        if not find_spec("distributed"):
            raise AsrsnapError('A cluster needs Dask. Run `pip install "dask[distributed]"`.')
        from asrsnap.run.cluster import Cluster

        pool = Cluster(engine, method.scheduler)
    else:
        pool = Processes(engine, method.workers) if method.workers > 1 else InProcess(engine)
    closing.callback(pool.close)
    return pool


def _entry(sent: Sent, audio: str | None, outcomes: list[Outcome], *, cached: bool = False) -> Entry:
    recognitions = []
    for outcome in outcomes:
        if isinstance(outcome, Failure):
            return Entry(sent, audio, error=outcome.reason)
        recognitions.append(outcome)
    return Entry(sent, audio, tuple(recognitions), cached=cached)


def _no_audio(clip: Clip) -> Failure:
    if not clip.audio:
        return Failure(f"clips.csv, line {clip.line}: there is no audio, and this model needs it. Fill in `audio`")
    return Failure(f"clips.csv, line {clip.line}: audio {quoted(clip.audio)} is not in corpus/. Run `dvc pull`")
