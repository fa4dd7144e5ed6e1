"""What kind of machine this is, for telling whose timings can be compared."""

import os
import platform
import re

import cpuinfo
import psutil


def hardware(gpu: str) -> dict[str, str]:
    process = psutil.Process()
    cores = len(process.cpu_affinity() or ()) if hasattr(process, "cpu_affinity") else os.cpu_count()
    described = {
        "system": f"{platform.system()} {platform.machine()}",
        "cpu": cpuinfo.get_cpu_info().get("brand_raw", "unknown"),
        "cores": str(cores),
        "memory": f"{psutil.virtual_memory().total / 2**30:.0f} GB",
        "python": platform.python_version(),
    }
    return described | {"gpu": gpu} if gpu else described


def machine_kind(described: dict[str, str]) -> str:
    """$ASRSNAP_MACHINE names a pool of runners whose parts differ in name only."""
    words = f"{described['system']} {described['cpu']} {described['cores']} cores {described.get('gpu', '')}"
    return re.sub(r"[^a-z0-9]+", "-", (os.environ.get("ASRSNAP_MACHINE") or words).lower()).strip("-")[:150]
