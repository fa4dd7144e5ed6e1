"""Timing, and reporting a ratio against its target."""

import os
import statistics
import subprocess
import sysconfig
import time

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
