"""What a layout's reader returns, and the reading that they share."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from asrsnap.errors import AsrsnapError
from asrsnap.files import MAX_TEXT_BYTES, decode, read_text


@dataclass(frozen=True)
class Found:
    id: str
    path: Path | None
    cells: dict[str, str] = field(default_factory=dict)  # as in clips.csv
    problem: str = ""


@dataclass(frozen=True)
class Listing:
    layout: str
    items: list[Found]
    notes: list[str] = field(default_factory=list)


def read_maybe_gzipped(path: Path) -> str:
    if path.suffix != ".gz":
        return read_text(path)
    try:
        with gzip.open(path) as file:
            data = file.read(MAX_TEXT_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise AsrsnapError(f"{path} cannot be unpacked: {error}.") from None
    if len(data) > MAX_TEXT_BYTES:
        raise AsrsnapError(f"{path} unpacks to over the limit of {MAX_TEXT_BYTES // 2**20} MB. Split it.")
    return decode(data, str(path))


def keyed_lines(path: Path) -> dict[str, str]:
    """`key value` lines, as Kaldi and LibriSpeech write them. Empty if there is no such file."""
    lines = (line.split(maxsplit=1) for line in read_text(path).split("\n")) if path.is_file() else ()
    return {parts[0]: "".join(parts[1:]).strip() for parts in lines if parts}


def locate(name: str, written: str, near: Path, cells: dict[str, str]) -> Found:
    """Manifests give paths from their own folder, from one beside or above it, or from where they were made."""
    if written.rstrip().endswith("|"):
        return Found(name, None, cells, "its audio is a shell command, which asrsnap never runs; write it to a file")
    if re.match(r"\w\w+://", written):
        return Found(name, None, cells, "its audio is a URL, which asrsnap never fetches; download it first")
    path = Path(written.replace("\\", "/"))
    for folder in (
        near,
        near / "clips",
        near / "wavs",
        near / "audio",
        near / "corpus",
        *list(near.parents)[:3],
        Path.cwd(),
    ):
        if written and os.path.isfile(folder / path):  # noqa: PTH113 - unlike pathlib's, it survives a name too long
            return Found(name, folder / path, cells)
    return Found(name, None, cells, f"its audio file is not in or near {near}")


def walk(folder: Path) -> Iterator[Path]:
    """Every file that is not hidden, in a fixed order."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))
