"""Sessions: clips that a model hears one after another, so that each transcript may depend on those before it.

Sessions are cut from the whole of clips.csv, in its order. A clip therefore has the same predecessors in a slice, in a
shard and after a partly cached run as it has in a whole one, and they are sent again whenever it is.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from asrsnap.corpus.audio import estimate_seconds
from asrsnap.run.batches import MAX_BATCH_SECONDS
from asrsnap.run.jobs import Job, Result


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
