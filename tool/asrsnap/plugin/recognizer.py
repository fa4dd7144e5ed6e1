"""A project's models, for transcribing any audio on request. This is the `asr_recognizer` fixture."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from asrsnap.audio.decoders import AudioError, Samples
from asrsnap.audio.samples import decode
from asrsnap.engines.base import Failure, Request
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.languages import language_code
from asrsnap.project import Project
from asrsnap.run.workers import Worker
from asrsnap.wording import quoted

Audio = str | os.PathLike[str] | ArrayLike


class Recognizer:
    """Each model is loaded when it is first used, and kept until `close`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._workers: dict[str, Worker] = {}

    def __call__(self, audio: Audio, *, model: str | None = None, language: str = "", context: str = "") -> str:
        """The transcript of a file, or of float mono samples at 16 kHz. The model is params.yaml's first by default."""
        name = self._project.model_names([model] if model else [])[0]
        if name not in self._workers:
            self._workers[name] = Worker(make_engine(name, self._project.settings.models[name], self._project.root))
        worker = self._workers[name]
        options = worker.engine.listening_options
        # The entry's own language and context count, unless they come from a clip's columns.
        own_language = options.language if options.language != "clip" else None
        own_context = options.context if "{" not in options.context else ""
        path = Path(audio) if isinstance(audio, str | os.PathLike) else None
        request = Request(
            id="audio",
            samples=_decoded(path) if path else _checked(audio),
            language=language_code(language) or own_language or "",
            context=context or own_context,
            seed=options.seed,
            path=path,
        )
        (outcome,) = worker([request])
        if isinstance(outcome, Failure):
            raise AsrsnapError(f"{name} failed: {outcome.reason}.")
        return outcome.transcript.text

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()


def _decoded(path: Path) -> Samples:
    try:
        return decode(path)
    except AudioError as error:
        raise AsrsnapError(f"audio {quoted(str(path))} {error}.") from None


def _checked(audio: Audio) -> Samples:
    samples = np.asarray(audio)
    if samples.dtype.kind != "f" or samples.ndim != 1 or not np.isfinite(samples).all():
        raise AsrsnapError(f"Give finite float mono samples at 16 kHz; found {samples.dtype} of shape {samples.shape}.")
    return samples.astype(np.float32)
