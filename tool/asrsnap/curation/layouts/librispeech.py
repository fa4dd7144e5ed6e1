"""LibriSpeech: a folder for each chapter, with its FLAC files and one file of their references."""

from asrsnap.curation.layouts.found import Listing, Source, keyed_lines, locate


def read_librispeech(source: Source) -> Listing | None:
    chapters = [path for path in source.files if path.name.endswith(".trans.txt")]
    if not chapters:
        return None
    items = []
    for chapter in chapters:
        for name, text in keyed_lines(chapter).items():
            cells = {"text": text, "language": "en", "speaker": name.partition("-")[0]}
            items.append(locate(name, f"{name}.flac", near=chapter.parent, cells=cells))
    return Listing("LibriSpeech", items)
