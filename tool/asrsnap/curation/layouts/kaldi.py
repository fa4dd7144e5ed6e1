"""A Kaldi data directory."""

from pathlib import Path

from asrsnap.curation.layouts.found import Found, Listing, keyed_lines, locate


def read_kaldi(folder: Path) -> Listing:
    names = ("wav.scp", "segments", "text", "utt2spk", "utt2lang", "spk2gender")
    recordings, segments, texts, speakers, languages, genders = (keyed_lines(folder / name) for name in names)
    items = []
    for name in dict.fromkeys([*(segments or recordings), *texts]):
        recording, start, end, channel = [*segments.get(name, name).split(), "", "", "", ""][:4]
        speaker = speakers.get(name, "")
        cells = {
            "text": texts.get(name, ""),
            "language": languages.get(name, ""),
            "start": start,
            "end": "" if end.startswith("-1") else end,  # -1 is the end of the file
            "channel": channel,
            "speaker": speaker,
            "gender": genders.get(speaker, ""),
        }
        known = recording in recordings
        items.append(
            locate(name, recordings[recording], folder, cells)
            if known
            else Found(name, None, cells, "wav.scp lacks its recording")
        )
    return Listing("Kaldi", items)
