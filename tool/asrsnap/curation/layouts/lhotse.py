"""Lhotse manifests: cuts, or supervisions beside their recordings."""

import math
import re
from pathlib import Path
from typing import Any

from asrsnap.corpus.jsonlines import parse_objects
from asrsnap.curation.layouts.found import Found, Listing, Source, locate, read_maybe_gzipped
from asrsnap.errors import AsrsnapError

_Entry = dict[str, Any]
_ROUNDING_SECONDS = 0.01


def read_lhotse(source: Source) -> Listing | None:
    manifests = [path for path in source.top_files if _is_lhotse(path)]
    if not manifests:
        return None
    folder = source.folder
    annotated = [path for path in manifests if _kind(path) != "recordings"]
    beside = [path for path in sorted(folder.iterdir()) if _kind(path) == "recordings"]
    try:
        recordings = {recording["id"]: recording for recording in _entries(beside)}
        found = [item for entry in _entries(annotated or manifests) for item in _clips_in(entry, recordings, folder)]
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        reason = f"{type(error).__name__}: {error}"
        raise AsrsnapError(f"{folder}: an entry is not as Lhotse writes it ({reason}).") from None
    # A supervision may be both in a cut and in a manifest of its own.
    return Listing("Lhotse", list({item.id: item for item in found}.values()))


def _kind(path: Path) -> str | None:
    found = re.search(r"(cuts|supervisions|recordings).*\.jsonl?(\.gz)?$", path.name)
    return found[1] if found else None


def _is_lhotse(path: Path) -> bool:
    """The name alone is not enough, since recordings.jsonl is a natural name for any manifest."""
    if not _kind(path):
        return False
    opening = read_maybe_gzipped(path)[:20_000]
    return any(f'"{key}"' in opening for key in ("recording_id", "sources", "supervisions", "tracks"))


def _entries(paths: list[Path]) -> list[_Entry]:
    return [entry for path in paths for _, entry in parse_objects(read_maybe_gzipped(path), str(path))]


def _clips_in(entry: _Entry, recordings: dict[str, _Entry], folder: Path) -> list[Found]:
    """The entry is a supervision, a recording or a cut."""
    if "recording_id" in entry:
        return [_clip(entry, recordings.get(entry["recording_id"]), folder)]
    if "sources" in entry:
        return [_clip(_whole(entry), entry, folder)]
    if "recording" not in entry:
        return [Found(str(entry["id"]), None, problem="the cut has no single recording; save its audio first")]
    supervisions = entry.get("supervisions") or [_whole(entry)]
    # Within a cut, times count from the cut's start.
    shifted = [supervision | {"start": entry["start"] + supervision["start"]} for supervision in supervisions]
    return [_clip(supervision, entry["recording"], folder) for supervision in shifted]


def _whole(entry: _Entry) -> _Entry:
    """A supervision with no text, for all of a recording or a cut."""
    return {"id": entry["id"], "start": 0, "duration": entry["duration"], "channel": entry.get("channel")}


def _clip(supervision: _Entry, recording: _Entry | None, folder: Path) -> Found:
    name = str(supervision["id"])
    cells = {key: str(supervision.get(key) or "") for key in ("text", "language", "speaker", "gender")}
    if not recording:
        return Found(name, None, cells, "no recordings manifest beside it has its recording")
    if recording.get("transforms"):
        return Found(name, None, cells, "its recording is transformed on the fly; save its audio first")
    start = supervision["start"]
    end = start + supervision["duration"]
    if not math.isfinite(end + recording["duration"]):
        return Found(name, None, cells, "its start or duration is not a number")
    if start > 0 or end < recording["duration"] - _ROUNDING_SECONDS:
        cells |= {"start": f"{start:.4f}", "end": f"{end:.4f}"}
    channels = _channels(supervision)
    file = next((file for file in recording["sources"] if set(channels) <= set(file["channels"])), None)
    if not file:
        return Found(name, None, cells, "its channels are in several files")
    if len(channels) == 1 and len(file["channels"]) > 1:
        cells["channel"] = str(file["channels"].index(channels[0]))
    written = f"{file['source']} |" if file["type"] == "command" else file["source"]
    return locate(name, written, near=folder, cells=cells)


def _channels(supervision: _Entry) -> list[int]:
    written = supervision.get("channel")
    if written is None:
        return []
    return written if isinstance(written, list) else [written]
