"""What to transcribe, and how."""

import time
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, cast

from asrsnap.corpus.tracking import corpus_hash
from asrsnap.engines.base import Engine, Failure, Outcome, Request
from asrsnap.project import Project
from asrsnap.records.clip import Clip
from asrsnap.records.provenance import joined
from asrsnap.records.run import Entry, Run, Sent
from asrsnap.records.transcript import Recognition
from asrsnap.run.cache import Cache, open_cache
from asrsnap.run.checks import EmptyOutputCheck, checked, unless_given_up
from asrsnap.run.inputs import audio_digest, audio_path, predecessors, sender
from asrsnap.run.jobs import Job, Keys, Result, RunOptions, Task, look_up, save
from asrsnap.run.sites import Site, Watch, site_for
from asrsnap.run.staleness import nearby_files
from asrsnap.wording import quoted

if TYPE_CHECKING:
    from asrsnap.audio.decoders import Samples


_NO_SAMPLES = cast("Samples", ())  # not an array, to spare a file of transcripts the import of numpy


def run_model(project: Project, engine: Engine, task: Task, method: RunOptions) -> Run:
    with open_runner(project, engine, method) as runner:
        return runner.run(task)


@contextmanager
def open_runner(project: Project, engine: Engine, method: RunOptions) -> Iterator["Runner"]:
    """A runner for several tasks. The model is loaded at most once, and released at the end of the block."""
    with open_cache(project.cache) as cache, closing(site_for(engine, method)) as site:
        yield Runner(project, engine, method=method, site=site, cache=cache)


class Input(NamedTuple):
    """A clip with what the model is given for it."""

    clip: Clip
    sent: Sent
    audio: str | None  # its digest; None if the file is not here


class Ledger:
    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}  # of the clips that are done, by id
        self.pending: dict[str, Job] = {}  # by key; clips with the same audio share a job
        self._waiting: dict[str, list[_Waiting]] = defaultdict(list)  # by key
        self._outcomes: dict[str, Outcome] = {}

    def add(self, given: Input, jobs: list[Job]) -> None:
        """Add a clip, which is done once these jobs are. With none it has failed, for want of audio."""
        if not jobs:
            self.entries[given.clip.id] = Entry(given.sent, given.audio, error=_without_audio(given.clip))
        waiting = _Waiting(given, [job.key for job in jobs])
        for job in jobs:
            self.pending.setdefault(job.key, job)
            self._waiting[job.key].append(waiting)

    def record(self, results: Iterable[Result], *, cached: bool = False) -> None:
        """Take in results. The cached ones come first, so a clip is cached if it is done by then."""
        for job, outcome in results:
            del self.pending[job.key]
            self._outcomes[job.key] = outcome
            for given, keys in self._waiting.pop(job.key):
                outcomes = [self._outcomes[key] for key in keys if key in self._outcomes]
                if len(outcomes) == len(keys):
                    self.entries[given.clip.id] = _entry(given, outcomes, cached=cached)


class Runner:
    def __init__(self, project: Project, engine: Engine, *, method: RunOptions, site: Site, cache: Cache) -> None:
        self._project = project
        self._corpus = str(project.corpus)
        self._engine = engine
        self._method = method
        self._site = site
        self._cache = cache
        self._watch = Watch(engine, site, cache)
        self._provenance = self._watch.setup.provenance
        self._why_uncached = engine.why_uncached(self._provenance.weights) if engine.takes_audio else ""

    def run(self, task: Task) -> Run:
        began = time.time()
        ledger, doubts = Ledger(), EmptyOutputCheck(self._engine)
        so_far = Run(
            model=self._engine.name,
            provenance=self._provenance,
            entries=ledger.entries,
            revision=self._engine.model.revision,
            source_fingerprint=self._watch.source_fingerprint,
            corpus=corpus_hash(self._project.root),
            elsewhere=self._site.elsewhere,
            files=self._watch.files,
            why_uncached=self._why_uncached,
        )
        steps = self._listen(task, ledger, doubts) if self._engine.takes_audio else self._read(task, ledger, doubts)
        with closing(steps):
            for _ in steps:
                if ledger.pending and task.stop_when and task.stop_when(so_far):
                    break
        stopped_early = bool(ledger.pending)
        if not stopped_early:  # or else a clip that was not reached might have lifted them
            doubts.check()
        if doubts.note():
            self._method.say(doubts.note())
        runs_here = self._provenance.weights and not self._site.elsewhere
        may_read_any = runs_here and self._engine.has_unseen_inputs
        return replace(
            so_far,
            entries={clip.id: ledger.entries[clip.id] for clip in task.clips if clip.id in ledger.entries},
            stopped_early=stopped_early,
            loaded_code=joined(self._watch.loaded_codes),
            nearby_files=nearby_files(self._project.root, self._cache, run_began=began) if may_read_any else {},
        )

    def _inputs(self, clips: Iterable[Clip]) -> list[Input]:
        sent_with = sender(self._engine, self._project.clips)
        return [Input(clip, sent_with(clip), audio_digest(self._corpus, clip, self._cache)) for clip in clips]

    def _read(self, task: Task, ledger: Ledger, doubts: EmptyOutputCheck) -> Generator[None]:
        """Fill the ledger in one step, from an engine that answers by clip id."""
        for given in self._inputs(task.clips):
            ledger.add(given, [Job(given.clip.id, given.clip, given.sent, seed=0)])
        self._engine.load()
        outcomes = self._engine.transcribe([Request(clip, _NO_SAMPLES) for clip in ledger.pending])
        self._watch.check()
        results = list(map(Result, ledger.pending.values(), map(checked, outcomes)))
        doubts.release(results)
        ledger.record(results)
        yield

    def _listen(self, task: Task, ledger: Ledger, doubts: EmptyOutputCheck) -> Generator[None]:
        """Fill the ledger, pausing after the cached results and after each batch."""
        self._plan(task, ledger)
        if self._method.cached and not self._why_uncached:
            found = look_up(self._cache, ledger.pending, allow_confirmed=self._method.confirm, holds=self._watch.holds)
            self._watch_footprints(found)
            doubts.release(found)
            ledger.record(found, cached=True)
        yield
        if not ledger.pending:
            return
        unsaved: list[Result] = []
        # A program that takes every clip may yet exit with an error, and then none of its answers can be trusted.
        is_provisional = self._engine.takes_all
        try:
            with closing(self._transcribe(task, list(ledger.pending.values()))) as batches:
                for batch in batches:
                    results = [self._unless_audio_changed(Result(job, checked(outcome))) for job, outcome in batch]
                    results = list(map(unless_given_up, results))
                    self._watch_footprints(results)
                    ledger.record(results)
                    unsaved += doubts.release(results)
                    if self._watch.is_due and not is_provisional:
                        self._save(unsaved)
                    yield
            is_provisional = False
        finally:
            self._save([] if is_provisional else unsaved)

    def _plan(self, task: Task, ledger: Ledger) -> None:
        options = self._engine.listening_options
        seeds = task.seeds or range(options.seed, options.seed + options.runs)
        keys = Keys(self._watch.setup, nudge=task.nudge, by_name=self._engine.takes_names)
        scored = task.scored if self._engine.scores else {}
        earlier = predecessors(self._project.clips, self._engine.session_size)
        # The clips that lead up to a wanted one in its session have jobs too, which only that clip's job refers to.
        needed = {one.id: one for clip in task.clips for one in (*earlier.get(clip.id, ()), clip)}
        inputs = {given.clip.id: given for given in self._inputs(needed.values())}
        jobs: dict[str, list[Job]] = {clip: [] for clip in inputs}  # one for each seed
        for clip, sent, audio in inputs.values():
            for place, seed in enumerate(seeds):
                before = tuple(jobs[one.id][place] for one in earlier.get(clip.id, ()))
                key = keys.of(clip, audio=audio or "", sent=sent, seed=seed, before=before)
                job = Job(
                    key, clip, sent, seed=seed, text_to_score=scored.get(clip.id), nudge=task.nudge, before=before
                )
                jobs[clip.id].append(job)
        for clip in task.clips:
            given = inputs[clip.id]
            ledger.add(given, jobs[clip.id] if given.audio else [])

    def _transcribe(self, task: Task, jobs: list[Job]) -> Generator[list[Result]]:
        from asrsnap.run.audit import Transcriber

        if self._method.confirm and self._engine.confirms:
            expected = task.expected(self._provenance)
            jobs = [replace(job, text_to_confirm=expected.get(job.clip.id)) for job in jobs]
        in_order = task.stop_when is not None
        transcriber = Transcriber(self._site.pool(), self._project.corpus, say=self._method.say, in_order=in_order)
        return transcriber.transcribe(jobs, label=task.label or self._engine.name)

    def _unless_audio_changed(self, result: Result) -> Result:
        for job in (*result.job.before, result.job):
            if self._cache.was_touched(audio_path(self._corpus, job.clip)):
                reason = f"audio {quoted(job.clip.audio)} changed during the run. Run it again"
                return Result(result.job, Failure(reason))
        return result

    def _watch_footprints(self, results: list[Result]) -> None:
        for _, outcome in results:
            if isinstance(outcome, Recognition):
                self._watch.add(outcome.loaded_code)

    def _save(self, unsaved: list[Result]) -> None:
        """Move results to the cache, once the model is known to be the one that their keys name."""
        results = unsaved.copy()
        unsaved.clear()
        self._watch.check()
        if not self._why_uncached:
            save(self._cache, results)


class _Waiting(NamedTuple):
    given: Input
    keys: list[str]


def _entry(given: Input, outcomes: list[Outcome], *, cached: bool) -> Entry:
    recognitions: list[Recognition] = []
    for outcome in outcomes:
        if isinstance(outcome, Failure):
            return Entry(given.sent, given.audio, error=outcome.reason)
        recognitions.append(outcome)
    return Entry(given.sent, given.audio, tuple(recognitions), cached=cached)


def _without_audio(clip: Clip) -> str:
    if not clip.audio:
        return f"clips.csv, line {clip.line}: there is no audio, and this model needs it. Fill in `audio`"
    return f"clips.csv, line {clip.line}: audio {quoted(clip.audio)} is not in corpus/. Run `dvc pull`"
