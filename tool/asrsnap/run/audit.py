"""Getting the jobs done that the cache lacks, and auditing the one-pass confirmation before relying on it."""

import random
import sys
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeGuard

from tqdm import tqdm

from asrsnap.engines.base import Outcome
from asrsnap.records.transcript import Recognition, with_log_probs
from asrsnap.run.batches import group, group_in_order, group_sessions, load_ahead, only_results_of
from asrsnap.run.jobs import Job, Pool, Result
from asrsnap.wording import printable

AUDIT_SHARE = 0.05
MOST_AUDITED = 50
_AUDIT_TRIES = 3  # samples in which nothing confirms, before confirming is judged useless
_LOG_REFRESH_SECONDS = 30


class Transcriber:
    """With `in_order`, the first jobs are done first, at a small cost in padding."""

    def __init__(self, pool: Pool, corpus: Path, *, say: Callable[[str], None], in_order: bool = False) -> None:
        self._pool = pool
        self._corpus = corpus
        self._say = say
        self._in_order = in_order
        self._trusts_confirming = False

    def transcribe(self, jobs: Sequence[Job], *, label: str) -> Generator[list[Result]]:
        """Results a batch at a time, so that the caller can cache them as they come."""
        is_log = not sys.stderr.isatty()  # a bar redraws its line, which garbles a log, so that gets whole lines
        done, last_logged = 0, time.monotonic()
        with tqdm(total=len(jobs), desc=label, unit="clip", file=sys.stderr, disable=is_log) as bar:
            for results in self._audit_then_rest(jobs):
                bar.update(len(results))
                done += len(results)
                if is_log and time.monotonic() - last_logged >= _LOG_REFRESH_SECONDS:
                    self._say(f"{label}: {done:,} of {len(jobs):,} done")
                    last_logged = time.monotonic()
                yield results

    def _audit_then_rest(self, jobs: Sequence[Job]) -> Iterator[list[Result]]:
        done: set[str] = set()
        for results in self._audit(jobs):
            done.update(job.key for job, _ in results)
            yield results
        rest = [job for job in jobs if job.key not in done]
        yield from self._batches(rest if self._trusts_confirming else _without_expected(rest))

    def _audit(self, jobs: Sequence[Job]) -> Iterator[list[Result]]:
        """Confirm a sample of the jobs and decode them too. Confirming is trusted if the two agree."""
        for sample in self._samples(jobs):
            confirmed: dict[str, Recognition] = {}
            for results in self._batches(sample):
                confirmed |= {job.key: outcome for job, outcome in results if _is_confirmed(outcome)}
                yield [result for result in results if result.job.key not in confirmed]
            if confirmed:
                yield from self._decode_too([job for job in sample if job.key in confirmed], confirmed)
                return

    def _decode_too(self, jobs: Sequence[Job], confirmed: Mapping[str, Recognition]) -> Iterator[list[Result]]:
        """The results of the jobs that decode as they were confirmed. Any other is left to be done with the rest."""
        by_key = {job.key: job for job in jobs}
        disagreeing = []
        # Confirming has already given the log-probabilities, which would cost another pass.
        for results in self._batches([replace(job, text_to_confirm=None, text_to_score=None) for job in jobs]):
            agreeing = []
            for job, decoded in results:
                first = confirmed[job.key]
                if isinstance(decoded, Recognition) and decoded.transcript == first.transcript:
                    agreeing.append(Result(by_key[job.key], with_log_probs(decoded, first.telemetry.log_probs)))
                else:
                    disagreeing.append(job.clip.id)
            yield agreeing
        if disagreeing:
            clip = printable(disagreeing[0])
            self._say(f"The audit failed: {clip} was confirmed but decodes otherwise. Decoding every clip.")
        self._trusts_confirming = not disagreeing

    def _samples(self, jobs: Sequence[Job]) -> list[list[Job]]:
        confirmable = [job for job in jobs if job.text_to_confirm]
        if not self._in_order:
            # Seeded by content, so that the same run audits the same clips and another run others.
            random.Random(min(job.key for job in jobs)).shuffle(confirmable)
        size = max(1, min(MOST_AUDITED, int(AUDIT_SHARE * len(confirmable))))
        return [confirmable[start : start + size] for start in range(0, _AUDIT_TRIES * size, size)]

    def _batches(self, jobs: Sequence[Job]) -> Iterator[list[Result]]:
        if any(job.before for job in jobs):
            groups = group_sessions(jobs, self._corpus, self._pool.batch_size(len(jobs)))
            yield from only_results_of(jobs, self._pool.map(load_ahead(groups, self._corpus)))
        elif jobs:
            grouped = group_in_order if self._in_order else group
            groups = grouped(jobs, self._corpus, self._pool.batch_size(len(jobs)))
            yield from self._pool.map(load_ahead(groups, self._corpus))


def _without_expected(jobs: Sequence[Job]) -> list[Job]:
    return [replace(job, text_to_confirm=None) if job.text_to_confirm else job for job in jobs]


def _is_confirmed(outcome: Outcome) -> TypeGuard[Recognition]:
    return isinstance(outcome, Recognition) and outcome.telemetry.confirmed
