"""`asrsnap augment`: harder clips, derived from those in the corpus. They are written once and never made again."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np

from asrsnap.audio import effects
from asrsnap.audio.decoders import AudioError, Samples
from asrsnap.audio.samples import RATE, ClipDecoder, decode, decoding, encode
from asrsnap.commands.corpus_edits import Additions, CorpusEdit, editing, print_additions, seeded_order, with_progress
from asrsnap.commands.shared import Amount, Decorator, here, seed_option, slice_option, tag_option
from asrsnap.errors import AsrsnapError
from asrsnap.records.clip import SILENCE, Clip, is_silence, select
from asrsnap.records.ids import canonical, id_problem
from asrsnap.wording import quoted

_GAP_SECONDS = 0.5
_NOISE_ALONE_RMS = 0.05

Chance = np.random.Generator

FOLDER = "augmented"


def _amounts(name: str, *, within: tuple[float, float], metavar: str, help: str) -> Decorator:
    return click.option(name, multiple=True, type=Amount(*within), metavar=metavar, help=help)


@click.command()
@slice_option
@click.option("--sample", type=click.IntRange(1), help="Derive from only this many clips.")
@_amounts("--snr", within=(-30, 80), metavar="DB", help="Add noise at this signal-to-noise ratio.")
@click.option("--noise", multiple=True, metavar="white|FILE", help="The noise or music for --snr and --silence.")
@click.option("--telephone", is_flag=True, help="300 to 3400 Hz, through mu-law.")
@click.option("--codec", multiple=True, type=click.Choice(["opus", "mp3", "vorbis", "gsm"]))
@_amounts("--speed", within=(0.25, 4), metavar="FACTOR", help="Play faster or slower.")
@_amounts("--gain", within=(-60, 60), metavar="DB", help="Louder or quieter; past full scale it clips.")
@_amounts("--clipping", within=(0.0001, 0.5), metavar="SHARE", help="Flatten this share of the samples.")
@_amounts("--reverb", within=(0.05, 10), metavar="SECONDS", help="A room with this RT60.")
@_amounts("--pad", within=(0.01, 600), metavar="SECONDS", help="Silence before and after.")
@_amounts("--silence", within=(0.1, 600), metavar="SECONDS", help="A clip with no speech, and each --noise alone.")
@click.option("--join", type=click.IntRange(0, 10_000), default=0, metavar="N", help="Clips that join two languages.")
@_amounts("--long", within=(0.1, 180), metavar="MINUTES", help="One recording made of many clips.")
@tag_option
@seed_option
def augment(**options: Any) -> None:
    """Derive harder clips from the ones you have.

    Each value makes one `condition`, and most options can be repeated: --snr 20 --snr 10 --telephone
    """

    if options["noise"] and not (options["snr"] or options["silence"]):
        raise click.UsageError("--noise goes with --snr or --silence.")
    if not any(value for name, value in options.items() if name not in ("slices", "sample", "tags", "seed")):
        raise click.UsageError("name at least one effect, such as --snr 10.")
    print_additions(derive_clips(here().root, Recipe(**options)))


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


def derive_clips(root: Path, recipe: Recipe) -> Additions:
    noises = _read_noises(recipe)
    with editing(root) as edit:
        sources = _sources(list(edit.clips), recipe)
        with decoding(edit.corpus, sources) as decode_source:
            for variant in with_progress(list(variants_of(sources, recipe, noises))):
                _add_variant(edit, variant, recipe, decode_source)
    return edit.result


def _read_noises(recipe: Recipe) -> Noises:
    if recipe.snr and not recipe.noise:
        return {"white": None}
    noises: Noises = {}
    first_uses: dict[str, str] = {}
    for written in recipe.noise:
        # The name of a noise is a part of its clips' ids, in which case and the form of accents do not count.
        name = canonical(Path(written).stem)
        earlier = first_uses.setdefault(name.casefold(), written)
        if Path(earlier).resolve() != Path(written).resolve():
            raise AsrsnapError(
                f"--noise: {quoted(earlier)} and {quoted(written)} would give their clips the same ids. Rename one."
            )
        try:
            noises[name] = None if written == "white" else decode(Path(written))
        except AudioError as error:
            raise AsrsnapError(f"--noise: {quoted(written)} {error}.") from None
    return noises


def _sources(clips: Sequence[Clip], recipe: Recipe) -> list[Clip]:
    chosen = select(clips, recipe.slices)
    originals = [clip for clip in chosen if clip.audio and not clip.audio.startswith(f"{FOLDER}/")]
    if not recipe.sample:
        return originals
    return sorted(originals, key=lambda clip: seeded_order(clip.id, recipe.seed))[: recipe.sample]


def _add_variant(edit: CorpusEdit, variant: Variant, recipe: Recipe, decode_source: ClipDecoder) -> None:
    name = f"{variant.condition}/{variant.name}"
    if recipe.seed:
        name += f"-seed{recipe.seed}"
    existing = edit.existing(name)
    if existing:
        edit.result.present += 1
        source = edit.existing(variant.name)
        if source and source.text != existing.text:
            edit.skip(name, "its reference is no longer its source's; edit it in clips.csv")
        return
    problem = id_problem(name)
    if problem:
        edit.skip(name, problem)
        return
    try:
        made = variant.make(decode_source, np.random.default_rng(list(seeded_order(name, recipe.seed))))
    except AsrsnapError as error:
        edit.skip(name, f"its audio {error}" if isinstance(error, AudioError) else str(error))
        return
    clip = replace(
        made.like,
        id=name,
        audio=f"{FOLDER}/{name}.flac",
        start=None,
        end=None,
        channel=None,
        tags=tuple(recipe.tags),
        labels={**made.like.labels, "condition": variant.condition},
    )
    edit.add(clip, encode(made.samples, "FLAC"))
