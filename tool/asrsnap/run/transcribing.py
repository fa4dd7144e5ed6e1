"""Getting the jobs done that the cache lacks, and auditing the short cut before relying on it."""

import random
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from asrsnap.engines.protocol import Outcome
from asrsnap.records.transcript import Recognition
from asrsnap.run.batches import group, load_ahead
from asrsnap.run.jobs import Job, Pool

AUDIT_SHARE = 0.05
MOST_AUDITED = 50
_AUDIT_TRIES = 3  # samples in which nothing confirms, before the short cut is judged useless

Done = list[tuple[Job, Outcome]]


class Transcriber:
    def __init__(self, pool: Pool, corpus: Path, batch_size: int, say: Callable[[str], None]) -> None:
        self._pool, self._corpus, self._batch_size, self._say = pool, corpus, batch_size, say

    def transcribe(self, jobs: Sequence[Job], label: str) -> Iterator[Done]:
        """Outcomes a batch at a time, so that the caller can cache them as they come."""
        with tqdm(
            total=len(jobs), desc=label, unit="clip", file=sys.stderr, mininterval=0.2 if sys.stderr.isatty() else 30
        ) as bar:
            for done in self._audited(jobs):
                yield done
                bar.update(len(done))

    def _audited(self, jobs: Sequence[Job]) -> Iterator[Done]:
        left = {job.key: job for job in jobs}
        hinted = [job for job in jobs if job.expected]
        # Seeded by content, so that the same run audits the same clips and another run others.
        random.Random(min(left)).shuffle(hinted)
        size = max(1, min(MOST_AUDITED, int(AUDIT_SHARE * len(hinted))))
        trusted = False
        for attempt in range(_AUDIT_TRIES):
            tried = [pair for done in self._batches(hinted[attempt * size : (attempt + 1) * size]) for pair in done]
            claims = {
                job.key: outcome
                for job, outcome in tried
                if isinstance(outcome, Recognition) and outcome.telemetry.confirmed
            }
            decoded = [pair for done in self._batches([_plain(left[key]) for key in claims]) for pair in done]
            settled = [pair for pair in tried if pair[0].key not in claims] + decoded
            for job, _ in settled:
                del left[job.key]
            yield settled
            if claims:
                wrong = [job.clip.id for job, outcome in decoded if not _agree(claims[job.key], outcome)]
                if wrong:
                    self._say(f"The audit failed: {wrong[0]} was confirmed but decodes otherwise. Decoding every clip.")
                trusted = not wrong
                break
        yield from self._batches([job if trusted else _plain(job) for job in left.values()])

    def _batches(self, jobs: Sequence[Job]) -> Iterator[Done]:
        for batch, outcomes in self._pool.map(load_ahead(group(jobs, self._corpus, self._batch_size), self._corpus)):
            yield [*zip(batch.jobs, outcomes, strict=True), *batch.undecodable]


def _plain(job: Job) -> Job:
    return replace(job, expected=None)


def _agree(claim: Recognition, decoded: Outcome) -> bool:
    return isinstance(decoded, Recognition) and decoded.transcript == claim.transcript
