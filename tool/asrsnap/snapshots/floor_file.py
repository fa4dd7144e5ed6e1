"""noise-floor.jsonl: a header that names the model measured, then a line for each clip of the sample."""

import json
from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter

from asrsnap.errors import AsrsnapError
from asrsnap.files import parse_stored_json
from asrsnap.records.noise_floor import ClipNoise, NoiseFloor
from asrsnap.records.provenance import Provenance
from asrsnap.snapshots.format import Unreadable
from asrsnap.snapshots.model_record import UPGRADE

FORMAT = 1


def render_floor(floor: NoiseFloor) -> str:
    rows: list[dict[str, Any]] = [{"format": FORMAT, "measured": asdict(floor.provenance)}]
    lines = TypeAdapter(ClipNoise)
    for clip, noise in sorted(floor.clips.items()):
        rows.append({"id": clip, **lines.dump_python(noise, exclude_defaults=True)})
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def parse_floor(data: bytes, place: str) -> NoiseFloor:
    """Raises Unreadable if the file is damaged. One of another format is an error."""
    if b"\n=======" in data:
        raise Unreadable("a merge conflict is unresolved")
    try:
        header, *rows = [parse_stored_json(line) for line in data.splitlines() if line.strip()]
        if header["format"] != FORMAT:
            raise AsrsnapError(f"{place} is of format {header['format']}; this asrsnap reads {FORMAT}. {UPGRADE}")
        lines = TypeAdapter(ClipNoise)
        return NoiseFloor(
            provenance=TypeAdapter(Provenance).validate_python(header["measured"]),
            clips={row["id"]: lines.validate_python(row) for row in rows},
        )
    except (ValueError, TypeError, KeyError, RecursionError):
        raise Unreadable("one of its lines is damaged") from None
