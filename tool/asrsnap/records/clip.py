"""A clip: a stretch of audio, what was said in it, and its labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from asrsnap.errors import AsrsnapError
from asrsnap.wording import quoted, suggestion

RATE = 16_000  # samples per second, of the audio that a model is given
SILENCE = "<silence>"  # the reference of a clip in which nothing is said
SMOKE = "smoke"  # the tag of the few clips that a quick run takes


class Part(NamedTuple):
    """A stretch and a channel of an audio file. None stands for its beginning, its end, and all channels mixed."""

    start: float | None = None
    end: float | None = None
    channel: int | None = None


@dataclass(frozen=True, slots=True)
class Clip:
    id: str
    audio: str = ""  # relative to corpus/
    text: str = ""  # the reference; empty if there is none
    language: str = ""
    tags: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    context: str = ""
    start: float | None = None  # seconds
    end: float | None = None
    channel: int | None = None  # from 0; None mixes them all
    labels: Mapping[str, str] = field(default_factory=dict)  # every other column
    line: int = field(default=0, compare=False)  # in clips.csv

    @property
    def part(self) -> Part:
        return Part(self.start, self.end, self.channel)

    @property
    def slices(self) -> list[str]:
        """The names of the slices that the clip is in, such as `language=fr`."""
        names = [f"language={self.language}"] if self.language else []
        names += [f"tags={tag}" for tag in self.tags]
        names += [f"{column}={value}" for column, value in self.labels.items() if value]
        return names


def is_silence(reference: str) -> bool:
    stripped = reference.strip()
    return len(stripped) == len(SILENCE) and stripped.lower() == SILENCE


def slices_of(clips: Iterable[Clip]) -> dict[str, list[str]]:
    """Clip ids by slice."""
    members: dict[str, list[str]] = {}
    for clip in clips:
        for name in clip.slices:
            members.setdefault(name, []).append(clip.id)
    return dict(sorted(members.items()))


def select(clips: Sequence[Clip], slices: Sequence[str]) -> list[Clip]:
    """The clips in any of these slices, or all of them if none is named. A bare word is a tag."""
    if not slices:
        return list(clips)
    members = slices_of(clips)
    chosen: set[str] = set()
    for written in slices:
        name = written if "=" in written else f"tags={written}"
        if name not in members:
            raise AsrsnapError(f"No clip in clips.csv is in the slice {quoted(name)}. {suggestion(name, members)}")
        chosen.update(members[name])
    return [clip for clip in clips if clip.id in chosen]
