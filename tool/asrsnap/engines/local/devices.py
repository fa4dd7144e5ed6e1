"""Which device torch would use, found without importing it: that takes seconds, and a cached run has no need."""

import ctypes
import platform
import runpy
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path


def choose_device(wanted: str) -> str:
    if wanted != "auto":
        return wanted
    if gpu_count():
        return "cuda"
    return "mps" if sys.platform == "darwin" and platform.machine() == "arm64" else "cpu"


@cache
def gpu_count() -> int:
    """NVIDIA GPUs that this build of torch can use. The driver honours CUDA_VISIBLE_DEVICES."""
    torch = find_spec("torch")
    if not torch or not torch.origin or not runpy.run_path(str(Path(torch.origin).with_name("version.py"))).get("cuda"):
        return 0
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    return 0 if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) else count.value
