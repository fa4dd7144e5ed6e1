"""Clip ids, and the portable file names that they map to and from."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from asrsnap.wording import printable, quoted

MAX_PART_BYTES = 240  # file systems allow 255, and a suffix follows
MAX_ID_CHARACTERS = 500
MAX_ID_DEPTH = 20

# Most ids match this, and need none of the slower checks.
_SIMPLE = re.compile(r"[\w-]{1,60}(?:/[\w-]{1,60}){0,5}", re.ASCII)
# One character that is written as %XX in a file name.
_UNSAFE = re.compile(
    r"""
      [<>:"\\|?*%]                   # Windows forbids it, or it is the escape itself
    | (?<![^/])[. ]                  # it starts a part, which would hide the file or pose as .git
    | [. ](?![^/])                   # it ends a part, where Windows drops it
    | (?<![^/])(?=(?:con|prn|aux|nul|com\d|lpt\d|git~\d)(?![^./])).  # it starts a name that Windows reserves
    | \.(?=(?:snap|json)/)           # it would give a folder the name of one of our files
    """,
    re.VERBOSE | re.IGNORECASE,
)


class Collision(NamedTuple):
    """An id that would share a file or a folder with an earlier one."""

    position: int
    earlier_position: int
    why: str


def canonical(written: str) -> str:
    """The id as it is compared: without spaces around it, and with its accents composed."""
    return unicodedata.normalize("NFC", written.strip())


def file_stem(clip: str) -> str:
    """The path, without a suffix, under which a clip's files are stored on any system."""
    return _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", clip)


def id_of_stem(stem: str) -> str:
    return unicodedata.normalize("NFC", unquote(stem))


def leaves_its_folder(path: str) -> bool:
    """Whether a path is absolute or goes up, on any system."""
    is_absolute = re.match(r"[/\\]|[A-Za-z]:[/\\]", path) is not None
    return is_absolute or ".." in re.split(r"[/\\]", path)


def id_problem(clip: str) -> str | None:
    """A sentence that says why this cannot be an id, or None if it can."""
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


def collisions(clips: Iterable[str]) -> Iterator[Collision]:
    first_uses: dict[str, tuple[int, str]] = {}  # by folded case, a name's first position and its spelling there
    for position, clip in enumerate(clips):
        folders = [clip[: slash.end()] for slash in re.finditer("/", clip)] if "/" in clip else []  # `a/` and `a/b/`
        for name in [*folders, clip]:
            earlier_position, spelling = first_uses.setdefault(name.casefold(), (position, name))
            if spelling != name:
                why = f"differs only by case from {quoted(spelling)}, the same name on macOS and Windows"
                yield Collision(position, earlier_position, why)
                break
            if name == clip and earlier_position != position:
                yield Collision(position, earlier_position, "is used twice")
