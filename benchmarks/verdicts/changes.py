"""The changes that the verdict benchmark makes to a model, its options or its audio.

A harmless change is one that a team would not want to be told of, and a harmful one is one that it would. The labels
are model-labelled, from the nature of each change and before any was run. A third of each kind is held out: no rule
or threshold may be fitted to it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import soxr

from asrsnap.audio import effects
from asrsnap.audio.decoders import Samples
from asrsnap.audio.effects import NUDGES
from asrsnap.audio.samples import RATE


@dataclass(frozen=True)
class Subject:
    """A model that the changes are made to."""

    name: str
    source: str
    options: dict[str, Any]
    language: str | None = None  # the only one that it knows


# The token limit is above what 30 s of speech needs. It only shortens the loops of a damaged model.
_WHISPER_OPTIONS = {"device": "cpu", "max_new_tokens": 160}
SUBJECTS = (
    Subject("whisper-tiny", "openai/whisper-tiny", _WHISPER_OPTIONS),
    Subject("whisper-base", "openai/whisper-base", _WHISPER_OPTIONS),
    Subject("wav2vec2-base", "facebook/wav2vec2-base-960h", {"device": "cpu", "batch_size": 1}, language="en"),
)
_WHISPERS = ("whisper-tiny", "whisper-base")


@dataclass(frozen=True, kw_only=True)
class Change:
    name: str
    description: str
    harmless: bool
    held_out: bool = False
    options: dict[str, Any] = field(default_factory=dict)  # of the engine
    audio: Callable[[Samples], Samples] | None = None
    weights: Callable[[Any], None] | None = None  # alters the loaded torch model
    only_for: tuple[str, ...] = ()  # the subjects for which it makes sense, if not all

    def applies_to(self, subject: Subject) -> bool:
        return not self.only_for or subject.name in self.only_for


def quantize(model: Any, *, bits: int) -> None:
    """Round every linear layer but the output layer to this many bits, with one scale for each row."""
    import torch

    largest = 2 ** (bits - 1) - 1
    for name, layer in model.named_modules():
        if isinstance(layer, torch.nn.Linear) and name not in ("proj_out", "lm_head"):
            weight = layer.weight.data
            step = weight.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / largest
            layer.weight.data = (weight / step).round() * step


def _drop_a_layer(model: Any) -> None:
    layers = model.base_model.encoder.layers
    del layers[len(layers) // 2]


def _through_48_khz(samples: Samples) -> Samples:
    there = soxr.resample(samples, RATE, 48_000, quality="VHQ")
    return soxr.resample(there, 48_000, RATE, quality="VHQ")


def _without_the_tail(samples: Samples) -> Samples:
    return samples[: -min(round(0.8 * RATE), len(samples) // 2)]


def _without_the_head(samples: Samples) -> Samples:
    return samples[min(round(0.8 * RATE), len(samples) // 2) :]


def _with_noise(samples: Samples) -> Samples:
    noise = effects.noise_like(len(samples), None, np.random.default_rng(len(samples)))
    return effects.with_noise(samples, noise, snr=15)


BASELINE = Change(name="baseline", description="no change", harmless=True)

NUDGED = tuple(
    Change(name=f"nudge-{name}", description="one of the noise floor's nudges", harmless=True, audio=nudge)
    for name, nudge in NUDGES.items()
)

_harmless = partial(Change, harmless=True)
HARMLESS = (
    _harmless(name="bfloat16", description="computed in bfloat16", options={"dtype": "bfloat16"}),
    _harmless(name="eager-attention", description="another attention kernel", options={"attention": "eager"}),
    _harmless(name="batch-3", description="batches of 3, not 8", options={"batch_size": 3}, only_for=_WHISPERS),
    _harmless(name="shift", description="2.5 ms earlier", audio=lambda samples: samples[40:]),
    _harmless(name="resampler", description="through 48 kHz and back", audio=_through_48_khz),
    _harmless(
        name="gain", description="1 dB louder", audio=lambda samples: effects.with_gain(samples, 1), held_out=True
    ),
    _harmless(name="weights-8-bit", description="weights in 8 bits", weights=partial(quantize, bits=8), held_out=True),
)

_harmful = partial(Change, harmless=False)
HARMFUL = (
    _harmful(name="weights-5-bit", description="weights in 5 bits", weights=partial(quantize, bits=5)),
    _harmful(name="tail-cut", description="the last 0.8 s lost", audio=_without_the_tail),
    _harmful(name="noise", description="white noise, 15 dB down", audio=_with_noise),
    _harmful(name="telephone", description="through a telephone line", audio=effects.by_telephone),
    _harmful(
        name="wrong-rate",
        description="48 kHz audio taken for 44.1 kHz",
        audio=lambda samples: effects.at_speed(samples, 44.1 / 48),
    ),
    _harmful(name="token-limit", description="at most 32 tokens", options={"max_new_tokens": 32}, only_for=_WHISPERS),
    _harmful(name="layer-dropped", description="a layer lost", weights=_drop_a_layer, only_for=("wav2vec2-base",)),
    _harmful(name="weights-4-bit", description="weights in 4 bits", weights=partial(quantize, bits=4), held_out=True),
    _harmful(name="head-cut", description="the first 0.8 s lost", audio=_without_the_head, held_out=True),
    _harmful(
        name="clipping",
        description="a fifth of the samples clipped",
        audio=lambda samples: effects.clipped(samples, 0.2),
        held_out=True,
    ),
)

CHANGES = (BASELINE, *NUDGED, *HARMLESS, *HARMFUL)
