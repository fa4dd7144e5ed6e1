"""A Kaldi data directory."""

from typing import NamedTuple

from asrsnap.curation.layouts.found import Found, Listing, Source, keyed_lines, locate


class _Segment(NamedTuple):
    recording: str
    start: str = ""
    end: str = ""
    channel: str = ""


def read_kaldi(source: Source) -> Listing | None:
    folder = source.folder
    names_a_part = not source.is_folder and source.path.name in ("wav.scp", "segments", "text")
    if not names_a_part and not (source.is_folder and (folder / "wav.scp").is_file()):
        return None
    recordings = keyed_lines(folder / "wav.scp")
    segments = keyed_lines(folder / "segments")
    texts = keyed_lines(folder / "text")
    speakers = keyed_lines(folder / "utt2spk")
    languages = keyed_lines(folder / "utt2lang")
    genders = keyed_lines(folder / "spk2gender")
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
