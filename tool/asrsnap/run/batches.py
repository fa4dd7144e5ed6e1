"""From jobs to batches of samples: sorted by length or kept in sessions, and decoded just ahead of the model."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

from asrsnap.audio.decoders import AudioError, Samples
from asrsnap.audio.effects import NUDGES
from asrsnap.audio.samples import ClipDecoder, decoding, estimate_seconds
from asrsnap.engines.base import Failure, Request
from asrsnap.run.jobs import Batch, Job, Result
from asrsnap.wording import quoted

MAX_BATCH_SECONDS = 1200  # so that memory follows the longest clip, and not the batch size times that


def group_sessions(jobs: Sequence[Job], corpus: Path, size: int) -> list[list[Job]]:
    """Groups of whole sessions, with at most `size` jobs of one seed. They hold every job and its predecessors."""
    sent_anyway = {earlier.key for job in jobs for earlier in job.before}
    groups: list[list[Job]] = []
    seconds = 0.0
    for last in sorted(jobs, key=lambda job: job.seed):
        if last.key in sent_anyway:
            continue
        session = [*last.before, last]
        session_seconds = sum(estimate_seconds(corpus, job.clip) for job in session)
        seconds += session_seconds
        has_room = bool(groups) and len(groups[-1]) + len(session) <= size and seconds <= MAX_BATCH_SECONDS
        if has_room and groups[-1][0].seed == last.seed:
            groups[-1] += session
        else:
            groups.append(session)
            seconds = session_seconds
    return groups


def only_results_of(jobs: Sequence[Job], batches: Iterable[list[Result]]) -> Iterator[list[Result]]:
    """The batches with one result for each of these jobs, and none for a clip that was sent only to lead up to one."""
    waiting = {job.key: job for job in jobs}
    for results in batches:
        yield [Result(waiting.pop(job.key), outcome) for job, outcome in results if job.key in waiting]


def group(jobs: Sequence[Job], corpus: Path, size: int) -> list[list[Job]]:
    """Groups of at most `size` jobs with the same seed, longest first.

    Neighbours then need little padding, and a shortage of memory shows at the start of a run.
    """
    by_seed = sorted(jobs, key=lambda job: job.seed)
    if size == 1:
        return [[job] for job in by_seed]
    seconds = {job.clip.id: estimate_seconds(corpus, job.clip) for job in jobs}
    groups = []
    for _, same_seed in groupby(by_seed, key=lambda job: job.seed):
        longest_first = sorted(same_seed, key=lambda job: -seconds[job.clip.id])
        start = 0
        while start < len(longest_first):
            longest = max(seconds[longest_first[start].clip.id], 1)
            room = max(1, min(size, int(MAX_BATCH_SECONDS / longest)))
            groups.append(longest_first[start : start + room])
            start += room
    return groups


def group_in_order(jobs: Sequence[Job], corpus: Path, size: int) -> list[list[Job]]:
    """Groups that keep roughly to the jobs' order: each stretch is sorted by length, and is twice the last."""
    groups = []
    start, stretch = 0, size
    while start < len(jobs):
        groups += group(jobs[start : start + stretch], corpus, size)
        start, stretch = start + stretch, 2 * stretch
    return groups


def load_ahead(groups: Sequence[Sequence[Job]], corpus: Path) -> Iterator[Batch]:
    """A batch for each group. Each is decoded while the one before it is being transcribed."""
    if not groups:
        return
    clips = [job.clip for jobs in groups for job in jobs]
    with decoding(corpus, clips) as decode, ThreadPoolExecutor(1) as thread:
        coming = thread.submit(_load, groups[0], corpus, decode)
        for following in groups[1:]:
            batch = coming.result()
            coming = thread.submit(_load, following, corpus, decode)
            yield batch
        yield coming.result()


def load(jobs: Sequence[Job], corpus: Path) -> Batch:
    """All of these jobs as one batch."""
    (batch,) = load_ahead([jobs], corpus)
    return batch


def _load(jobs: Sequence[Job], corpus: Path, decode: ClipDecoder) -> Batch:
    batch = Batch()
    for job in jobs:
        try:
            samples = decode(job.clip)
        except AudioError as error:
            reason = f"clips.csv, line {job.clip.line}: audio {quoted(job.clip.audio)} {error}"
            batch.undecodable.append(Result(job, Failure(reason)))
        else:
            batch.jobs.append(job)
            batch.requests.append(_request(job, samples, corpus))
    return batch


def _request(job: Job, samples: Samples, corpus: Path) -> Request:
    clip = job.clip
    is_whole_file = clip.part == (None, None, None)
    return Request(
        id=clip.id,
        samples=NUDGES[job.nudge](samples) if job.nudge else samples,
        language=job.sent.get("language", ""),
        context=job.sent.get("context", ""),
        seed=job.seed,
        text_to_confirm=job.text_to_confirm,
        text_to_score=job.text_to_score,
        path=corpus / clip.audio if is_whole_file and not job.nudge else None,
        follows=job.before[-1].clip.id if job.before else "",
    )
