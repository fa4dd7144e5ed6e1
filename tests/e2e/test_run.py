"""Runs that are stopped, overlap, or are spread over processes and a cluster."""

import os
import signal
import sys
import time

import psutil
import pytest

from projects import Project

TEXTS = [f"clip {letter}" for letter in "abcdefghijkl"]
posix_only = pytest.mark.skipif(os.name == "nt", reason="POSIX signals")


def texts(project):
    return [row.get("text") for row in project.record().values()]


def wait_until(happened):
    deadline = time.time() + 120
    while not happened():
        assert time.time() < deadline
        time.sleep(0.05)


def callers(log):
    """The id of the process that made each call."""
    return [int(line.split()[-1]) for line in log.read_text().splitlines()] if log.exists() else []


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def interruptible():
    """A shell's background job ignores SIGINT, and so would every program that it starts."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@posix_only
@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize(
    ("how", "status", "workers"), [("SIGINT", 130, 1), ("SIGKILL", -9, 1), ("SIGTERM", 143, 2), ("SIGKILL", -9, 2)]
)
def test_a_stopped_run_leaves_no_process_and_resumes(quick, how, status, workers):
    quick.listening(["one", "two", "!hang", "!hang"])
    running = quick.start(f"asrsnap run --workers {workers}")
    wait_until(lambda: len(callers(quick.root / "calls.log")) == 2 + workers)
    family = psutil.Process(running.pid).children(recursive=True)
    assert len(set(callers(quick.root / "calls.log"))) == workers
    running.send_signal(getattr(signal, how))
    assert running.wait() == status
    wait_until(lambda: all(map(has_ended, family)))
    quick.write("clips.csv", "id,audio\nc1,c1.wav\nc2,c2.wav\n")
    output = quick("asrsnap run")
    assert texts(quick) == ["one", "two"]
    assert ("from the cache" if how == "SIGKILL" else "2 from the cache") in output


def test_two_runs_at_once(quick):
    quick.listening(TEXTS)
    both = [quick.start("asrsnap run", PAUSE="0.05") for _ in range(2)]
    assert [running.wait() for running in both] == [0, 0]
    assert texts(quick) == TEXTS
    assert len(quick.calls()) == len(TEXTS)


KILLS_ITS_WORKER = """
import os, signal

def hear(samples, **_):
    if round(samples[0] * 32768) == 2:
        os.kill(os.getppid(), signal.SIGKILL)
    return "fine"
"""


@posix_only
def test_a_clip_that_kills_its_worker_twice_fails_alone(quick):
    quick.listening(["a", "b", "c"]).write("model.py", KILLS_ITS_WORKER)
    assert "c2: its worker process died twice (signal SIGKILL)" in quick("asrsnap run --workers 2", status=2)
    assert texts(quick) == ["fine", None, "fine"]


@posix_only
def test_a_cluster_that_loses_a_worker_gives_the_local_result(quick, tmp_path):
    import distributed

    quick.listening(TEXTS)
    log, local = tmp_path / "calls.log", "127.0.0.1"
    with distributed.LocalCluster(
        n_workers=0, host=local, dashboard_address=None, scheduler_kwargs={"dashboard_address": f"{local}:0"}
    ) as cluster:
        words = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--host", local]
        words += ["--no-nanny", "--no-dashboard", "--dashboard-address", f"{local}:0"]
        workers = [Project(tmp_path).start(words, CALLS=str(log), PAUSE="0.3") for _ in range(2)]
        try:
            cluster.wait_for_workers(2, timeout=120)
            running = quick.start(["asrsnap", "run", "--scheduler", cluster.scheduler_address])
            wait_until(lambda: len(set(callers(log))) == 2)
            workers[0].kill()
            assert running.wait(120) == 0
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert texts(quick) == TEXTS
    assert len(set(callers(log))) == 2  # each loaded the model once
    assert "12 from the cache" in quick("asrsnap run")
