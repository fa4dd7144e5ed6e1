"""Lhotse manifests: cuts, or supervisions with their recordings."""

import re
from pathlib import Path
from typing import Any

from asrsnap.corpus.jsonlines import parse_objects
from asrsnap.curation.layouts.found import Found, Listing, locate, read_maybe_gzipped
from asrsnap.errors import AsrsnapError


def lhotse_kind(path: Path) -> str | None:
    found = re.search(r"(cuts|supervisions|recordings).*\.jsonl?(\.gz)?$", path.name)
    return found[1] if found else None


def _objects(path: Path) -> list[dict[str, Any]]:
    return [entry for _, entry in parse_objects(read_maybe_gzipped(path), str(path))]


def read_lhotse(paths: list[Path]) -> Listing:
    folder = paths[0].parent
    items: dict[str, Found] = {}
    try:
        recordings = {
            r["id"]: r for path in sorted(folder.iterdir()) if lhotse_kind(path) == "recordings" for r in _objects(path)
        }
        for entry in (entry for path in paths for entry in _objects(path)):
            if "recording_id" in entry:
                found = [_segment(entry, recordings.get(entry["recording_id"]), 0, folder)]
            elif "sources" in entry:
                found = [_segment({"id": entry["id"], "start": 0, "duration": entry["duration"]}, entry, 0, folder)]
            elif "recording" in entry:
                whole = {"id": entry["id"], "start": 0, "duration": entry["duration"], "channel": entry.get("channel")}
                found = [
                    _segment(one, entry["recording"], entry["start"], folder)
                    for one in entry.get("supervisions") or [whole]
                ]
            else:
                found = [Found(str(entry["id"]), None, problem="the cut has no single recording; save its audio first")]
            items |= {one.id: one for one in found}
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise AsrsnapError(
            f"{folder}: an entry is not as Lhotse writes it ({type(error).__name__}: {error})."
        ) from None
    return Listing("Lhotse", list(items.values()))


def _segment(supervision: dict[str, Any], recording: dict[str, Any] | None, offset: float, folder: Path) -> Found:
    name = str(supervision["id"])
    cells = {key: str(supervision.get(key) or "") for key in ("text", "language", "speaker", "gender")}
    if not recording:
        return Found(name, None, cells, "no recordings manifest beside it has its recording")
    if recording.get("transforms"):
        return Found(name, None, cells, "its recording is transformed on the fly; save its audio first")
    start = offset + supervision["start"]
    end = start + supervision["duration"]
    if start > 0 or end < recording["duration"] - 0.01:
        cells |= {"start": f"{start:.4f}", "end": f"{end:.4f}"}
    wanted = supervision.get("channel")
    channels = wanted if isinstance(wanted, list) else [] if wanted is None else [wanted]
    source = next((one for one in recording["sources"] if set(channels) <= set(one["channels"])), None)
    if not source:
        return Found(name, None, cells, "its channels are in several files")
    if len(channels) == 1 < len(source["channels"]):
        cells["channel"] = str(source["channels"].index(channels[0]))
    return locate(name, source["source"] + ("|" if source["type"] == "command" else ""), folder, cells)
