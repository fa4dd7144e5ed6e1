"""Speed baselines: snapshots/<model>/bench.<kind of machine>.json, format 1."""

import json
import os
import platform
import re
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

import cpuinfo
import psutil
from pydantic import TypeAdapter

from asrsnap.cores import usable_cores
from asrsnap.errors import AsrsnapError
from asrsnap.files import parse_stored_json
from asrsnap.records.provenance import Provenance
from asrsnap.revisions import list_blobs, read_blobs

FORMAT = 1
_PATH = re.compile(r"snapshots/(?P<model>[^/]+)/bench\.(?P<machine>[^/]+)\.json")
_LIST_OF_NUMBERS = re.compile(r"\[\n[\d\s.,e+-]+\]")
_LONGEST_KIND = 150  # characters; it becomes part of a file's name


@dataclass(frozen=True)
class Baseline:
    """A model's accepted timings on one kind of machine."""

    machine: str  # the kind, as in the file's name
    hardware: dict[str, str]
    provenance: Provenance
    workload: dict[str, str]  # the digest of each timed clip's audio, by id
    figures: dict[str, list[float]]  # every repeat of each figure
    errors: dict[str, int]  # failed requests, by kind
    yardstick: list[float] = field(default_factory=list)  # seconds for a fixed task, after each repeat


Baselines = dict[tuple[str, str], Baseline]  # by model and kind of machine


class DamagedBaseline(AsrsnapError):
    """A baseline that cannot be read. Unlike one of a newer format, an update may replace it."""


def render_baseline(baseline: Baseline) -> str:
    """The file's text, with each figure's repeats on one line."""
    text = json.dumps({"format": FORMAT, **asdict(baseline)}, indent=2, ensure_ascii=False)
    return _LIST_OF_NUMBERS.sub(lambda numbers: json.dumps(json.loads(numbers[0])), text) + "\n"


def parse_baseline(data: bytes, place: str) -> Baseline:
    try:
        document = parse_stored_json(data)
        if document["format"] != FORMAT:
            raise AsrsnapError(
                f"{place} is of format {document['format']}; this asrsnap reads {FORMAT}. Upgrade asrsnap."
            )
        return TypeAdapter(Baseline).validate_python(document)
    except (ValueError, TypeError, KeyError, RecursionError):
        raise DamagedBaseline(
            f"{place} is conflicted or damaged. Restore it, or run `asrsnap bench --update`."
        ) from None


def baselines_in(snapshots: Path) -> Baselines:
    """Those in the working tree."""
    paths = snapshots.glob("*/bench.*.json")
    return _parse_all({path.relative_to(snapshots.parent).as_posix(): path.read_bytes() for path in paths})


def baselines_at(root: Path, commit: str) -> Baselines:
    """Those in a commit."""
    blobs = {path: blob for path, blob in list_blobs(root, commit, "snapshots").items() if _PATH.fullmatch(path)}
    contents = read_blobs(root, list(blobs.values()))
    return _parse_all(dict(zip(blobs, contents, strict=True)))


def _parse_all(files: dict[str, bytes]) -> Baselines:
    names = filter(None, map(_PATH.fullmatch, sorted(files)))
    return {(name["model"], name["machine"]): parse_baseline(files[name[0]], name[0]) for name in names}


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
