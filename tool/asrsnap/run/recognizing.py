"""A project's models, for transcribing any audio on request."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from asrsnap.corpus.audio import AudioError, Samples, decode
from asrsnap.engines.protocol import Failure, ListeningOptions, Request
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.languages import language_code
from asrsnap.project import Project
from asrsnap.run.worker import Worker
from asrsnap.wording import quoted


class Recognizer:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._workers: dict[str, Worker] = {}

    def __call__(
        self,
        audio: str | os.PathLike[str] | ArrayLike,
        *,
        model: str | None = None,
        language: str = "",
        context: str = "",
    ) -> str:
        """`audio` is a file, or float mono samples at 16 kHz. The model is the first in params.yaml unless named."""
        name = self._project.model_names([model] if model else [])[0]
        if name not in self._workers:
            self._workers[name] = Worker(make_engine(name, self._project.settings.models[name], self._project.root))
        options = self._workers[name].engine.options
        if not isinstance(options, ListeningOptions):
            raise AsrsnapError(f"{name} is a file of transcripts, and cannot listen to audio.")
        forced = language_code(language) or ("" if options.language == "clip" else options.language or "")
        context = context or ("" if "{" in options.context else options.context)
        (outcome,) = self._workers[name]([Request("audio", _samples(audio), forced, context, options.seed)])
        if isinstance(outcome, Failure):
            raise AsrsnapError(f"{name} failed: {outcome.reason}.")
        return outcome.transcript.text

    def close(self) -> None:
        for worker in self._workers.values():
            worker.engine.close()


def _samples(audio: str | os.PathLike[str] | ArrayLike) -> Samples:
    if isinstance(audio, str | os.PathLike):
        try:
            return decode(Path(audio))
        except AudioError as error:
            raise AsrsnapError(f"audio {quoted(str(audio))} {error}.") from None
    samples = np.asarray(audio)
    if samples.dtype.kind != "f" or samples.ndim != 1 or not np.isfinite(samples).all():
        raise AsrsnapError(f"Give finite float mono samples at 16 kHz; found {samples.dtype} of shape {samples.shape}.")
    return samples.astype(np.float32)
