"""The harder clips that `asrsnap augment` can derive, each with the function that makes it."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from asrsnap.corpus.audio import RATE
from asrsnap.corpus.decoders import Samples
from asrsnap.corpus.segments import ClipDecoder
from asrsnap.curation import effects
from asrsnap.curation.sampling import seeded_order
from asrsnap.errors import AsrsnapError
from asrsnap.records.clip import SILENCE, Clip, is_silence

_GAP_SECONDS = 0.5
_NOISE_ALONE_RMS = 0.05

Chance = np.random.Generator
Noises = dict[str, Samples | None]  # recordings by name; white noise has none
_Effect = Callable[[Samples, Chance], Samples]


@dataclass(frozen=True)
class Recipe:
    """The options of `asrsnap augment`."""

    slices: Sequence[str] = ()
    sample: int | None = None
    noise: Sequence[str] = ()  # "white", or files
    snr: Sequence[float] = ()
    telephone: bool = False
    codec: Sequence[str] = ()
    speed: Sequence[float] = ()
    gain: Sequence[float] = ()
    clipping: Sequence[float] = ()
    reverb: Sequence[float] = ()
    pad: Sequence[float] = ()
    silence: Sequence[float] = ()
    join: int = 0
    long: Sequence[float] = ()
    tags: Sequence[str] = ()
    seed: int = 0

    def __post_init__(self) -> None:
        """NaN compares as false with both ends of a range, so a check of the range lets it through."""
        for name in ("snr", "speed", "gain", "clipping", "reverb", "pad", "silence", "long"):
            for amount in getattr(self, name):
                if not math.isfinite(amount):
                    raise AsrsnapError(f"--{name}: {amount} is not a number. Give one such as 0.5 or 10.")


class Made(NamedTuple):
    like: Clip  # the new clip takes its reference, language, keywords and labels
    samples: Samples


class Variant(NamedTuple):
    condition: str
    name: str  # within the condition; for an effect, the id of its source
    make: Callable[[ClipDecoder, Chance], Made]


def variants_of(sources: Sequence[Clip], recipe: Recipe, noises: Noises) -> Iterator[Variant]:
    for condition, effect in _effects(recipe, noises).items():
        for clip in sources:
            yield Variant(condition, clip.id, partial(_with_effect, clip, effect))
    for seconds in recipe.silence:
        yield Variant("no-speech", f"silence-{seconds:g}s", partial(_silence, seconds))
        for kind, recording in noises.items():
            yield Variant("no-speech", f"{kind}-{seconds:g}s", partial(_noise_alone, seconds, recording))
    yield from _concatenations(sources, recipe)


def _effects(recipe: Recipe, noises: Noises) -> dict[str, _Effect]:
    """By condition."""
    chosen: dict[str, _Effect] = {}
    for (kind, recording), snr in itertools.product(noises.items(), recipe.snr):
        chosen[f"{kind}-snr{snr:g}"] = partial(_with_noise, recording, snr)
    if recipe.telephone:
        chosen["telephone"] = _fixed(effects.by_telephone)
    for codec in recipe.codec:
        chosen[f"codec-{codec}"] = _fixed(effects.through_codec, codec)
    for factor in recipe.speed:
        chosen[f"speed{factor:g}"] = _fixed(effects.at_speed, factor)
    for decibels in recipe.gain:
        chosen[f"gain{decibels:+g}db"] = _fixed(effects.with_gain, decibels)
    for share in recipe.clipping:
        chosen[f"clipping{share:g}"] = _fixed(effects.clipped, share)
    for rt60 in recipe.reverb:
        chosen[f"reverb{rt60:g}s"] = partial(_in_a_room, rt60)
    for seconds in recipe.pad:
        chosen[f"pad{seconds:g}s"] = _fixed(effects.padded, seconds, seconds)
    return chosen


def _fixed(function: Callable[..., Samples], *settings: object) -> _Effect:
    """An effect that leaves nothing to chance."""
    return lambda samples, _: function(samples, *settings)


def _with_noise(recording: Samples | None, snr: float, samples: Samples, chance: Chance) -> Samples:
    return effects.with_noise(samples, effects.noise_like(len(samples), recording, chance), snr)


def _in_a_room(rt60: float, samples: Samples, chance: Chance) -> Samples:
    return effects.in_a_room(samples, rt60, chance)


def _with_effect(clip: Clip, effect: _Effect, decode: ClipDecoder, chance: Chance) -> Made:
    return Made(clip, effect(decode(clip), chance))


def _silence(seconds: float, decode: ClipDecoder, chance: Chance) -> Made:
    return Made(Clip("", text=SILENCE), np.zeros(round(seconds * RATE), np.float32))


def _noise_alone(seconds: float, recording: Samples | None, decode: ClipDecoder, chance: Chance) -> Made:
    return Made(Clip("", text=SILENCE), effects.noise_like(round(seconds * RATE), recording, chance) * _NOISE_ALONE_RMS)


def _concatenations(sources: Sequence[Clip], recipe: Recipe) -> Iterator[Variant]:
    spoken = [clip for clip in sources if clip.text and not is_silence(clip.text)]
    spoken.sort(key=lambda clip: seeded_order(clip.id, recipe.seed))
    languages = [language for language, _ in Counter(clip.language for clip in spoken).most_common()]
    if (recipe.join and len(languages) < 2) or (recipe.long and not languages):
        raise AsrsnapError("--long needs clips with references, and --join needs them in two languages.")
    by_language = {language: [clip for clip in spoken if clip.language == language] for language in languages}
    turns = {language: itertools.cycle(clips) for language, clips in by_language.items()}
    pairs = itertools.islice(itertools.cycle(itertools.permutations(languages, 2)), recipe.join)
    for number, (first, second) in enumerate(pairs, 1):
        both = [next(turns[first]), next(turns[second])]
        yield Variant("joined", f"{first}-{second}-{number}", partial(_one_after_another, both, np.inf))
    for minutes in recipe.long:
        commonest = languages[0]
        make = partial(_one_after_another, itertools.cycle(by_language[commonest]), 60 * minutes)
        yield Variant("long", f"{commonest or 'speech'}-{minutes:g}min", make)


def _one_after_another(clips: Iterable[Clip], seconds: float, decode: ClipDecoder, chance: Chance) -> Made:
    """Until the clips run out, or fill this many seconds."""
    used, pieces, length = [], [], 0
    for clip in clips:
        used.append(clip)
        pieces.append(effects.padded(decode(clip), 0, _GAP_SECONDS))
        length += len(pieces[-1])
        if length >= seconds * RATE:
            break
    like = Clip(
        id="",
        text=" ".join(clip.text for clip in used),
        language=used[0].language,
        keywords=tuple(dict.fromkeys(keyword for clip in used for keyword in clip.keywords)),
    )
    return Made(like, np.concatenate(pieces))
