"""Recognizing how a corpus is laid out, and the layouts of Kaldi and Lhotse."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from asrsnap.commands.add.audio_files import read_audio_files
from asrsnap.commands.add.listing import FoundClip, ImportSource, Listing, locate, read_maybe_gzipped
from asrsnap.commands.add.parquet import read_packed
from asrsnap.commands.add.tables import read_spontaneous, read_tables
from asrsnap.corpus.jsonlines import parse_objects
from asrsnap.corpus.text_lists import parse_keyed
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text

_Entry = dict[str, Any]
_ROUNDING_SECONDS = 0.01


def read_kaldi(source: ImportSource) -> Listing | None:
    """A Kaldi data directory. Naming one of its main files means the whole of it."""
    folder = source.folder
    names_a_part = not source.is_folder and source.path.name in ("wav.scp", "segments", "text")
    if not names_a_part and not (source.is_folder and (folder / "wav.scp").is_file()):
        return None
    names = ("wav.scp", "segments", "text", "utt2spk", "utt2lang", "spk2gender")
    recordings, segments, texts, speakers, languages, genders = (_values_in(folder / name) for name in names)
    items = []
    for name in dict.fromkeys([*(segments or recordings), *texts]):
        recording, *part = (segments.get(name) or name).split()
        speaker = speakers.get(name, "")
        cells = {"text": texts.get(name, ""), "language": languages.get(name, "")}
        cells |= dict(zip(("start", "end", "channel"), part, strict=False))
        cells |= {"speaker": speaker, "gender": genders.get(speaker, "")}
        if cells.get("end", "").startswith("-1"):  # the end of the file
            del cells["end"]
        if recording in recordings:
            items.append(locate(name, recordings[recording], near=folder, cells=cells))
        else:
            items.append(FoundClip(name, None, cells, "wav.scp lacks its recording"))
    return Listing("Kaldi", items)


def read_librispeech(source: ImportSource) -> Listing | None:
    """A folder for each chapter, with its FLAC files and one file of their references."""
    items = []
    for chapter in (path for path in source.files if path.name.endswith(".trans.txt")):
        for name, text in _values_in(chapter).items():
            cells = {"text": text, "language": "en", "speaker": name.partition("-")[0]}
            items.append(locate(name, f"{name}.flac", near=chapter.parent, cells=cells))
    return Listing("LibriSpeech", items) if items else None


def _values_in(path: Path) -> dict[str, str]:
    """By key. Most of Kaldi's files are optional, so one that is not there has none."""
    return {entry.id: entry.text for entry in parse_keyed(read_text(path))} if path.is_file() else {}


def read_lhotse(source: ImportSource) -> Listing | None:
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


def _clips_in(entry: _Entry, recordings: dict[str, _Entry], folder: Path) -> list[FoundClip]:
    """The entry is a supervision, a recording or a cut."""
    if "recording_id" in entry:
        return [_clip(entry, recordings.get(entry["recording_id"]), folder)]
    if "sources" in entry:
        return [_clip(_whole(entry), entry, folder)]
    if "recording" not in entry:
        return [FoundClip(str(entry["id"]), None, problem="the cut has no single recording; save its audio first")]
    supervisions = entry.get("supervisions") or [_whole(entry)]
    # Within a cut, times count from the cut's start.
    shifted = [supervision | {"start": entry["start"] + supervision["start"]} for supervision in supervisions]
    return [_clip(supervision, entry["recording"], folder) for supervision in shifted]


def _whole(entry: _Entry) -> _Entry:
    """A supervision with no text, for all of a recording or a cut."""
    return {"id": entry["id"], "start": 0, "duration": entry["duration"], "channel": entry.get("channel")}


def _clip(supervision: _Entry, recording: _Entry | None, folder: Path) -> FoundClip:
    name = str(supervision["id"])
    cells = {key: str(supervision.get(key) or "") for key in ("text", "language", "speaker", "gender")}
    if not recording:
        return FoundClip(name, None, cells, "no recordings manifest beside it has its recording")
    if recording.get("transforms"):
        return FoundClip(name, None, cells, "its recording is transformed on the fly; save its audio first")
    start = supervision["start"]
    end = start + supervision["duration"]
    if not math.isfinite(end + recording["duration"]):
        return FoundClip(name, None, cells, "its start or duration is not a number")
    if start > 0 or end < recording["duration"] - _ROUNDING_SECONDS:
        cells |= {"start": f"{start:.4f}", "end": f"{end:.4f}"}
    channel = supervision.get("channel")
    channels = [channel] if isinstance(channel, int) else channel or []
    file = next((file for file in recording["sources"] if set(channels) <= set(file["channels"])), None)
    if not file:
        return FoundClip(name, None, cells, "its channels are in several files")
    if len(channels) == 1 and len(file["channels"]) > 1:
        cells["channel"] = str(file["channels"].index(channels[0]))
    written = f"{file['source']} |" if file["type"] == "command" else file["source"]
    return locate(name, written, near=folder, cells=cells)


# Each returns None for a source that is not its own. The first to answer wins, so the most particular come first.
LAYOUTS: tuple[Callable[[ImportSource], Listing | None], ...] = (
    read_kaldi,
    read_lhotse,
    read_librispeech,
    read_spontaneous,
    read_tables,
    read_packed,
)


def read_layout(source: ImportSource) -> Listing:
    """Whatever has none of the layouts is taken for plain audio files."""
    return next(filter(None, (read(source) for read in LAYOUTS)), None) or read_audio_files(source)
