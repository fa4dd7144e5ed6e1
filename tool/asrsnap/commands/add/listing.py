"""What a layout's reader is given and returns, and the reading that the layouts share."""

import gzip
import os
import re
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from asrsnap.corpus.manifest import as_on_disk
from asrsnap.corpus.subtitles import Cue, transcript_of_cues, with_voice_tags
from asrsnap.corpus.table import unfenced
from asrsnap.corpus.transcripts import visible_files
from asrsnap.errors import AsrsnapError
from asrsnap.files import MAX_TEXT_BYTES, decode, read_text

_AUDIO_FOLDERS = ("clips", "wavs", "audio", "audios", "corpus")
_LEVELS_ABOVE = 3


class NoAudioListed(AsrsnapError):
    """A file that was named is neither audio nor a list of it. It may hold transcripts."""


@dataclass(frozen=True)
class ImportSource:
    """The file or folder that the user named."""

    path: Path
    text_column: str | None = None
    has_timed_references: bool = False  # given apart, so subtitles beside the audio are not wanted
    whole: bool = False  # a recording with subtitles is one clip

    @classmethod
    def at(cls, path: Path, text_column: str | None = None, **options: bool) -> "ImportSource":
        # A file may be a link into a store with meaningless names, so only its folder is resolved.
        resolved = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        return cls(resolved, text_column, **options)

    @cached_property
    def is_folder(self) -> bool:
        return self.path.is_dir()

    @property
    def folder(self) -> Path:
        return self.path if self.is_folder else self.path.parent

    @cached_property
    def files(self) -> list[Path]:
        """The named file, or every file below the folder that is not hidden, in a fixed order."""
        return visible_files(self.path) if self.is_folder else [self.path]

    @cached_property
    def top_files(self) -> list[Path]:
        """The named file, or those directly in the folder."""
        if not self.is_folder:
            return [self.path]
        return sorted(path for path in self.path.iterdir() if not path.name.startswith(".") and path.is_file())


@dataclass(frozen=True)
class FoundClip:
    """One clip of a layout. If it cannot be imported, `problem` says why."""

    id: str
    audio: Path | Callable[[], bytes] | None  # a function for audio that lies inside another file
    cells: dict[str, str] = field(default_factory=dict)  # as in clips.csv
    problem: str = ""


@dataclass(frozen=True)
class Listing:
    layout: str
    items: list[FoundClip]
    notes: list[str] = field(default_factory=list)


def read_maybe_gzipped(path: Path) -> str:
    if path.suffix.lower() != ".gz":
        return unfenced(read_text(path))
    try:
        with gzip.open(path) as file:
            data = file.read(MAX_TEXT_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise AsrsnapError(f"{path} cannot be unpacked: {error}. Fetch it again.") from None
    if len(data) > MAX_TEXT_BYTES:
        raise AsrsnapError(f"{path} unpacks to over the limit of {MAX_TEXT_BYTES // 2**20} MB. Split it.")
    return decode(data, str(path))


def clips_of_cues(recording: FoundClip, cues: list[Cue], *, whole: bool) -> list[FoundClip]:
    """One clip, or one for each cue. That is named after its start, so that adding a cue renames no other."""
    if whole:
        return [replace(recording, cells=recording.cells | {"text": with_voice_tags(transcript_of_cues(cues))})]
    channels = sorted({cue.channel for cue in cues})
    items = []
    uses: Counter[str] = Counter()
    for cue in cues:
        start, end = f"{cue.start:.10g}", f"{cue.end:.10g}"
        uses[start] += 1
        name = f"{recording.id}@{start}" if uses[start] == 1 else f"{recording.id}@{start}-{uses[start]}"
        speaker, *others = {line.speaker for line in cue.lines}
        cells = {"text": cue.text, "start": start, "end": end, "speaker": speaker}
        if others:
            cells |= {"text": with_voice_tags(transcript_of_cues([cue])), "speaker": ""}
        if len(channels) > 1:  # STM calls the sides of a telephone call A and B, or 1 and 2
            cells["channel"] = str(channels.index(cue.channel))
        items.append(FoundClip(name, recording.audio, recording.cells | cells))
    return items


def locate(name: str, written: str, *, near: Path, cells: dict[str, str]) -> FoundClip:
    """The clip whose audio a manifest in the folder `near` gives as `written`.

    Manifests give paths from their own folder, from one beside or above it, or from where they were made.
    """
    if written.rstrip().endswith("|"):
        return FoundClip(
            name, None, cells, "its audio is a shell command, which asrsnap never runs; write it to a file"
        )
    if re.match(r"\w\w+://", written):
        return FoundClip(name, None, cells, "its audio is a URL, which asrsnap never fetches; download it first")
    folders = [near, *(near / folder for folder in _AUDIO_FOLDERS), *near.parents[:_LEVELS_ABOVE], Path.cwd()]
    for folder in folders:
        path = folder / as_on_disk(folder, written.replace("\\", "/"))
        if written and os.path.isfile(path):  # noqa: PTH113 - unlike pathlib's, it survives a name that is too long
            return FoundClip(name, path, cells)
    return FoundClip(name, None, cells, f"its audio file is not in or near {near}")
