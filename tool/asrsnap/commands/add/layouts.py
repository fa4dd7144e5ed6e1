"""Recognizing how a corpus is laid out, and the layouts of Kaldi and Lhotse."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from asrsnap.commands.add.audio_files import read_audio_files
from asrsnap.commands.add.listing import Found, Listing, Source, locate, read_maybe_gzipped
from asrsnap.commands.add.tables import read_packed, read_spontaneous, read_tables
from asrsnap.corpus.jsonlines import parse_objects
from asrsnap.corpus.text_lists import parse_keyed
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text

_Entry = dict[str, Any]
_ROUNDING_SECONDS = 0.01


class _Segment(NamedTuple):
    recording: str
    start: str = ""
    end: str = ""
    channel: str = ""


def read_kaldi(source: Source) -> Listing | None:
    """A Kaldi data directory. Naming one of its main files means the whole of it."""
    folder = source.folder
    names_a_part = not source.is_folder and source.path.name in ("wav.scp", "segments", "text")
    if not names_a_part and not (source.is_folder and (folder / "wav.scp").is_file()):
        return None
    recordings = _values_in(folder / "wav.scp")
    segments = _values_in(folder / "segments")
    texts = _values_in(folder / "text")
    speakers = _values_in(folder / "utt2spk")
    languages = _values_in(folder / "utt2lang")
    genders = _values_in(folder / "spk2gender")
    items = []
    for name in dict.fromkeys([*(segments or recordings), *texts]):
        segment = _Segment(*(segments.get(name) or name).split()[:4])
        speaker = speakers.get(name, "")
        cells = {
            "text": texts.get(name, ""),
            "language": languages.get(name, ""),
            "start": segment.start,
            "end": "" if segment.end.startswith("-1") else segment.end,  # -1 is the end of the file
            "channel": segment.channel,
            "speaker": speaker,
            "gender": genders.get(speaker, ""),
        }
        if segment.recording in recordings:
            items.append(locate(name, recordings[segment.recording], near=folder, cells=cells))
        else:
            items.append(Found(name, None, cells, "wav.scp lacks its recording"))
    return Listing("Kaldi", items)


def read_librispeech(source: Source) -> Listing | None:
    """A folder for each chapter, with its FLAC files and one file of their references."""
    chapters = [path for path in source.files if path.name.endswith(".trans.txt")]
    if not chapters:
        return None
    items = []
    for chapter in chapters:
        for name, text in _values_in(chapter).items():
            cells = {"text": text, "language": "en", "speaker": name.partition("-")[0]}
            items.append(locate(name, f"{name}.flac", near=chapter.parent, cells=cells))
    return Listing("LibriSpeech", items)


def _values_in(path: Path) -> dict[str, str]:
    """By key. Most of Kaldi's files are optional, so one that is not there has none."""
    return {entry.id: entry.text for entry in parse_keyed(read_text(path))} if path.is_file() else {}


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
    channel = supervision.get("channel")
    channels = [channel] if isinstance(channel, int) else channel or []
    file = next((file for file in recording["sources"] if set(channels) <= set(file["channels"])), None)
    if not file:
        return Found(name, None, cells, "its channels are in several files")
    if len(channels) == 1 and len(file["channels"]) > 1:
        cells["channel"] = str(file["channels"].index(channels[0]))
    written = f"{file['source']} |" if file["type"] == "command" else file["source"]
    return locate(name, written, near=folder, cells=cells)


# Each returns None for a source that is not its own. The first to answer wins, so the most particular come first.
LAYOUTS: tuple[Callable[[Source], Listing | None], ...] = (
    read_kaldi,
    read_lhotse,
    read_librispeech,
    read_spontaneous,
    read_tables,
    read_packed,
)


def read_layout(source: Source) -> Listing:
    """Whatever has none of the layouts is taken for plain audio files."""
    for read in LAYOUTS:
        listing = read(source)
        if listing is not None:
            return listing
    return read_audio_files(source)
