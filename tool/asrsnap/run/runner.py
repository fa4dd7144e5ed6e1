"""From a model and its clips to a run: plan a job for each clip, take what the cache has, and transcribe the rest."""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, cast

from asrsnap.corpus.tracking import corpus_hash
from asrsnap.engines.base import Engine, Failure, Outcome, Request
from asrsnap.errors import AsrsnapError
from asrsnap.project import Project
from asrsnap.records.clip import Clip, is_silence
from asrsnap.records.provenance import Provenance, joined
from asrsnap.records.run import Entry, Run
from asrsnap.records.snapshot import SnapshotSet
from asrsnap.records.transcript import Recognition, Transcript
from asrsnap.run.audit import EmptyOutputCheck, ModelWatch, with_confirming
from asrsnap.run.batches import Job, predecessors, sender, transcribe
from asrsnap.run.cache import Cache, audio_digest, cache_key, look_up, open_cache, save
from asrsnap.run.record import checked
from asrsnap.run.staleness import model_files, nearby_files, tracked_files
from asrsnap.run.workers import Outcomes, Pool, ProcessPool
from asrsnap.wording import quoted

if TYPE_CHECKING:
    from asrsnap.audio.decoders import Samples

_NO_SAMPLES = cast("Samples", ())  # not an array, to spare a file of transcripts the import of numpy
_LOG_REFRESH_SECONDS = 30


@dataclass(frozen=True)
class Task:
    """The clips of one run, and what is wanted of them."""

    clips: Sequence[Clip]
    accepted: Callable[[], SnapshotSet] = SnapshotSet  # to confirm; read only if there is work to do
    texts_to_score: Mapping[str, Transcript] = field(default_factory=dict)  # by clip id
    nudge: str | None = None  # the name of one in audio/effects.py, to apply to all the audio
    seeds: Sequence[int] = ()  # in place of those that the model's options give
    label: str | None = None  # for the progress bar; the model's name by default
    # Sees the run so far, after the cached clips and after each batch, and may end it. The clips then go in order.
    stop_when: Callable[[Run], bool] | None = None


@dataclass(frozen=True)
class RunOptions:
    """How to get the transcripts. None of it should change them."""

    cached: bool = True  # read the cache; it is written either way
    confirm: bool = True
    workers: int = 1
    scheduler: str | None = None
    say: Callable[[str], None] = lambda note: None


def run_model(project: Project, engine: Engine, task: Task, options: RunOptions) -> Run:
    with open_runner(project, engine, options) as runner:
        return runner.run(task)


@contextmanager
def open_runner(project: Project, engine: Engine, options: RunOptions) -> Iterator["Runner"]:
    """A runner for several tasks. The model is loaded at most once, and released at the end of the block."""
    with open_cache(project.cache) as cache, closing(_pool_for(engine, options)) as pool:
        yield Runner(project, engine, options=options, pool=pool, cache=cache)


def _pool_for(engine: Engine, options: RunOptions) -> Pool:
    if not options.scheduler or not engine.takes_audio:
        return ProcessPool(engine, options.workers) if options.workers > 1 else Pool(engine)
    if not find_spec("distributed"):
        raise AsrsnapError('A cluster needs Dask. Run `pip install "dask[distributed]"`.')
    from asrsnap.run.dask import Cluster

    return Cluster(engine, options.scheduler)


class Ledger:
    """Which jobs are pending, and an entry for each clip whose jobs are all done."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self.entries: dict[str, Entry] = {}  # by clip id
        self.jobs = {job.key: job for job in reversed(jobs)}  # clips with the same audio share the first one's job
        self.pending = {job.key: self.jobs[job.key] for job in jobs}
        self._outcomes: Outcomes = {}
        self._sharing: dict[str, list[Job]] = defaultdict(list)  # by key
        self._keys: dict[str, list[str]] = defaultdict(list)  # by clip id, one for each seed
        for job in jobs:
            self._sharing[job.key].append(job)
            self._keys[job.clip.id].append(job.key)

    def record(self, outcomes: Mapping[str, Outcome], *, cached: bool = False) -> None:
        """Take in outcomes by key. The cached ones come first, so a clip is cached if it is done by then."""
        for key, outcome in outcomes.items():
            del self.pending[key]
            self._outcomes[key] = outcome
            for job in self._sharing[key]:
                if self.pending.keys().isdisjoint(self._keys[job.clip.id]):
                    self.entries[job.clip.id] = self._entry(job, cached=cached)

    def _entry(self, job: Job, *, cached: bool) -> Entry:
        recognitions = []
        for key in self._keys[job.clip.id]:
            outcome = self._outcomes[key]
            if isinstance(outcome, Failure):
                return Entry(job.sent, job.audio, error=outcome.reason)
            recognitions.append(outcome)
        return Entry(job.sent, job.audio, tuple(recognitions), cached=cached)


class Runner:
    def __init__(self, project: Project, engine: Engine, *, options: RunOptions, pool: Pool, cache: Cache) -> None:
        self._project = project
        self._corpus = str(project.corpus)  # with 100,000 clips, pathlib would take most of a cached run's time
        self._engine = engine
        self._options = options
        self._pool = pool
        self._cache = cache
        self._watch = ModelWatch(engine, pool, cache)
        self._header = Run(
            model=engine.name,
            provenance=self._watch.provenance,
            entries={},
            revision=engine.model.revision,
            source_fingerprint=self._watch.source_fingerprint,
            corpus=corpus_hash(project.root),
            elsewhere=pool.elsewhere,
            files=model_files(engine, cache),
            why_uncached=engine.why_uncached(self._watch.provenance.weights) if engine.takes_audio else "",
        )

    def run(self, task: Task) -> Run:
        began = time.time()
        ledger, output_check = Ledger(self._plan(task)), EmptyOutputCheck(self._engine)
        so_far = replace(self._header, entries=ledger.entries)
        if self._engine.takes_audio:
            with closing(self._steps(task, ledger, output_check)) as steps:
                for _ in steps:
                    if ledger.pending and task.stop_when and task.stop_when(so_far):
                        break
        else:
            self._record(self._read(list(ledger.pending)), ledger, output_check)
        if not ledger.pending:  # or else a clip that was not reached might have shown that the model works
            output_check.require_no_doubt()
        if note := output_check.note():
            self._options.say(note)
        may_read_any = self._engine.has_unseen_inputs and so_far.provenance.weights and not so_far.elsewhere
        return replace(
            so_far,
            entries={clip.id: ledger.entries[clip.id] for clip in task.clips if clip.id in ledger.entries},
            stopped_early=bool(ledger.pending),
            loaded_code=joined(self._watch.loaded_code),
            nearby_files=nearby_files(self._project.root, self._cache, run_began=began) if may_read_any else {},
            tracked_files=tracked_files(self._project.root) if may_read_any else None,
        )

    def _plan(self, task: Task) -> list[Job]:
        """A job for each clip and seed. Its key stands for all that decides its transcript."""
        engine, sent_with = self._engine, sender(self._engine, self._project.clips)
        earlier = predecessors(self._project.clips, engine.session_size)
        # The clips that lead up to a wanted one in its session have jobs too, which only that clip's job refers to.
        needed = {one.id: one for clip in task.clips for one in (*earlier.get(clip.id, ()), clip)}
        inputs = [(clip, sent_with(clip), audio_digest(self._corpus, clip, self._cache)) for clip in needed.values()]
        if not engine.takes_audio:
            return [Job(clip.id, clip, sent, audio) for clip, sent, audio in inputs]
        options = engine.listening_options
        seeds = task.seeds or range(options.seed, options.seed + options.runs)
        model = _fingerprint(self._header.provenance, self._pool.own_code(), task.nudge)
        jobs: dict[tuple[str, int], Job] = {}
        for clip, sent, audio in inputs:
            names = f"{clip.id}\0{clip.audio}" if engine.takes_names or not audio else ""
            hints = f"{sent.get('language', '')} {sent.get('context', '')}"
            text = task.texts_to_score.get(clip.id) if engine.scores else None
            for seed in seeds:
                before = tuple(jobs[one.id, seed] for one in earlier.get(clip.id, ()))
                key = cache_key(f"{before[-1].key if before else model} {audio} {seed} {names}\0{hints}")
                jobs[clip.id, seed] = Job(key, clip, sent, audio, seed, task.nudge, before, text_to_score=text)
        return [jobs[clip.id, seed] for clip in task.clips for seed in seeds]

    def _read(self, clips: list[str]) -> Outcomes:
        """From an engine that answers by clip id."""
        self._engine.load()
        outcomes = self._engine.transcribe([Request(clip, _NO_SAMPLES) for clip in clips])
        self._watch.check()
        return dict(zip(clips, map(checked, outcomes), strict=True))

    def _steps(self, task: Task, ledger: Ledger, output_check: EmptyOutputCheck) -> Generator[None]:
        """Fill the ledger, pausing after the cached results and after each batch."""
        unheard = [job for job in ledger.pending.values() if not all(one.audio for one in job.session)]
        ledger.record({job.key: _without_audio(job) for job in unheard})
        if self._options.cached and not self._header.why_uncached:
            found = look_up(self._cache, ledger.pending, allow_confirmed=self._options.confirm, holds=self._watch.holds)
            self._record(found, ledger, output_check, cached=True)
        yield
        if not ledger.pending:
            return
        unsaved: Outcomes = {}
        # A program that takes every clip may yet exit with an error, and then none of its answers can be trusted.
        is_provisional = self._engine.takes_all

        def save_what_is_trusted() -> None:
            trusted = {} if is_provisional or output_check.is_in_doubt else unsaved.copy()
            if trusted:
                unsaved.clear()
            self._watch.check()  # the model must still be the one that the keys name
            if not self._header.why_uncached:
                save(self._cache, ledger.jobs, trusted)

        try:
            with closing(self._transcribe(task, list(ledger.pending.values()))) as batches:
                for batch in batches:
                    outcomes = {key: self._checked(ledger.jobs[key], outcome) for key, outcome in batch.items()}
                    self._record(outcomes, ledger, output_check)
                    unsaved.update(outcomes)
                    if self._watch.is_due and not is_provisional:
                        save_what_is_trusted()
                    yield
            is_provisional = False
        finally:
            save_what_is_trusted()

    def _transcribe(self, task: Task, jobs: list[Job]) -> Generator[Outcomes]:
        """The jobs' outcomes a batch at a time, with progress shown."""
        from tqdm import tqdm

        say, label, in_order = self._options.say, task.label or self._engine.name, task.stop_when is not None
        accepted = task.accepted() if self._options.confirm and self._engine.confirms else SnapshotSet()
        plainly = partial(transcribe, pool=self._pool, corpus=self._project.corpus, in_order=in_order)
        now, size = self._header.provenance, self._engine.batch_size
        is_log = not sys.stderr.isatty()  # a bar redraws its line, which garbles a log, so that gets whole lines
        done, last_logged = 0, time.monotonic()
        with tqdm(total=len(jobs), desc=label, unit="clip", file=sys.stderr, disable=is_log) as bar:
            for batch in with_confirming(plainly, jobs, accepted, now, batch_size=size, in_order=in_order, say=say):
                bar.update(len(batch))
                done += len(batch)
                if is_log and time.monotonic() - last_logged >= _LOG_REFRESH_SECONDS:
                    say(f"{label}: {done:,} of {len(jobs):,} done")
                    last_logged = time.monotonic()
                yield batch

    def _checked(self, job: Job, outcome: Outcome) -> Outcome:
        """No text for speech is a failure if the program reported an error, whatever its exit status."""
        for clip in (one.clip for one in job.session):
            if self._cache.was_touched(f"{self._corpus}/{clip.audio}"):
                return Failure(f"audio {quoted(clip.audio)} changed during the run. Run it again")
        if isinstance(outcome, Recognition) and outcome.gave_up and not is_silence(job.clip.text):
            return Failure(f"the program printed no transcript, and reported: {outcome.remark}")
        return checked(outcome)

    def _record(self, outcomes: Outcomes, ledger: Ledger, check: EmptyOutputCheck, *, cached: bool = False) -> None:
        for key, outcome in outcomes.items():
            if isinstance(outcome, Recognition):
                self._watch.add(outcome.loaded_code)
                check.add(ledger.jobs[key].clip, outcome)
        ledger.record(outcomes, cached=cached)


def _fingerprint(provenance: Provenance, own_code: str, nudge: str | None) -> str:
    """The model's part of every cache key. Unlike provenance it has asrsnap's source, whose upgrade is no drift.

    Some options reach a key by what they amount to for its clip, so that changing one spares the other clips.
    """
    model = asdict(provenance)
    for option in ("language", "context", "seed", "runs"):
        model["options"].pop(option, None)
    model["libraries"]["asrsnap"] = own_code
    return cache_key(json.dumps([model, nudge], sort_keys=True))


def _without_audio(job: Job) -> Failure:
    """For a job that lacks its own audio, or that of an earlier clip in its session."""
    clip = job.clip
    if job.audio:
        earlier = next(one.clip for one in job.before if not one.audio)
        return Failure(f"session ended: {quoted(earlier.id)}, earlier in the session, has no audio")
    if not clip.audio:
        return Failure(f"clips.csv, line {clip.line}: there is no audio, and this model needs it. Fill in `audio`")
    return Failure(f"clips.csv, line {clip.line}: audio {quoted(clip.audio)} is not in corpus/. Run `dvc pull`")
