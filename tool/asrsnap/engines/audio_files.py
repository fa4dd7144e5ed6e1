"""A clip as a file, for a model that takes a path and not samples."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from asrsnap.corpus.audio import encode
from asrsnap.engines.protocol import Request
from asrsnap.files import state_folder


@contextmanager
def scratch_folder(root: Path) -> Iterator[Path]:
    """A folder under .asrsnap/ for as long as the block lasts. Those that a killed run left are removed first."""
    parent = state_folder(root) / "scratch"
    parent.mkdir(exist_ok=True)
    for left in parent.iterdir():
        owner = left.name.partition("-")[0]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(left, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=f"{os.getpid()}-", dir=parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder).absolute()


def audio_file(request: Request, wav: Path, *, original: bool) -> Path:
    """A file that holds just this clip: the corpus's own if that is wanted and there is one, or else `wav`.

    A segment, one channel and nudged audio have no file of their own. `wav` is written as 16 kHz mono 16-bit.
    """
    if original and request.path:
        return request.path.absolute()
    wav.write_bytes(encode(request.samples, "WAV"))
    return wav
