"""Deriving harder clips from the ones in the corpus. They are written as files, and never made again."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from asrsnap.corpus.audio import RATE, AudioError, Samples, decode, decode_clip, encode
from asrsnap.curation import effects
from asrsnap.curation.editing import CorpusEdit
from asrsnap.curation.importing import seeded_order
from asrsnap.errors import AsrsnapError
from asrsnap.records.clip import SILENCE, Clip, is_silence
from asrsnap.records.ids import id_problem
from asrsnap.wording import quoted

FOLDER = "augmented"
_GAP_SECONDS = 0.5
_NOISE_ALONE_RMS = 0.05

Chance = np.random.Generator
Effect = Callable[[Samples, Chance], Samples]
Maker = Callable[[Chance], tuple[Clip, Samples]]


@dataclass(frozen=True)
class Recipe:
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


def augment(edit: CorpusEdit, sources: Sequence[Clip], recipe: Recipe) -> Iterator[None]:
    """Yields once for each variant."""
    for condition, stem, make in _variants(edit.corpus, sources, recipe):
        name = f"{condition}/{stem}" + (f"-seed{recipe.seed}" if recipe.seed else "")
        if there := edit.existing(name):
            edit.present += 1
            if (source := edit.existing(stem)) and source.text != there.text:
                edit.skip(name, "its reference is no longer its source's; edit it in clips.csv")
        elif problem := id_problem(name):
            edit.skip(name, problem)
        else:
            try:
                clip, samples = make(np.random.default_rng(list(seeded_order(name, recipe.seed))))
            except AsrsnapError as error:
                edit.skip(name, f"its audio {error}" if isinstance(error, AudioError) else str(error))
            else:
                whole = replace(clip, id=name, audio=f"{FOLDER}/{name}.flac", start=None, end=None, channel=None)
                edit.add(
                    replace(whole, tags=tuple(recipe.tags), labels={**clip.labels, "condition": condition}),
                    encode(samples, "FLAC"),
                )
        yield


def _variants(corpus: Path, sources: Sequence[Clip], recipe: Recipe) -> Iterator[tuple[str, str, Maker]]:
    noises = dict(map(_noise, recipe.noise or (["white"] if recipe.snr else [])))
    for condition, effect in _effects(recipe, noises).items():
        yield from ((condition, clip.id, partial(_affected, corpus, clip, effect)) for clip in sources)
    for seconds in recipe.silence:
        yield "no-speech", f"silence-{seconds:g}s", partial(_no_speech, seconds, 0, None)
        for kind, recording in noises.items():
            yield "no-speech", f"{kind}-{seconds:g}s", partial(_no_speech, seconds, _NOISE_ALONE_RMS, recording)
    spoken = sorted(
        (c for c in sources if c.text and not is_silence(c.text)), key=lambda c: seeded_order(c.id, recipe.seed)
    )
    languages = [language for language, _ in Counter(clip.language for clip in spoken).most_common()]
    if (recipe.join and len(languages) < 2) or (recipe.long and not languages):
        raise AsrsnapError("--long needs clips with references, and --join needs them in two languages.")
    by_language = {language: itertools.cycle([c for c in spoken if c.language == language]) for language in languages}
    for number, pair in zip(range(1, recipe.join + 1), itertools.cycle(itertools.permutations(languages, 2))):
        yield (
            "joined",
            f"{'-'.join(pair)}-{number}",
            partial(_joined, corpus, iter([next(by_language[one]) for one in pair]), np.inf),
        )
    for minutes in recipe.long:
        same = itertools.cycle([clip for clip in spoken if clip.language == languages[0]])
        yield "long", f"{languages[0] or 'speech'}-{minutes:g}min", partial(_joined, corpus, same, 60 * minutes)


def _noise(written: str) -> tuple[str, Samples | None]:
    try:
        return ("white", None) if written == "white" else (Path(written).stem, decode(Path(written)))
    except AudioError as error:
        raise AsrsnapError(f"--noise: {quoted(written)} {error}.") from None


def _effects(recipe: Recipe, noises: dict[str, Samples | None]) -> dict[str, Effect]:
    def plain(function: Callable[..., Samples], *settings: object) -> Effect:
        return lambda samples, _: function(samples, *settings)

    def noisy(recording: Samples | None, snr: float) -> Effect:
        return lambda samples, chance: effects.with_noise(
            samples, effects.noise_like(len(samples), recording, chance), snr
        )

    def room(rt60: float) -> Effect:
        return lambda samples, chance: effects.in_a_room(samples, rt60, chance)

    return {
        **{f"{kind}-snr{snr:g}": noisy(recording, snr) for kind, recording in noises.items() for snr in recipe.snr},
        **({"telephone": plain(effects.by_telephone)} if recipe.telephone else {}),
        **{f"codec-{codec}": plain(effects.through_codec, codec) for codec in recipe.codec},
        **{f"speed{factor:g}": plain(effects.at_speed, factor) for factor in recipe.speed},
        **{f"gain{decibels:+g}db": plain(effects.with_gain, decibels) for decibels in recipe.gain},
        **{f"clipping{share:g}": plain(effects.clipped, share) for share in recipe.clipping},
        **{f"reverb{rt60:g}s": room(rt60) for rt60 in recipe.reverb},
        **{f"pad{seconds:g}s": plain(effects.padded, seconds, seconds) for seconds in recipe.pad},
    }


def _affected(corpus: Path, clip: Clip, effect: Effect, chance: Chance) -> tuple[Clip, Samples]:
    return clip, effect(decode_clip(corpus, clip), chance)


def _no_speech(seconds: float, level: float, recording: Samples | None, chance: Chance) -> tuple[Clip, Samples]:
    return Clip("", text=SILENCE), effects.noise_like(round(seconds * RATE), recording, chance) * level


def _joined(corpus: Path, clips: Iterator[Clip], seconds: float, _: Chance) -> tuple[Clip, Samples]:
    """One after another, until they run out or fill this many seconds."""
    used, pieces, length = [], [], 0
    while length < seconds * RATE and (clip := next(clips, None)):
        used.append(clip)
        pieces.append(effects.padded(decode_clip(corpus, clip), 0, _GAP_SECONDS))
        length += len(pieces[-1])
    keywords = tuple(dict.fromkeys(keyword for clip in used for keyword in clip.keywords))
    return Clip(
        "", text=" ".join(clip.text for clip in used), language=used[0].language, keywords=keywords
    ), np.concatenate(pieces)
