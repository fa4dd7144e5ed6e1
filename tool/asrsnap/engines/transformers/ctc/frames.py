"""Running a CTC model over audio of any length, to get a row of logits for each frame."""

from functools import cached_property
from typing import Any

import numpy as np
import torch

from asrsnap.corpus.audio import RATE, Samples

CHUNK_SAMPLES = 30 * RATE  # attention over a whole long recording would not fit in memory
_OVERLAP_SAMPLES = 5 * RATE  # at each inner edge of a chunk: the model is given it, but its frames are dropped
_PROBE_SAMPLES = 20_480  # a whole number of frames, if a frame is 10, 20, 40 or 80 ms


class Frames:
    """Long audio is cut as the transformers pipeline cuts it, which the pipeline can do only for some models."""

    def __init__(self, model: Any, feature_extractor: Any) -> None:
        self._model = model
        self._feature_extractor = feature_extractor

    @cached_property
    def samples_per_frame(self) -> int:
        """Measured, since the architectures state it in different units, or not at all."""
        noise = np.random.default_rng(0).normal(0, 0.1, 2 * _PROBE_SAMPLES).astype(np.float32)
        more_frames = len(self._of_chunk(noise)) - len(self._of_chunk(noise[:_PROBE_SAMPLES]))
        return round(_PROBE_SAMPLES / more_frames)

    def logits(self, samples: Samples) -> torch.Tensor:
        if len(samples) <= CHUNK_SAMPLES:
            return self._of_chunk(samples)
        frame = self.samples_per_frame
        length = round(CHUNK_SAMPLES / frame) * frame
        overlap = round(_OVERLAP_SAMPLES / frame)  # in frames
        pieces = []
        for start in range(0, len(samples), length - 2 * overlap * frame):
            logits = self._of_chunk(samples[start : start + length])
            first = overlap if start else 0
            if start + length >= len(samples):
                pieces.append(logits[first:])
                break
            pieces.append(logits[first : length // frame - overlap])
        return torch.cat(pieces)

    def _of_chunk(self, samples: Samples) -> torch.Tensor:
        inputs = self._feature_extractor(samples, sampling_rate=RATE, return_tensors="pt", return_attention_mask=True)
        inputs = inputs.to(self._model.device).to(self._model.dtype)
        output = self._model(inputs[self._model.main_input_name], attention_mask=inputs["attention_mask"])
        return output.logits[0].float().cpu()
