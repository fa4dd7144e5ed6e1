import json
import os
import shutil
import signal
import sys
import time
from pathlib import Path

import distributed
import numpy as np
import pytest

from asrsnap.engines.protocol import Engine, Failure, Request
from asrsnap.records.clip import Clip
from asrsnap.records.transcript import Recognition, Telemetry, Transcript
from asrsnap.run.batches import group
from asrsnap.run.jobs import Job
from asrsnap.run.pools import InProcess
from asrsnap.run.transcribing import Transcriber
from asrsnap.run.worker import Worker
from asrsnap.settings.params import Model
from projects import write_tone

TEXTS = [f"clip {letter}" for letter in "abcdefghijkl"]


def texts(project):
    return [row.get("text") for row in project.record().values()]


def wait_for_calls(log, count):
    deadline = time.time() + 120
    while not log.exists() or len(log.read_text().splitlines()) < count:
        assert time.time() < deadline
        time.sleep(0.02)


def test_only_what_changed_is_transcribed(project):
    project.listening(TEXTS[:3])("asrsnap run")
    assert len(project.calls()) == 3
    assert {"text", "language", "tokens", "seconds", "flags"} <= project.record()["c1"].keys()
    project.write("clips.csv", project.read("clips.csv").replace("clip a", "clip z"))
    assert "3 from the cache" in project("asrsnap run")
    write_tone(project.root / "corpus/c2.wav", 2, seconds=0.4)
    project("asrsnap run")
    assert project.calls() == ["2 None ''"]
    assert "Dropped 0" in project("asrsnap prune")
    project("asrsnap prune --days 0")
    assert "3 transcribed" in project("asrsnap run")


def test_a_module_that_the_function_imports_is_in_the_fingerprint(project):
    project.listening(["a"]).write(
        "model.py",
        "import sys\nsys.path.append('src')\nfrom parts import word\n"
        "def hear(samples, **_):\n    print('noise')\n    return word.IT",
    )
    project.write("src/parts/__init__.py", "")
    for word in ("one", "two"):
        project.write("src/parts/word.py", f"IT = {word!r}")
        project("asrsnap run")
        assert texts(project) == [word]


def test_language_and_a_context_template_are_sent(project):
    project.listening(["a"], language="clip", context="{{Names}}: {keywords} for {Team}")
    project.clips([{"id": "c1", "audio": "c1.wav", "language": "French", "keywords": "Zoé;Loïc", "team": "{x}"}])
    project("asrsnap run")
    assert project.calls() == ["1 fr '{Names}: Zoé, Loïc for {x}'"]


def test_a_failing_clip_stops_no_other_and_is_never_cached(project):
    project.listening(["fine", "!raise", "!hang", "!die", None, "x", "x", "fine too"], timeout=2)
    (project.root / "corpus/c6.wav").write_text("not a sound")
    (project.root / "corpus/c7.wav").unlink()
    output = project("asrsnap run", 2)
    for message in ("6 clips failed", "ValueError: no luck (model.py, line", "no answer in 2 s", "died (exit status 3)",
                    "should be a string", 'line 7: audio "c6.wav" is damaged', "Run `dvc pull`"):  # fmt: skip
        assert message in output
    assert texts(project) == ["fine", *[None] * 6, "fine too"]
    assert "2 from the cache, 6 failed" in project("asrsnap run", 2)
    assert not (project.root / "metrics").exists()


@pytest.mark.skipif(os.name == "nt", reason="POSIX signals")
@pytest.mark.parametrize(("how", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_killed_run_resumes(project, how, status):
    running = project.listening(TEXTS).start("asrsnap run", PAUSE="0.2")
    wait_for_calls(project.root / "calls.log", 4)
    running.send_signal(getattr(signal, how))
    assert running.wait() == status
    project.calls()
    project("asrsnap run")
    assert texts(project) == TEXTS
    assert len(project.calls()) <= len(TEXTS) - 3


def test_two_runs_at_once(project):
    both = [project.listening(TEXTS).start("asrsnap run", PAUSE="0.05"), project.start("asrsnap run", PAUSE="0.05")]
    assert [running.wait() for running in both] == [0, 0]
    assert (texts(project), len(project.calls())) == (TEXTS, len(TEXTS))


def test_local_workers(project):
    project.listening(TEXTS)("asrsnap run --workers 2", PAUSE="0.05")
    assert len({line.split()[-1] for line in project.read("calls.log").splitlines()}) == 2
    assert texts(project) == TEXTS


def test_shards_merge_and_a_gap_is_refused(project):
    project.listening(TEXTS)
    for index in (1, 2):
        project(f"asrsnap run --shard {index}/2")
        shutil.copytree(project.root / ".asrsnap/runs", project.root / f"shards/{index}")
    assert "shard 2/2 only" in project("pytest", 1)
    assert "shard 1 of 2 is missing" in project("asrsnap merge shards/2", 2)
    project("asrsnap merge shards")
    assert sorted(texts(project)) == TEXTS
    project("pytest --snapshot-update")


@pytest.mark.skipif(os.name == "nt", reason="POSIX signals")
def test_a_cluster_that_loses_a_worker_gives_the_local_result(project, tmp_path):
    project.listening(TEXTS)
    log, elsewhere = tmp_path / "calls.log", type(project)(tmp_path)
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}
    ) as cluster:
        words = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            cluster.scheduler_address,
            "--host",
            "127.0.0.1",
            "--no-nanny",
            "--no-dashboard",
        ]
        workers = [
            elsewhere.start([*words, "--dashboard-address", "127.0.0.1:0"], CALLS=str(log), PAUSE="0.3")
            for _ in range(2)
        ]
        try:
            cluster.wait_for_workers(2, timeout=90)
            running = project.start(["asrsnap", "run", "--scheduler", cluster.scheduler_address])
            wait_for_calls(log, 4)
            workers[0].kill()
            assert running.wait(120) == 0
        finally:
            for worker in workers:
                worker.kill()
    assert texts(project) == TEXTS
    assert len({line.split()[-1] for line in log.read_text().splitlines()}) == 2  # each loaded the model once
    assert "12 from the cache" in project("asrsnap run")


def test_a_listed_variable_is_part_of_the_fingerprint(project):
    project.listening(["yes"], variables=["CHECKPOINT"])("asrsnap run", CHECKPOINT="a")
    assert "1 from the cache" in project("asrsnap run", CHECKPOINT="a")
    assert "stale" in project("asrsnap accept", 2, CHECKPOINT="b")
    assert "1 transcribed" in project("asrsnap run", CHECKPOINT="b")


def test_an_engine_from_another_package(project, tmp_path):
    site = type(project)(tmp_path / "site")
    site.write("parrot.py", "def make(source, times, **_):\n    return lambda samples, **_: ' '.join([source] * times)")
    site.write("parrot-1.0.dist-info/METADATA", "Name: parrot\nVersion: 1.0\n")
    site.write("parrot-1.0.dist-info/entry_points.txt", "[asrsnap.engines]\nparrot = parrot:make\n")
    project.listening(["a"]).params({"main": {"engine": "parrot", "source": "hello", "options": {"times": 2}}})
    assert "Not cached" in project("asrsnap run", PYTHONPATH=str(site.root))
    assert texts(project) == ["hello hello"]
    assert (
        json.loads(project.read(".asrsnap/runs/main.jsonl").splitlines()[0])["provenance"]["libraries"]["parrot"]
        == "1.0"
    )
    for revision in ("v1", "v2"):
        project.params({"main": project.models["main"] | {"revision": revision}})
        assert "1 transcribed.\n" in project("asrsnap run", PYTHONPATH=str(site.root))


class Scripted(Engine):
    """For faults that a real model cannot be made to show on demand."""

    batch_size = 8

    def __init__(self, answer):
        super().__init__("main", Model(engine="scripted", source="-"), Path())
        self.answer, self.sizes = answer, []

    identify = load = lambda *_: None

    def transcribe(self, requests):
        self.sizes.append(len(requests))
        return self.answer(requests)


def requests(count):
    return [Request(str(n), np.zeros(16, np.float32)) for n in range(count)]


def test_a_batch_that_runs_out_of_memory_is_halved_for_good():
    def answer(batch):
        if len(batch) > 2:
            raise RuntimeError("CUDA out of memory")
        return [Recognition(Transcript(request.id)) for request in batch]

    engine = Scripted(answer)
    assert [one.transcript.text for one in Worker(engine)(requests(16))] == list(map(str, range(16)))
    assert engine.sizes == [8, 4, *[2] * 8]


def test_one_bad_clip_does_not_fail_its_batch():
    outcomes = Worker(
        Scripted(lambda batch: [Recognition(Transcript(str(1 / (int(request.id) - 5)))) for request in batch])
    )(requests(8))
    assert [at for at, outcome in enumerate(outcomes) if isinstance(outcome, Failure)] == [5]


def jobs_in(folder, lengths, expected=None):
    paths = [write_tone(folder / f"{n}.wav", seconds=seconds) for n, seconds in enumerate(lengths)]
    return [Job(path.stem, Clip(path.stem, path.name), {}, 0, expected) for path in paths]


def test_batches_are_by_length(tmp_path):
    assert [[job.key for job in batch] for batch in group(jobs_in(tmp_path, [1, 4, 2, 3]), tmp_path, 2)] == [
        ["1", "3"],
        ["2", "0"],
    ]


@pytest.mark.parametrize(("decoded", "confirmed"), [("old", 38), ("new", 0)])
def test_the_audit_drops_a_short_cut_that_lies(tmp_path, decoded, confirmed):
    engine = Scripted(
        lambda batch: [
            Recognition(Transcript("old"), Telemetry(confirmed=True))
            if one.expected
            else Recognition(Transcript(decoded))
            for one in batch
        ]
    )
    notes, jobs = [], jobs_in(tmp_path, [0.1] * 40, Transcript("old"))
    done = [
        outcome
        for some in Transcriber(InProcess(engine), tmp_path, 8, notes.append).transcribe(jobs, "")
        for _, outcome in some
    ]
    assert [one.transcript.text for one in done] == [decoded] * 40
    assert (sum(one.telemetry.confirmed for one in done), bool(notes)) == (confirmed, not confirmed)
