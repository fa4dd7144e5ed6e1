"""Reading text, and writing files so that a failure leaves the old ones whole."""

import codecs
import os
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from asrsnap.errors import AsrsnapError

GATE_FILE = "tests/test_asrsnap.py"  # where `init` puts the gate, and the plugin looks for it
MAX_TEXT_BYTES = 512 * 2**20


def decode(data: bytes, place: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise AsrsnapError(
            f'{place}, line {line}: the text is not UTF-8. Save it as UTF-8 (in Excel, "CSV UTF-8").'
        ) from None


def read_text(path: Path, place: str | None = None) -> str:
    place = place or str(path)
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise AsrsnapError(f"{place} is over the limit of {MAX_TEXT_BYTES // 2**20} MB. Split it.")
        return decode(path.read_bytes(), place)
    except OSError as error:
        raise AsrsnapError(f"{place} cannot be read: {error.strerror}.") from None


def write_text(path: Path, text: str) -> None:
    replace_all({path: text.encode(errors="backslashreplace")})  # in JSON, a lone surrogate reads back as itself


def rewrite_text(path: Path, text: str) -> None:
    """Keeps a byte order mark, without which Excel misreads the file."""
    write_text(path, "\ufeff" * (path.is_file() and path.read_bytes().startswith(codecs.BOM_UTF8)) + text)


def replace_all(contents: Mapping[Path, bytes | None]) -> None:
    """Write every file (None deletes it), in order; after an error or Ctrl-C, none has changed."""
    staged: dict[Path, Path] = {}
    before: dict[Path, bytes | None] = {}
    try:
        for path, data in contents.items():
            if data is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                staged[path] = path.with_name(f".{uuid.uuid4().hex}.tmp")
                staged[path].write_bytes(data)
        for path in contents:
            if len(contents) > 1:
                before[path] = path.read_bytes() if path.exists() else None
            if path in staged:
                staged[path].replace(path)
            else:
                path.unlink(missing_ok=True)
    except BaseException:
        for path, data in before.items():
            with suppress(OSError):
                replace_all({path: data})
        for temporary in staged.values():
            with suppress(OSError):
                temporary.unlink()
        raise


def remove_empty_folders(top: Path) -> None:
    for folder, _, names in os.walk(top, topdown=False):
        if not names:
            with suppress(OSError):
                Path(folder).rmdir()
