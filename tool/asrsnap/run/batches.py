"""From clips to batches of samples: sorted by length, and decoded just ahead of the model."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from asrsnap.corpus.audio import AudioError, decode_clip, estimate_seconds
from asrsnap.engines.protocol import Failure, Request
from asrsnap.records.clip import Clip
from asrsnap.run.jobs import Job
from asrsnap.wording import quoted

MAX_BATCH_SECONDS = 1200  # so that memory follows the longest clip, and not the batch size times that


@dataclass(frozen=True)
class Batch:
    jobs: list[Job]
    requests: list[Request]
    undecodable: list[tuple[Job, Failure]]


def group(jobs: Sequence[Job], corpus: Path, size: int) -> list[list[Job]]:
    """Longest first: neighbours need little padding, and a shortage of memory shows at the start."""
    if size == 1:
        return [[job] for job in jobs]
    timed = sorted(((estimate_seconds(corpus, job.clip), job) for job in jobs), key=lambda t: (t[1].seed, -t[0]))
    groups: list[list[Job]] = []
    room = 0
    for seconds, job in timed:
        if not room or groups[-1][0].seed != job.seed:
            groups.append([])
            room = max(1, min(size, int(MAX_BATCH_SECONDS / max(seconds, 1))))
        groups[-1].append(job)
        room -= 1
    return groups


def audio_failure(clip: Clip, error: AudioError) -> Failure:
    return Failure(f"clips.csv, line {clip.line}: audio {quoted(clip.audio)} {error}")


def load(jobs: list[Job], corpus: Path) -> Batch:
    batch = Batch([], [], [])
    for job in jobs:
        try:
            samples = decode_clip(corpus, job.clip)
        except AudioError as error:
            batch.undecodable.append((job, audio_failure(job.clip, error)))
            continue
        batch.jobs.append(job)
        batch.requests.append(
            Request(
                job.clip.id, samples, job.sent.get("language", ""), job.sent.get("context", ""), job.seed, job.expected
            )
        )
    return batch


def load_ahead(groups: list[list[Job]], corpus: Path) -> Iterator[Batch]:
    """Each batch is decoded while the one before it is being transcribed."""
    with ThreadPoolExecutor(1) as thread:
        coming = [thread.submit(load, jobs, corpus) for jobs in groups[:1]]
        for following in [*groups[1:], None][: len(groups)]:
            batch = coming.pop().result()
            if following:
                coming.append(thread.submit(load, following, corpus))
            yield batch
