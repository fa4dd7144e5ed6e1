"""From jobs to batches of samples: sorted by length, and decoded just ahead of the model."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

from asrsnap.corpus.audio import estimate_seconds
from asrsnap.corpus.decoders import AudioError, Samples
from asrsnap.corpus.nudges import NUDGES
from asrsnap.corpus.segments import ClipDecoder, decoding
from asrsnap.engines.protocol import Failure, Request
from asrsnap.run.jobs import Batch, Job, Result
from asrsnap.wording import quoted

MAX_BATCH_SECONDS = 1200  # so that memory follows the longest clip, and not the batch size times that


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
        expected=job.expected,
        scored=job.scored,
        path=corpus / clip.audio if is_whole_file and not job.nudge else None,
        follows=job.before[-1].clip.id if job.before else "",
    )
