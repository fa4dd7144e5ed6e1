"""This machine's NVIDIA GPUs, found through the driver and with no model library."""

import ctypes
import os
import sys
from functools import cache


@cache
def visible_gpus() -> list[str]:
    """The GPUs that a model may use, each as CUDA_VISIBLE_DEVICES names it."""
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
