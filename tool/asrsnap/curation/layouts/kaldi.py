"""Kaldi and LibriSpeech, which are made of files with a key and a value on each line."""

from pathlib import Path
from typing import NamedTuple

from asrsnap.corpus.text_lists import parse_keyed
from asrsnap.curation.layouts.found import Found, Listing, Source, locate
from asrsnap.files import read_text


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
