"""A project's models, for transcribing any audio on request. This is the `asr_recognizer` fixture."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from asrsnap.audio.decoders import AudioError, Samples
from asrsnap.audio.samples import decode
from asrsnap.engines.base import Failure, ListeningOptions, Request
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
        worker = self._worker(name)
        options = worker.engine.listening_options
        path = Path(audio) if isinstance(audio, str | os.PathLike) else None
        request = Request(
            id="audio",
            samples=_decoded(path) if path else _checked(audio),
            language=language_code(language) or _fixed_language(options),
            context=context or _fixed_context(options),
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

    def _worker(self, name: str) -> Worker:
        if name not in self._workers:
            self._workers[name] = Worker(make_engine(name, self._project.settings.models[name], self._project.root))
        return self._workers[name]


def _fixed_language(options: ListeningOptions) -> str:
    """The language that params.yaml forces, unless it comes from a clip."""
    return options.language if options.language and options.language != "clip" else ""


def _fixed_context(options: ListeningOptions) -> str:
    """The context in params.yaml, unless it is a template over a clip's columns."""
    return "" if "{" in options.context else options.context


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
