"""Clip ids, and the portable file names that they map to and from."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from asrsnap.wording import printable, quoted

MAX_PART_BYTES = 240  # file systems allow 255, and a suffix follows
MAX_ID_CHARACTERS = 500
MAX_ID_DEPTH = 20

_SIMPLE = re.compile(r"[\w-]{1,60}(?:/[\w-]{1,60}){0,5}", re.ASCII)
# What Windows forbids; what would hide a file or pose as .git; and a folder that would take a file's name.
_UNSAFE = re.compile(
    r"""[<>:"\\|?*%]
    | (?<![^/])[. ] | [. ](?![^/])
    | (?<![^/])(?=(?:con|prn|aux|nul|com\d|lpt\d|git~\d)(?![^./])).
    | \.(?=(?:snap|json)/)""",
    re.VERBOSE | re.IGNORECASE,
)


def canonical(written: str) -> str:
    return unicodedata.normalize("NFC", written.strip())


def file_stem(clip: str) -> str:
    return _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", clip)


def id_of_stem(stem: str) -> str:
    return unicodedata.normalize("NFC", unquote(stem))


def leaves_its_folder(path: str) -> bool:
    return bool(re.match(r"[/\\]|[A-Za-z]:[/\\]", path)) or ".." in re.split(r"[/\\]", path)


def id_problem(clip: str) -> str | None:
    if _SIMPLE.fullmatch(clip):
        return None
    parts = clip.split("/")
    if leaves_its_folder(clip):
        problem = "is an absolute path or holds `..`"
    elif "" in parts or "." in parts:
        problem = "has an empty part between slashes"
    elif printable(clip) != clip:
        problem = "holds a control character"
    elif len(clip) > MAX_ID_CHARACTERS or len(parts) > MAX_ID_DEPTH:
        problem = f"is over the limit of {MAX_ID_CHARACTERS} characters or {MAX_ID_DEPTH} parts"
    elif any(len(part.encode()) > MAX_PART_BYTES for part in file_stem(clip).split("/")):
        problem = f"has a part over the limit of {MAX_PART_BYTES} bytes"
    else:
        return None
    return f"id {quoted(clip[:100])} {problem}. Ids become file names: rename it."


def collisions(clips: Iterable[str]) -> Iterator[tuple[int, int, str]]:
    """(Position, earlier position, why) for each id that would share a file or folder with an earlier one."""
    seen: dict[str, tuple[int, str]] = {}
    for at, clip in enumerate(clips):
        folders = [clip[: slash.end()] for slash in re.finditer("/", clip)] if "/" in clip else []
        for name in [*folders, clip]:
            first, spelling = seen.setdefault(name.casefold(), (at, name))
            if spelling != name:
                yield at, first, f"differs only by case from {quoted(spelling)}, the same name on macOS and Windows"
                break
            if name == clip and first != at:
                yield at, first, "is used twice"
