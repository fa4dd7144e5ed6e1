"""Decoding many clips, some of which are segments of the same recording.

A compressed recording can only be read from its start, so cutting each segment out separately would take quadratic
time. When the first segment of such a recording is asked for, all of them are cut out in one pass and wait in a
temporary file. Clips may therefore be asked for in any order, and memory holds one at a time.
"""

import os
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np

from asrsnap.corpus.audio import cut_parts, decode
from asrsnap.corpus.decoders import AudioError, Samples, open_stream
from asrsnap.records.clip import Clip, Part

ClipDecoder = Callable[[Clip], Samples]


@contextmanager
def decoding(corpus: Path, clips: Iterable[Clip]) -> Iterator[ClipDecoder]:
    """A function that gives what `decode_clip` would, and decodes a recording once for all of these clips."""
    with ExitStack() as cleanup:
        yield _Segments(corpus, clips, cleanup).decode


class _Segments:
    def __init__(self, corpus: Path, clips: Iterable[Clip], cleanup: ExitStack) -> None:
        self._corpus = corpus
        self._cleanup = cleanup
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None
        # By recording and part: where its samples are in the file, or why there are none.
        self._kept: dict[str, dict[Part, int | AudioError]] = {}
        self._uncut: dict[str, set[Part]] = {}
        for clip in clips:
            self._uncut.setdefault(clip.audio, set()).add(clip.part)

    def decode(self, clip: Clip) -> Samples:
        with self._lock:
            parts = self._uncut.pop(clip.audio, set())
            if len(parts) > 1:
                with suppress(OSError):  # with no room to keep them, segments are decoded one by one
                    self._cut_and_keep(clip.audio, parts)
            kept = self._kept.get(clip.audio, {}).get(clip.part)
            if isinstance(kept, AudioError):
                raise kept
            if kept is not None:
                return self._load(kept)
        return decode(self._corpus / clip.audio, *clip.part)

    def _cut_and_keep(self, recording: str, parts: set[Part]) -> None:
        with open_stream(self._corpus / recording) as stream:
            if stream.seek:
                return
            kept = self._kept.setdefault(recording, {})
            for part, result in cut_parts(stream, parts):
                kept[part] = result if isinstance(result, AudioError) else self._save(result)

    def _save(self, samples: Samples) -> int:
        if self._file is None:
            self._file = self._cleanup.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
        offset = self._file.seek(0, os.SEEK_END)
        np.save(self._file, samples)
        return offset

    def _load(self, offset: int) -> Samples:
        assert self._file is not None
        self._file.seek(offset)
        samples: Samples = np.load(self._file)
        return samples
