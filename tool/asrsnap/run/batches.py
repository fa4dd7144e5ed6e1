"""From clips to batches: what a model is sent for each, which go together, and decoding them just ahead of it.

A run with nothing to do needs no numpy, so audio is imported only where it is read.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING

from asrsnap.corpus.manifest import COLUMNS, cells_of
from asrsnap.corpus.table import column_name
from asrsnap.engines.base import Engine, Failure, Request
from asrsnap.records.clip import Clip
from asrsnap.records.run import Sent
from asrsnap.records.transcript import Transcript
from asrsnap.wording import quoted, suggestion

if TYPE_CHECKING:
    from asrsnap.audio.decoders import Samples
    from asrsnap.run.workers import Batch, Outcomes, Pool

MAX_BATCH_SECONDS = 1200  # so that memory follows the longest clip, and not the batch size times that
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]+)\}")


@dataclass(frozen=True, slots=True)
class Job:
    """One transcription of one clip. A model that is run several times has a job for each seed."""

    key: str  # in the cache
    clip: Clip
    sent: Sent
    audio: str | None = None  # its digest; None if the file is not here
    seed: int = 0
    nudge: str | None = None
    before: tuple["Job", ...] = ()  # the earlier jobs of its session, which are sent ahead of it
    text_to_confirm: Transcript | None = None
    text_to_score: Transcript | None = None

    @property
    def session(self) -> tuple["Job", ...]:
        return (*self.before, self)


def sender(engine: Engine, clips: Sequence[Clip]) -> Callable[[Clip], Sent]:
    """A function that gives what this engine is sent for any of these clips."""
    template = engine.listening_options.context if engine.takes_audio else ""
    language = engine.listening_options.language if engine.takes_audio else None
    columns = {*COLUMNS, *(column for clip in clips for column in clip.labels)}
    for name in filter(None, _PLACEHOLDER.findall(template)):
        if column_name(name) not in columns:
            hint = suggestion(name, columns)
            raise engine.error("options.context", f"clips.csv has no column {quoted(name)}. {hint}")
    earlier = predecessors(clips, engine.session_size)

    def sent_with(clip: Clip) -> Sent:
        fields = {
            "audio": clip.audio,
            "start": clip.start,
            "end": clip.end,
            "channel": clip.channel,
            "language": clip.language if language == "clip" else language,
            "context": template and _filled(template, clip),
            "follows": earlier[clip.id][-1].id if clip.id in earlier else None,
        }
        return {key: value for key, value in fields.items() if value is not None and value != ""}

    return sent_with


def _filled(template: str, clip: Clip) -> str:
    """The template with the clip's cells filled in. A doubled brace stands for one."""
    if template == "{context}":
        return clip.context  # the default, and so worth the short cut
    cells = cells_of(clip) | {"keywords": ", ".join(clip.keywords), "tags": ", ".join(clip.tags)}
    return _PLACEHOLDER.sub(lambda found: cells.get(column_name(found[1]), "") if found[1] else found[0][0], template)


def predecessors(clips: Sequence[Clip], size: int) -> dict[str, Sequence[Clip]]:
    """By id, the clips that come before a clip in its session of this size. One that opens a session is left out."""
    return {clip.id: clips[place - place % size : place] for place, clip in enumerate(clips) if place % size}


def transcribe(jobs: Sequence[Job], *, pool: "Pool", corpus: Path, in_order: bool = False) -> Iterator["Outcomes"]:
    """One outcome for each job, a batch at a time. With `in_order` the first jobs go first, at a cost in padding."""
    if not jobs:
        return
    # A session goes whole, and is grouped as its last job.
    sent_anyway = {earlier.key for job in jobs for earlier in job.before}
    last_jobs = [job for job in jobs if job.key not in sent_anyway]
    size = pool.batch_size(len(jobs)) // max(len(job.session) for job in last_jobs)
    groups = (group_in_order if in_order else group)(last_jobs, corpus, size)
    undecodable: dict[str, Failure] = {}
    batches = load_ahead([[job for last in some for job in last.session] for some in groups], corpus, undecodable)
    waiting = {job.key for job in jobs}  # which leaves out a clip that is sent only to lead up to another
    for outcomes in chain(pool.map(batches), [{}]):
        outcomes.update((key, undecodable.pop(key)) for key in list(undecodable))
        wanted = {key: outcome for key, outcome in outcomes.items() if key in waiting}
        waiting.difference_update(wanted)
        yield wanted


def group(jobs: Sequence[Job], corpus: Path, size: int) -> list[list[Job]]:
    """Groups of at most `size` jobs with the same seed, longest first.

    Neighbours then need little padding, and a shortage of memory shows at the start of a run.
    """
    from asrsnap.audio.samples import estimate_seconds

    seconds = {job.key: sum(estimate_seconds(corpus, one.clip) for one in job.session) for job in jobs if size > 1}
    ordered = sorted(jobs, key=lambda job: (job.seed, -seconds.get(job.key, 0)))
    groups: list[list[Job]] = []
    for _, same_seed in groupby(ordered, key=lambda job: job.seed):
        room = 0
        for job in same_seed:
            if room < 1:
                groups.append([])
                room = min(size, int(MAX_BATCH_SECONDS / max(seconds.get(job.key, 0), 1)))
            groups[-1].append(job)
            room -= 1
    return groups


def group_in_order(jobs: Sequence[Job], corpus: Path, size: int) -> list[list[Job]]:
    """Groups that keep roughly to the jobs' order: each stretch is sorted by length, and is twice the last."""
    groups = []
    start, stretch = 0, size
    while start < len(jobs):
        groups += group(jobs[start : start + stretch], corpus, size)
        start, stretch = start + stretch, 2 * stretch
    return groups


def load_ahead(groups: Sequence[Sequence[Job]], corpus: Path, failures: dict[str, Failure]) -> Iterator["Batch"]:
    """A batch for each group, decoded while the one before is being transcribed. Bad audio goes into `failures`."""
    from asrsnap.audio.samples import AudioError, decoding

    def load(jobs: Sequence[Job]) -> "Batch":
        batch = []
        for job in jobs:
            try:
                batch.append((job.key, _request(job, decode(job.clip), corpus)))
            except AudioError as error:
                failures[job.key] = Failure(f"clips.csv, line {job.clip.line}: audio {quoted(job.clip.audio)} {error}")
        return batch

    with decoding(corpus, [job.clip for jobs in groups for job in jobs]) as decode, ThreadPoolExecutor(1) as thread:
        coming = thread.submit(load, groups[0])
        for following in [*groups[1:], []]:
            batch, coming = coming.result(), thread.submit(load, following)
            if batch:
                yield batch


def _request(job: Job, samples: "Samples", corpus: Path) -> Request:
    from asrsnap.audio.effects import NUDGES

    is_whole_file = job.clip.part == (None, None, None) and not job.nudge
    return Request(
        id=job.clip.id,
        samples=NUDGES[job.nudge](samples) if job.nudge else samples,
        language=job.sent.get("language", ""),
        context=job.sent.get("context", ""),
        seed=job.seed,
        text_to_confirm=job.text_to_confirm,
        text_to_score=job.text_to_score,
        path=corpus / job.clip.audio if is_whole_file else None,
        follows=job.before[-1].clip.id if job.before else "",
    )
