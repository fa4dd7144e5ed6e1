"""Timing, and reporting a ratio against its target."""

import json
import os
import statistics
import subprocess
import sysconfig
import time

from asrsnap.engines.registry import make_engine
from asrsnap.project import Project
from asrsnap.run.runner import run_model
from asrsnap.run.task import Method, Task

PATH = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
ENV = os.environ | {"PATH": PATH, "DVC_NO_ANALYTICS": "1"}
ENV.pop("PYTHONDONTWRITEBYTECODE", None)  # installed packages have their bytecode


def timed(function, *arguments):
    started = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - started, result


def command(folder, *words, expect=0):
    """Seconds, and peak memory in MB."""
    started = time.perf_counter()
    process = subprocess.Popen(words, cwd=folder, env=ENV, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    errors = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == expect, (words, errors.decode()[-2000:])
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def best_in_turns(repeats, *commands):
    """The fastest time of each (folder, word, ...), taking turns so that a busy spell hits all alike."""
    rounds = [[command(*one)[0] for one in commands] for _ in range(repeats)]
    return map(min, zip(*rounds, strict=True))


def medians_in_turns(repeats, *commands, warm_up=True):
    """The median time of each (folder, word, ...), taking turns. A first round, not counted, fills the caches."""
    for one in commands if warm_up else ():
        command(*one)
    rounds = [[command(*one)[0] for one in commands] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def report(what, ratio, detail, *, least=None, most=None):
    target = f"target {least or most}{' or more' if least else ' or less'}" if least or most else "no target"
    met = "" if not (least or most) else ": met" if (least or 0) <= ratio <= (most or ratio) else ": MISSED"
    print(f"{what}: {ratio:.2f} ({target}{met}); {detail}", flush=True)


class LoadedModel:
    """A project's one model, loaded ahead so that runs time everything but the loading."""

    def __init__(self, root, entry):
        (root / "params.yaml").write_text(json.dumps({"models": {"main": entry}}))
        self.project = Project(root)
        self.engine = make_engine("main", self.project.settings.models["main"], root)
        self.engine.load()
        self.engine.load = self.engine.close = lambda: None

    def run(self, expected=None, clips=None):
        """With a cold cache. Gives the transcripts by id."""
        task = Task(self.project.clips[:clips], expected=lambda _: expected or {})
        run = run_model(self.project, self.engine, task, Method(cached=False))
        assert not run.failures, run.failures
        return {clip: entry.recognitions[0] for clip, entry in run.entries.items()}


def against_peers(name, model, peer, sizes, targets):
    """`peer(batch size, clips)` gives texts by id. `targets` are against batch size 1 and against the best."""
    peer(2, 2), model.run(clips=2)
    peers = {size: timed(peer, size, None) for size in sizes}
    plain_seconds, plain = timed(model.run)
    seconds, again = timed(model.run, {clip: one.transcript for clip, one in plain.items()})
    best = min(peers, key=lambda size: peers[size][0])
    same = sum(plain[clip].transcript.text == text for clip, text in peers[best][1].items())
    confirmed = sum(one.telemetry.confirmed for one in again.values())
    unchanged = sum(again[clip].transcript.text == one.transcript.text for clip, one in plain.items())
    times = ", ".join(f"batch {size} {result[0]:.2f} s" for size, result in peers.items())
    print(f"{name}, {len(plain)} clips: the peer took {times}; {same} texts equal its best's")
    detail = (
        f"{seconds:.2f} s; {confirmed} confirmed, the rest audited or decoded; {unchanged} texts equal plain decoding's"
    )
    report(f"{name}, confirming against one by one", peers[1][0] / seconds, detail, least=targets[0])
    report(f"{name}, confirming against the best batch", peers[best][0] / seconds, f"batch {best}", least=targets[1])
    report(f"{name}, no snapshot against the best batch", peers[best][0] / plain_seconds, f"{plain_seconds:.2f} s")
