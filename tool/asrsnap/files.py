"""Where a project's files are, reading text, and writing a file so that a failure leaves the old one whole."""

import codecs
import errno
import hashlib
import json
import math
import os
import shutil
import zlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from asrsnap.errors import AsrsnapError

GATE_FILE = "tests/test_asrsnap.py"  # where `init` puts the gate, and the plugin looks for it
STATE_FOLDER = ".asrsnap"
JOURNAL_FOLDER = f"{STATE_FOLDER}/undo"  # there only during a transaction, or after one was killed
MAX_TEXT_BYTES = 512 * 2**20
_SYNCS_AT_ONCE = 16


def find_root(start: Path) -> Path | None:
    """The project that holds this folder: the nearest folder with a clips.csv, or DVC's pointer to one."""
    start = start.resolve()
    candidates = (folder / name for folder in (start, *start.parents) for name in ("clips.csv", "clips.csv.dvc"))
    return next((path.parent for path in candidates if path.is_file()), None)


def state_folder(root: Path) -> Path:
    """The folder for runs, locks and reports. It ignores itself, so that transcripts never reach git by accident."""
    folder = root / STATE_FOLDER
    ignore_file = folder / ".gitignore"
    if not ignore_file.exists() or not ignore_file.stat().st_size:
        folder.mkdir(exist_ok=True)
        ignore_file.write_text("*\n")
    return folder


def decode(data: bytes, place: str) -> str:
    """UTF-8, with or without a byte order mark. `place` is how a message refers to the file."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise AsrsnapError(
            f'{place}, line {line}: the text is not UTF-8. Save it as UTF-8 (in Excel, "CSV UTF-8").'
        ) from None


def parse_stored_json(data: str | bytes) -> Any:
    """JSON that asrsnap wrote. It raises ValueError for NaN and infinity, against which no limit is ever passed."""

    def finite(written: str) -> float:
        if not math.isfinite(float(written)):
            raise ValueError(written)
        return float(written)

    return json.loads(data, parse_float=finite, parse_constant=finite)


def read_text(path: Path, place: str | None = None) -> str:
    """A text file within the limit of size. Whatever goes wrong is an `AsrsnapError` that names it."""
    place = place or str(path)
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise AsrsnapError(f"{place} is over the limit of {MAX_TEXT_BYTES // 2**20} MB. Split it.")
        return decode(path.read_bytes(), place)
    except OSError as error:
        raise AsrsnapError(f"{place} cannot be read: {error.strerror}.") from None


def file_digest(path: Path) -> str:
    """The file's SHA-256, read afresh."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_text(path: Path, text: str) -> None:
    """Write one file, whole or not at all. For several, or for one that git tracks, use a transaction."""
    data = text.encode(errors="backslashreplace")  # in JSON, a lone surrogate reads back as itself
    if path.exists() and not path.is_file():
        path.write_bytes(data)  # a device or a pipe, such as /dev/stdout, must not be replaced
        return
    target = behind_link(path)
    partial = partial_path(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        write_replacement(partial, data, of=target)
        sync([partial])
        partial.replace(target)
        sync([target.parent])
    except BaseException as error:
        with suppress(OSError):
            partial.unlink()
        if isinstance(error, OSError):
            error.filename = str(path)
        raise


def behind_link(path: Path) -> Path:
    """The file that an edit of this path changes. Renaming over a link would cut it."""
    return Path(os.path.realpath(path)) if path.is_symlink() else path


def write_replacement(path: Path, source: bytes | Path, *, of: Path) -> None:
    """Write the file that is going to be renamed over another, with that one's mode."""
    if isinstance(source, Path):
        shutil.copyfile(source, path)
    else:
        path.write_bytes(source)
    with suppress(OSError):  # there is no such file yet, or the disk has no modes
        shutil.copymode(of, path)


def sync(paths: Collection[Path]) -> None:
    """Wait until these files' bytes, or these folders' lists of names, would outlast a power cut."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_SYNCS_AT_ONCE) as threads:  # a disk serves the requests that wait together with one flush
        list(threads.map(_sync_one, paths))


def _sync_one(path: Path) -> None:
    try:
        descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    except (FileNotFoundError, PermissionError):
        return  # a folder that was emptied and removed, or any folder on Windows
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some network disks cannot sync a folder
            raise
    finally:
        os.close(descriptor)


def partial_path(path: Path) -> Path:
    """Where a file lies while it is being written. It is always the same, so a retry clears what a kill left."""
    return path.with_name(f".asrsnap-{zlib.crc32(os.fsencode(path.name)):08x}.tmp")


def encode_like(path: Path, text: str) -> bytes:
    """New bytes for a text file, with its byte order mark if it has one, since Excel misreads it without."""
    has_mark = path.is_file() and path.read_bytes().startswith(codecs.BOM_UTF8)
    return text.encode("utf-8-sig" if has_mark else "utf-8")


def rewrite_text(path: Path, text: str) -> None:
    """Like `write_text`, keeping the file's byte order mark."""
    write_text(path, encode_like(path, text).decode())


def files_in(root: Path, name: str) -> list[str]:
    """This file, or every file below this folder, as paths from the root with forward slashes."""
    if (root / name).is_file():
        return [name]
    found = []
    for parent, _, names in os.walk(root / name, followlinks=True):
        folder = Path(parent).relative_to(root).as_posix()
        found += [f"{folder}/{file}" for file in names]
    return found
