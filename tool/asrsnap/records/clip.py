"""A clip: a stretch of audio, what was said in it, and its labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from asrsnap.errors import AsrsnapError
from asrsnap.wording import quoted, suggestion

SILENCE = "<silence>"  # the reference of a clip in which nothing is said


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
    line: int = field(default=0, compare=False)

    @property
    def slices(self) -> list[str]:
        named = [f"language={self.language}"] if self.language else []
        named += [f"tags={tag}" for tag in self.tags]
        return named + [f"{column}={value}" for column, value in self.labels.items() if value]


def is_silence(reference: str) -> bool:
    return len(reference) < 20 and reference.strip().lower() == SILENCE


def slices_of(clips: Iterable[Clip]) -> dict[str, list[str]]:
    """Clip ids by slice."""
    members: dict[str, list[str]] = {}
    for clip in clips:
        for name in clip.slices:
            members.setdefault(name, []).append(clip.id)
    return dict(sorted(members.items()))


def select(clips: Sequence[Clip], slices: Sequence[str]) -> list[Clip]:
    """The clips in any of these slices; all of them if none is named. A bare word is a tag."""
    if not slices:
        return list(clips)
    members, chosen = slices_of(clips), set()
    for name in slices:
        name = name if "=" in name else f"tags={name}"
        if name not in members:
            raise AsrsnapError(f"No clip in clips.csv is in the slice {quoted(name)}. {suggestion(name, members)}")
        chosen.update(members[name])
    return [clip for clip in clips if clip.id in chosen]
