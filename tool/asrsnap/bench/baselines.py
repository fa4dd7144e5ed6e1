"""Speed baselines: snapshots/<model>/bench.<kind of machine>.json, format 1."""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import TypeAdapter

from asrsnap.errors import AsrsnapError
from asrsnap.records.provenance import Provenance
from asrsnap.revisions import list_blobs, read_blobs

FORMAT = 1
_PATH = re.compile(r"snapshots/([^/]+)/bench\.([^/]+)\.json")


@dataclass(frozen=True)
class Baseline:
    machine: str  # the kind, as in the file's name
    hardware: dict[str, str]
    provenance: Provenance
    workload: dict[str, str]  # the clips that were timed, with their audio's digests
    figures: dict[str, list[float]]  # every repeat
    errors: dict[str, int]


class DamagedBaseline(AsrsnapError):
    """Which an update may replace."""


def baseline_path(snapshots: Path, model: str, machine: str) -> Path:
    return snapshots / model / f"bench.{machine}.json"


def render_baseline(baseline: Baseline) -> str:
    text = json.dumps({"format": FORMAT, **asdict(baseline)}, indent=2, ensure_ascii=False)
    return re.sub(r"\[\n[\d\s.,e+-]+\]", lambda numbers: json.dumps(json.loads(numbers[0])), text) + "\n"


def parse_baseline(data: bytes, place: str) -> Baseline:
    try:
        document = json.loads(data)
        if document["format"] != FORMAT:
            raise AsrsnapError(
                f"{place} is of format {document['format']}; this asrsnap reads {FORMAT}. Upgrade asrsnap."
            )
        return TypeAdapter(Baseline).validate_python(document)
    except (ValueError, TypeError, KeyError, RecursionError):
        raise DamagedBaseline(
            f"{place} is conflicted or damaged. Restore it, or run `asrsnap bench --update`."
        ) from None


def baselines_in(snapshots: Path) -> dict[tuple[str, str], Baseline]:
    """By model and machine."""
    return _parse_all(
        {path.relative_to(snapshots.parent).as_posix(): path.read_bytes() for path in snapshots.glob("*/bench.*.json")}
    )


def baselines_at(root: Path, commit: str) -> dict[tuple[str, str], Baseline]:
    blobs = {path: blob for path, blob in list_blobs(root, commit, "snapshots").items() if _PATH.fullmatch(path)}
    return _parse_all(dict(zip(blobs, read_blobs(root, list(blobs.values())), strict=True)))


def _parse_all(files: dict[str, bytes]) -> dict[tuple[str, str], Baseline]:
    return {
        (at[1], at[2]): parse_baseline(files[path], path) for path in sorted(files) if (at := _PATH.fullmatch(path))
    }
