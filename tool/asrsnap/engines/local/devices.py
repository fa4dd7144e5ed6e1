"""Which device torch would use, found without importing it: that takes seconds, and a cached run has no need."""

import platform
import runpy
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from asrsnap.engines.gpus import visible_gpus


def choose_device(wanted: str) -> str:
    """The device that the user named, or for `auto` the best one here."""
    if wanted != "auto":
        return wanted
    if _torch_has_cuda() and visible_gpus():
        return "cuda"
    if sys.platform == "darwin" and platform.machine() == "arm64":
        return "mps"
    return "cpu"


@cache
def _torch_has_cuda() -> bool:
    """Whether the installed torch was built for NVIDIA GPUs, as its version.py says."""
    torch = find_spec("torch")
    if not torch or not torch.origin:
        return False
    build = runpy.run_path(str(Path(torch.origin).with_name("version.py")))
    return bool(build.get("cuda"))
