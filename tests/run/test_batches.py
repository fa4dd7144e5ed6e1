"""Batches, what a worker does when one fails, and the audit of confirming."""

from dataclasses import replace

import numpy as np
import pytest

from asrsnap.engines.base import Failure, Request
from asrsnap.records.clip import Clip
from asrsnap.records.transcript import Recognition, Telemetry, Transcript
from asrsnap.run.audit import Transcriber
from asrsnap.run.batches import group, group_in_order
from asrsnap.run.jobs import Job
from asrsnap.run.workers import InProcess, Worker
from projects import write_tone
from scripted import Scripted, by_id


def requests(count):
    return [Request(str(number), np.zeros(16, np.float32)) for number in range(count)]


def jobs_in(folder, lengths, text_to_confirm=None):
    paths = [write_tone(folder / f"{number}.wav", seconds=seconds) for number, seconds in enumerate(lengths)]
    return [Job(path.stem, Clip(path.stem, path.name), {}, 0, text_to_confirm) for path in paths]


def keys(groups):
    return ["".join(job.key for job in jobs) for jobs in groups]


def test_batches_are_by_length(tmp_path):
    assert keys(group(jobs_in(tmp_path, [0.1, 0.4, 0.2, 0.3]), tmp_path, 2)) == ["13", "20"]


def test_batches_in_order_are_by_length_within_growing_stretches(tmp_path):
    jobs = jobs_in(tmp_path, [0.1, 0.2, 0.3, 0.6, 0.4, 0.5, 0.7])
    assert keys(group_in_order(jobs, tmp_path, 2)) == ["10", "35", "42", "6"]


def test_a_batch_that_runs_out_of_memory_is_halved_for_good():
    def answer(request):
        if len(engine.batches[-1]) > 2:
            raise RuntimeError("CUDA out of memory")
        return by_id(request)

    engine = Scripted(answer=answer, batch_size=8)
    assert [one.transcript.text for one in Worker(engine)(requests(16))] == [f"clip {n}" for n in range(16)]
    assert [len(batch) for batch in engine.batches] == [8, 4, *[2] * 8]


def test_one_bad_clip_does_not_fail_its_batch():
    engine = Scripted(answer=lambda request: Recognition(Transcript(str(1 / (int(request.id) - 5)))), batch_size=8)
    outcomes = Worker(engine)(requests(8))
    assert [at for at, outcome in enumerate(outcomes) if isinstance(outcome, Failure)] == [5]


@pytest.mark.parametrize("in_order", [False, True])
@pytest.mark.parametrize(("decoded", "confirmed"), [("old", 38), ("new", 0)])
def test_the_audit_drops_a_short_cut_that_lies(tmp_path, decoded, confirmed, in_order):
    def answer(request):
        if request.text_to_confirm:
            return Recognition(Transcript("old"), Telemetry(confirmed=True))
        return Recognition(Transcript(decoded))

    notes, pool = [], InProcess(Scripted(answer=answer, batch_size=8))
    transcriber = Transcriber(pool, tmp_path, say=notes.append, in_order=in_order)
    batches = transcriber.transcribe(jobs_in(tmp_path, [0.01] * 40, Transcript("old")), label="")
    outcomes = [outcome for results in batches for _, outcome in results]
    assert [one.transcript.text for one in outcomes] == [decoded] * 40
    assert sum(one.telemetry.confirmed for one in outcomes) == confirmed
    assert bool(notes) == (not confirmed)


@pytest.mark.parametrize(("decoded", "passes"), [("old", 20), ("new", 21)])
def test_an_audited_clip_is_scored_again_only_if_it_decodes_otherwise(tmp_path, decoded, passes):
    scored = []

    def answer(request):
        text = "old" if request.text_to_confirm else decoded
        log_probs = None
        if request.text_to_score:
            scored.append(request.id)
            log_probs = {"old": (-1.0,), text: (-1.0,)}
        return Recognition(Transcript(text), Telemetry(confirmed=bool(request.text_to_confirm), log_probs=log_probs))

    jobs = [
        replace(job, text_to_score=job.text_to_confirm) for job in jobs_in(tmp_path, [0.01] * 20, Transcript("old"))
    ]
    transcriber = Transcriber(InProcess(Scripted(answer=answer, batch_size=8)), tmp_path, say=print)
    results = [result for batch in transcriber.transcribe(jobs, label="") for result in batch]
    assert len(results) == 20
    assert all(job.text_to_score and outcome.telemetry.log_probs.keys() == {"old", decoded} for job, outcome in results)
    assert len(scored) == passes
