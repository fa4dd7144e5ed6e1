"""What kind of machine this is, for telling whose timings can be compared."""

import os
import platform
import re
from functools import cache

import cpuinfo
import psutil

from asrsnap.cores import usable_cores

_LONGEST_KIND = 150  # characters; it becomes part of a file's name


def hardware(gpu: str) -> dict[str, str]:
    """This machine as a baseline describes it. `gpu` is the one that the model used, if any."""
    described = {
        "system": f"{platform.system()} {platform.machine()}",
        "cpu": _processor(),
        "cores": str(usable_cores()),
        "memory": f"{psutil.virtual_memory().total / 2**30:.0f} GB",
        "python": platform.python_version(),
    }
    if gpu:
        described["gpu"] = gpu
    return described


def machine_kind(described: dict[str, str]) -> str:
    """A name that alike machines share. $ASRSNAP_MACHINE names a pool of runners whose parts differ in name only."""
    parts = f"{described['system']} {described['cpu']} {described['cores']} cores {described.get('gpu', '')}"
    name = os.environ.get("ASRSNAP_MACHINE") or parts
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:_LONGEST_KIND]


@cache
def _processor() -> str:
    return str(cpuinfo.get_cpu_info().get("brand_raw", "unknown"))
