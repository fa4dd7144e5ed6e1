"""The cores and GPUs that there are to use, and sharing out work in pure Python among the cores."""

import ctypes
import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from functools import cache
from typing import TypeVar

import psutil

from asrsnap.errors import AsrsnapError
from asrsnap.signals import uninterrupted

_MOST_PROCESSES = 8  # beyond this, reading the input takes longer than the work that is shared

Part = TypeVar("Part")
Result = TypeVar("Result")


def usable_cores() -> int:
    """A container or a cluster's job may be held to a few of the machine's cores. macOS has no such limit."""
    process = psutil.Process()
    if hasattr(process, "cpu_affinity"):
        return len(process.cpu_affinity() or ())
    return os.cpu_count() or 1


@cache
def visible_gpus() -> list[str]:
    """The GPUs that a model may use, each as CUDA_VISIBLE_DEVICES names it. The driver tells, with no torch."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return []
    count = ctypes.c_int()
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)):
        return []
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES")
    if chosen:
        return chosen.split(",")[: count.value]
    return [str(number) for number in range(count.value)]


def map_on_cores(work: Callable[[Part], Result], parts: Sequence[Part], *, most_cores: int) -> list[Result]:
    """The result for each part, in order. No process is started unless two cores or more can be used."""
    processes = min(most_cores, usable_cores(), _MOST_PROCESSES)
    if processes < 2:
        return [work(part) for part in parts]
    spawning = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(processes, spawning, initializer=_start, initargs=(gc.get_threshold(),))
    try:
        return list(pool.map(work, parts))
    except BrokenProcessPool:
        raise AsrsnapError("a worker process died. Is memory short?") from None
    finally:
        with uninterrupted():  # a second Ctrl-C in here would leave Python waiting for the processes for ever
            pool.shutdown(cancel_futures=True)


def _start(collector_thresholds: tuple[int, int, int]) -> None:
    """Make a new process collect garbage as seldom as its parent does, and leave Ctrl-C to the parent."""
    gc.set_threshold(*collector_thresholds)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """If its parent is killed, a pool's process would wait for more work for ever."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
