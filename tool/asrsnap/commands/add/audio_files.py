"""A tree of audio files, each perhaps with a reference or subtitles in a file of the same name."""

import re
import unicodedata
from pathlib import Path

from asrsnap.audio.samples import RATE, estimate_seconds
from asrsnap.audio.suffixes import AUDIO_SUFFIXES, is_audio_name
from asrsnap.commands.add.listing import FoundClip, ImportSource, Listing, NoAudioListed, clips_of_cues
from asrsnap.corpus.subtitles import SUBTITLE_SUFFIXES, parse_subtitles
from asrsnap.corpus.table import split_lines
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text
from asrsnap.records.clip import SILENCE, Clip
from asrsnap.wording import plural, printable

# Of several such files for one recording, the one whose suffix comes first is read.
_TEXT_SUFFIXES = (".txt", ".lab", ".wrd", *SUBTITLE_SUFFIXES)

_NUMBER = r"\d{1,15}(?:\.\d+)?"
_TIMED = re.compile(rf"(?P<start>{_NUMBER})\s+(?P<end>{_NUMBER})(?:\s+(?P<label>.*))?")
_SCORE = re.compile(r"\s-\d+\.\d+$")  # HTK's aligner writes a log-likelihood after the label
_PAUSES = {"sil", "sp", "pau", "h#", "<sil>", "<s>", "</s>", "!enter", "!exit"}
_MOST_EXAMPLES = 10  # one for each suffix
_LEAST_TICKS = 1000  # samples, milliseconds or HTK's tenths of a microsecond: no recording is shorter


def read_audio_files(source: ImportSource) -> Listing:
    files = source.files if source.is_folder else _with_its_companions(source.path)
    recordings: dict[Path, list[Path]] = {}  # by path without a suffix
    for path in files:
        if is_audio_name(path):
            recordings.setdefault(_stem_of(path), []).append(path)
    texts = {} if source.has_timed_references else _texts_by_recording(files, recordings)
    items = []
    for stem, copies in recordings.items():
        name = copies[0].with_suffix("").relative_to(source.folder).as_posix()
        audio, *others = sorted(copies, key=lambda path: AUDIO_SUFFIXES.index(path.suffix.lower()))
        try:
            items += _clips_of(name, audio, texts.get(stem, []), whole=source.whole)
        except AsrsnapError as error:
            items.append(FoundClip(name, None, problem=str(error)))
        items += [
            FoundClip(name + other.suffix, None, problem=f"a {audio.suffix} file has the same name") for other in others
        ]
    notes = _passed_over(files)
    if any(not _is_subtitles(first) and any(map(_is_subtitles, others)) for first, *others in texts.values()):
        notes.append("Where audio has both a text and subtitles, the text was read. Name the subtitles to use those.")
    return Listing("audio files", items, notes)


def _with_its_companions(path: Path) -> list[Path]:
    """An audio file with its texts, or a file of subtitles with its audio."""
    beside = [other for other in sorted(path.parent.iterdir()) if other.is_file()]
    if is_audio_name(path):
        return [path, *(text for text in beside if _is_text(text) and _stem_of(path) in _stems_of(text))]
    audio = [other for other in beside if is_audio_name(other) and _stem_of(other) in _stems_of(path)]
    if not audio:
        raise NoAudioListed(f"{path} has no audio file of the same name beside it.")
    return [*audio, path]


def _is_text(path: Path) -> bool:
    return path.suffix.lower() in _TEXT_SUFFIXES


def _is_subtitles(path: Path) -> bool:
    return path.suffix.lower() in SUBTITLE_SUFFIXES


def _stem_of(path: Path) -> Path:
    """With its accents composed, since a Mac may have named the audio and a person the text."""
    return Path(unicodedata.normalize("NFC", str(path.with_suffix(""))))


def _stems_of(text: Path) -> list[Path]:
    """The recordings that a text may belong to: `talk.txt`, `talk.wav.txt` and `talk.en.srt` all go with `talk`."""
    stem = _stem_of(text)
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


def _clips_of(name: str, audio: Path, texts: list[Path], *, whole: bool) -> list[FoundClip]:
    if not texts:
        return [FoundClip(name, audio)]
    if not _is_subtitles(texts[0]):
        return [FoundClip(name, audio, {"text": _read_sidecar(texts[0], audio)})]
    if len({path.stem for path in texts}) > 1:
        raise AsrsnapError("it has several files of subtitles, and some may be translations; add one by its name")
    cues = parse_subtitles(read_text(texts[0]), texts[0].name)
    if not cues:
        raise AsrsnapError(f"{texts[0].name} has no cues")
    return clips_of_cues(FoundClip(name, audio), cues, whole=whole)


def _passed_over(files: list[Path]) -> list[str]:
    """No list of suffixes is complete, so every file that was taken for neither audio nor text is accounted for."""
    others = [path for path in files if not is_audio_name(path) and not _is_text(path)]
    if not others:
        return []
    examples = list({path.suffix.lower(): path.name for path in reversed(others)}.values())[:_MOST_EXAMPLES]
    return [
        f"Passed over {plural(len(others), 'file')}, such as {printable(', '.join(sorted(examples)))}. "
        "If any is a recording, export it as WAV or FLAC."
    ]


def _read_sidecar(path: Path, audio: Path) -> str:
    """The reference in a text file beside the audio: plain, or with times in front as TIMIT and HTK write it."""
    lines = [line.strip() for line in split_lines(read_text(path)) if line.strip()]
    timed = [found for found in map(_TIMED.fullmatch, lines) if found]
    if not lines or len(timed) < len(lines) or not _are_times(timed, audio):
        return " ".join(" ".join(lines).split())
    labels = [_SCORE.sub("", found["label"] or "") for found in timed]
    return " ".join(" ".join(label for label in labels if label.lower() not in _PAUSES).split()) or SILENCE


def _are_times(lines: list[re.Match[str]], audio: Path) -> bool:
    """Whether the numbers that open these lines are times, and not the first words of "10 20 30 go"."""
    starts = [float(line["start"]) for line in lines]
    ends = [float(line["end"]) for line in lines]
    is_in_order = starts == sorted(starts) and all(start <= end for start, end in zip(starts, ends, strict=True))
    if not is_in_order or not any(line["label"] for line in lines):
        return False
    are_seconds = "." in lines[-1]["end"]
    if not are_seconds and ends[-1] < _LEAST_TICKS:
        return False
    if len(lines) > 1 or starts[0] == 0:
        return True
    # One line that starts later counts only if it covers most of the audio.
    seconds = (ends[0] - starts[0]) / (1 if are_seconds else RATE)
    whole = estimate_seconds(audio.parent, Clip("", audio.name))
    return whole / 2 < seconds <= whole
