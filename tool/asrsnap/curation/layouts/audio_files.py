"""A tree of audio files, each perhaps with a reference or subtitles in a file of the same name."""

from pathlib import Path

from asrsnap.corpus.suffixes import AUDIO_SUFFIXES, is_audio_name
from asrsnap.curation.layouts.found import Found, Listing, Source
from asrsnap.curation.layouts.sidecars import SIDECAR_SUFFIXES, read_sidecar
from asrsnap.curation.layouts.subtitles import SUBTITLE_SUFFIXES, clips_of_subtitles
from asrsnap.errors import AsrsnapError

# Of several such files for one recording, the one whose suffix comes first is read.
_TEXT_SUFFIXES = (*SIDECAR_SUFFIXES, *SUBTITLE_SUFFIXES)


def read_audio_files(source: Source) -> Listing:
    files = source.files if source.is_folder else _with_its_companions(source.path)
    recordings: dict[Path, list[Path]] = {}  # by path without a suffix
    for path in files:
        if is_audio_name(path):
            recordings.setdefault(path.with_suffix(""), []).append(path)
    texts = _texts_by_recording(files, recordings)
    items = []
    for stem, copies in recordings.items():
        name = stem.relative_to(source.folder).as_posix()
        audio, *others = sorted(copies, key=lambda path: AUDIO_SUFFIXES.index(path.suffix.lower()))
        try:
            items += _clips_of(name, audio, texts.get(stem, []))
        except AsrsnapError as error:
            items.append(Found(name, None, problem=str(error)))
        items += [
            Found(name + other.suffix, None, problem=f"a {audio.suffix} file has the same name") for other in others
        ]
    return Listing("audio files", items, _notes(texts))


def _with_its_companions(path: Path) -> list[Path]:
    """An audio file with its texts, or a file of subtitles with its audio."""
    beside = [other for other in sorted(path.parent.iterdir()) if other.is_file()]
    if is_audio_name(path):
        return [path, *(text for text in beside if _is_text(text) and path.with_suffix("") in _stems_of(text))]
    audio = [other for other in beside if is_audio_name(other) and other.with_suffix("") in _stems_of(path)]
    if not audio:
        raise AsrsnapError(f"{path} has no audio file of the same name beside it.")
    return [*audio, path]


def _is_text(path: Path) -> bool:
    return path.suffix.lower() in _TEXT_SUFFIXES


def _is_subtitles(path: Path) -> bool:
    return path.suffix.lower() in SUBTITLE_SUFFIXES


def _stems_of(text: Path) -> list[Path]:
    """The recordings that a text may belong to: `talk.txt`, `talk.wav.txt` and `talk.en.srt` all go with `talk`."""
    stem = text.with_suffix("")
    if is_audio_name(stem) or _is_subtitles(text):
        return [stem, stem.with_suffix("")]
    return [stem]


def _texts_by_recording(files: list[Path], recordings: dict[Path, list[Path]]) -> dict[Path, list[Path]]:
    texts: dict[Path, list[Path]] = {}
    for path in sorted(filter(_is_text, files), key=lambda path: _TEXT_SUFFIXES.index(path.suffix.lower())):
        stems = [stem for stem in _stems_of(path) if stem in recordings]
        if stems:
            texts.setdefault(stems[0], []).append(path)
    return texts


def _clips_of(name: str, audio: Path, texts: list[Path]) -> list[Found]:
    if not texts:
        return [Found(name, audio)]
    if not _is_subtitles(texts[0]):
        return [Found(name, audio, {"text": read_sidecar(texts[0], audio)})]
    if len({path.stem for path in texts}) > 1:
        raise AsrsnapError("it has several files of subtitles, and some may be translations; add one by its name")
    return clips_of_subtitles(name, audio, texts[0])


def _notes(texts: dict[Path, list[Path]]) -> list[str]:
    for first, *others in texts.values():
        if not _is_subtitles(first) and any(map(_is_subtitles, others)):
            return ["Where audio has both a text and subtitles, the text was read. Name the subtitles to use those."]
    return []
