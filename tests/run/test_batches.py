"""Batches, what a worker does when one fails, and the audit of confirming."""

from dataclasses import replace

import numpy as np
import pytest

from asrsnap.engines.base import Failure, Request
from asrsnap.judge.sides import take_snapshot
from asrsnap.records.clip import Clip
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.provenance import Provenance
from asrsnap.records.snapshot import SnapshotSet
from asrsnap.records.transcript import Recognition, Telemetry, Transcript
from asrsnap.run.audit import audit_size, with_confirming
from asrsnap.run.batches import Job, group, group_in_order
from asrsnap.run.workers import Worker
from projects import write_tone
from scripted import Scripted, by_id


def requests(count):
    return [Request(str(number), np.zeros(16, np.float32)) for number in range(count)]


def jobs_in(folder, lengths):
    paths = [write_tone(folder / f"{number}.wav", seconds=seconds) for number, seconds in enumerate(lengths)]
    return [Job(path.stem, Clip(path.stem, path.name), {}) for path in paths]


def keys(groups):
    return ["".join(job.key for job in jobs) for jobs in groups]


def test_batches_are_by_length(tmp_path):
    assert keys(group(jobs_in(tmp_path, [0.1, 0.4, 0.2, 0.3]), tmp_path, size=2)) == ["13", "20"]


def test_batches_in_order_are_by_length_within_growing_stretches(tmp_path):
    jobs = jobs_in(tmp_path, [0.1, 0.2, 0.3, 0.6, 0.4, 0.5, 0.7])
    assert keys(group_in_order(jobs, tmp_path, size=2)) == ["10", "35", "42", "6"]


def test_a_batch_that_runs_out_of_memory_is_halved_for_good():
    def answer(request):
        if len(engine.batches[-1]) > 2:
            raise RuntimeError("CUDA out of memory")
        return by_id(request)

    engine = Scripted(answer=answer, batch_size=8)
    assert [one.transcript.text for one in Worker(engine)(requests(count=16))] == [f"clip {n}" for n in range(16)]
    assert [len(batch) for batch in engine.batches] == [8, 4, *[2] * 8]


def test_one_bad_clip_does_not_fail_its_batch():
    engine = Scripted(answer=lambda request: Recognition(Transcript(str(1 / (int(request.id) - 5)))), batch_size=8)
    outcomes = Worker(engine)(requests(count=8))
    assert [at for at, outcome in enumerate(outcomes) if isinstance(outcome, Failure)] == [5]


ACCEPTED = Provenance("transformers", "model", "first")
RETRAINED = replace(ACCEPTED, weights="second")


class Confirming:
    """A model that confirms "old" for the clips in `confirms`, and decodes `decoded`. Its snapshots all say "old"."""

    def __init__(self, clips, *, decoded="old", confirms=None):
        self.jobs = [Job(str(n), Clip(str(n), ""), {}, text_to_score=Transcript("old")) for n in range(clips)]
        self.decoded, self.confirms = decoded, range(clips) if confirms is None else confirms
        self.sent, self.calls, self.notes = [], [], []

    def transcribe(self, jobs):
        self.sent += jobs
        self.calls.append([job.key for job in jobs])
        for job in jobs:
            confirmed = bool(job.text_to_confirm) and int(job.key) in self.confirms
            text = "old" if confirmed else self.decoded
            log_probs = {"old": (-1.0,), text: (-1.0,)} if job.text_to_score else None
            yield {job.key: Recognition(Transcript(text), Telemetry(confirmed=confirmed, log_probs=log_probs))}

    def run(self, now, *, in_order=True):
        snapshot = take_snapshot(self.jobs[0].clip, Transcript("old"), None, NormalizerOptions())
        accepted = SnapshotSet({job.clip.id: snapshot for job in self.jobs}, provenance=ACCEPTED)
        batches = with_confirming(
            self.transcribe, self.jobs, accepted, now, batch_size=8, in_order=in_order, say=self.notes.append
        )
        return [outcome for outcomes in batches for outcome in outcomes.values()]


@pytest.mark.parametrize("in_order", [False, True])
@pytest.mark.parametrize(("decoded", "confirmed"), [("old", 38), ("new", 0)])
def test_the_audit_drops_a_short_cut_that_lies(decoded, confirmed, in_order):
    model = Confirming(clips=40, decoded=decoded)
    outcomes = model.run(RETRAINED, in_order=in_order)
    assert [one.transcript.text for one in outcomes] == [decoded] * 40
    assert sum(one.telemetry.confirmed for one in outcomes) == confirmed
    assert bool(model.notes) == (not confirmed)


@pytest.mark.parametrize(("decoded", "passes"), [("old", 20), ("new", 35)])
def test_a_clip_is_scored_again_only_if_the_audit_fails(decoded, passes):
    model = Confirming(clips=20, decoded=decoded)
    outcomes = model.run(RETRAINED)
    assert [one.telemetry.log_probs.keys() for one in outcomes] == [{"old", decoded}] * 20
    assert sum(bool(job.text_to_score) for job in model.sent) == passes


@pytest.mark.parametrize("confirming", [1, 20])
def test_an_audited_clip_shares_its_batch_with_others(confirming):
    model = Confirming(clips=20, confirms=range(confirming))
    assert len(model.run(RETRAINED)) == 20
    _, audit, _ = model.calls
    assert audit == ["0", *map(str, range(8, 15))]


@pytest.mark.parametrize(("clips", "same", "other"), [(3, 0, 1), (99, 0, 4), (250, 2, 12), (9000, 50, 50)])
def test_the_accepted_model_is_audited_less_often_than_another(clips, same, other):
    assert audit_size(clips, same_model=True) == same
    assert audit_size(clips, same_model=False) == other


def test_a_small_run_of_the_accepted_model_decodes_nothing():
    assert all(one.telemetry.confirmed for one in Confirming(clips=20).run(ACCEPTED))


@pytest.mark.parametrize(("confirming", "offered"), [(3, 8), (4, 40)])
def test_confirming_goes_on_only_if_half_of_the_trial_confirms(confirming, offered):
    model = Confirming(clips=40, confirms=range(confirming))
    assert len(model.run(ACCEPTED)) == 40
    assert sum(bool(job.text_to_confirm) for job in model.sent) == offered


def test_a_new_way_of_decoding_is_never_confirmed():
    outcomes = Confirming(clips=20).run(replace(ACCEPTED, options={"dtype": "bfloat16"}))
    assert not any(one.telemetry.confirmed for one in outcomes)
