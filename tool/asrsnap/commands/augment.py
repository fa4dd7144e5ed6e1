"""`asrsnap augment`: harder clips, derived from those in the corpus. They are written once and never made again."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import click
import numpy as np

from asrsnap.audio import effects
from asrsnap.audio.decoders import AudioError, Samples
from asrsnap.audio.samples import RATE, ClipDecoder, decode, decoding, encode
from asrsnap.commands.corpus_edits import CorpusEdit, editing, seeded_order, with_progress
from asrsnap.commands.shared import Decorator, NumberRange, here, seed_option, slice_option, tag_option
from asrsnap.errors import AsrsnapError
from asrsnap.records.clip import SILENCE, Clip, is_silence, select
from asrsnap.records.ids import canonical, id_problem
from asrsnap.wording import quoted

FOLDER = "augmented"
_GAP_SECONDS = 0.5
_NOISE_ALONE_RMS = 0.05

_Chance = np.random.Generator
_Noises = dict[str, Samples | None]  # recordings by name; white noise has none
_Made = tuple[Clip, Samples]  # the new clip takes this one's reference, language, keywords and labels


class _Variant(NamedTuple):
    condition: str
    name: str  # within the condition; for an effect, the id of its source
    make: Callable[[_Chance], _Made]
    has_noise: bool = False


def _amounts(name: str, *, within: tuple[float, float], metavar: str, help: str) -> Decorator:
    return click.option(name, multiple=True, type=NumberRange(*within), metavar=metavar, help=help)


@click.command()
@slice_option
@click.option("--sample", type=click.IntRange(1), help="Derive from only this many clips.")
@_amounts("--snr", within=(-30, 80), metavar="DB", help="Add noise at this signal-to-noise ratio.")
@click.option("--noise", multiple=True, metavar="white|FILE", help="The noise or music for --snr and --silence.")
@click.option("--telephone", is_flag=True, help="300 to 3400 Hz, through mu-law.")
@click.option("--codec", multiple=True, type=click.Choice(list(effects.CODECS)))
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
def augment(slices: Sequence[str], sample: int | None, tags: tuple[str, ...], seed: int, **options: Any) -> None:
    """Derive harder clips from the ones you have.

    Each value makes one `condition`, and most options can be repeated: --snr 20 --snr 10 --telephone
    """
    asked = SimpleNamespace(**options)
    if asked.noise and not (asked.snr or asked.silence):
        raise click.UsageError("--noise goes with --snr or --silence.")
    if not any(options.values()):
        raise click.UsageError("name at least one effect, such as --snr 10.")
    noises = _read_noises(asked.noise or (["white"] if asked.snr else []))
    with editing(here().root) as edit:
        clips = [clip for clip in select(edit.clips, slices) if clip.audio and not clip.audio.startswith(f"{FOLDER}/")]
        shuffled = sorted(clips, key=lambda clip: seeded_order(clip.id, seed))[:sample]
        sources = shuffled if sample else clips
        with decoding(edit.corpus, sources) as read:
            variants = [
                *_with_effects(sources, asked, noises, read),
                *_without_speech(asked.silence, noises),
                *_concatenations(shuffled, asked, read),
            ]
            for variant in with_progress(variants):
                _add(edit, variant, tags=tags, seed=seed)


def _read_noises(files: Sequence[str]) -> _Noises:
    noises: _Noises = {}
    first_uses: dict[str, str] = {}
    for written in files:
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


def _with_effects(clips: list[Clip], asked: SimpleNamespace, noises: _Noises, read: ClipDecoder) -> Iterator[_Variant]:
    def noisy(samples: Samples, chance: _Chance, kind: str, snr: float) -> Samples:
        return effects.with_noise(samples, effects.noise_like(len(samples), noises[kind], chance), snr)

    def fixed(effect: Callable[..., Samples], *settings: object) -> Callable[[Samples, _Chance], Samples]:
        return lambda samples, _: effect(samples, *settings)

    def make(clip: Clip, condition: str, chance: _Chance) -> _Made:
        return clip, by_condition[condition](read(clip), chance)

    with_noise = {f"{kind}-snr{snr:g}": partial(noisy, kind=kind, snr=snr) for kind in noises for snr in asked.snr}
    by_condition: dict[str, Callable[[Samples, _Chance], Samples]] = {
        **with_noise,
        **({"telephone": fixed(effects.by_telephone)} if asked.telephone else {}),
        **{f"codec-{codec}": fixed(effects.through_codec, codec) for codec in asked.codec},
        **{f"speed{factor:g}": fixed(effects.at_speed, factor) for factor in asked.speed},
        **{f"gain{decibels:+g}db": fixed(effects.with_gain, decibels) for decibels in asked.gain},
        **{f"clipping{share:g}": fixed(effects.clipped, share) for share in asked.clipping},
        **{f"reverb{rt60:g}s": partial(effects.in_a_room, rt60=rt60) for rt60 in asked.reverb},
        **{f"pad{seconds:g}s": fixed(effects.padded, seconds, seconds) for seconds in asked.pad},
    }
    for condition, clip in itertools.product(by_condition, clips):
        yield _Variant(condition, clip.id, partial(make, clip, condition), has_noise=condition in with_noise)


def _without_speech(lengths: Sequence[float], noises: _Noises) -> Iterator[_Variant]:
    def make(seconds: float, kind: str | None, chance: _Chance) -> _Made:
        length = round(seconds * RATE)
        noise = np.zeros(length, np.float32) if kind is None else effects.noise_like(length, noises[kind], chance)
        return Clip("", text=SILENCE), noise * _NOISE_ALONE_RMS

    for seconds, kind in itertools.product(lengths, [None, *noises]):
        yield _Variant("no-speech", f"{kind or 'silence'}-{seconds:g}s", partial(make, seconds, kind), has_noise=True)


def _concatenations(clips: list[Clip], asked: SimpleNamespace, read: ClipDecoder) -> Iterator[_Variant]:
    spoken = [clip for clip in clips if clip.text and not is_silence(clip.text)]
    languages = [language for language, _ in Counter(clip.language for clip in spoken).most_common()]
    if (asked.join and len(languages) < 2) or (asked.long and not languages):
        raise AsrsnapError("--long needs clips with references, and --join needs them in two languages.")
    by_language = {language: [clip for clip in spoken if clip.language == language] for language in languages}
    turns = {language: itertools.cycle(clips) for language, clips in by_language.items()}
    pairs = itertools.islice(itertools.cycle(itertools.permutations(languages, 2)), asked.join)
    for number, (first, second) in enumerate(pairs, 1):
        make = partial(_one_after_another, [next(turns[first]), next(turns[second])], np.inf, read)
        yield _Variant("joined", f"{first}-{second}-{number}", make)
    for minutes in asked.long:
        make = partial(_one_after_another, itertools.cycle(by_language[languages[0]]), 60 * minutes, read)
        yield _Variant("long", f"{languages[0] or 'speech'}-{minutes:g}min", make)


def _one_after_another(clips: Iterable[Clip], seconds: float, read: ClipDecoder, _: _Chance) -> _Made:
    """Until the clips run out, or fill this many seconds."""
    used, pieces, length = [], [], 0
    for clip in clips:
        used.append(clip)
        pieces.append(effects.padded(read(clip), 0, _GAP_SECONDS))
        length += len(pieces[-1])
        if length >= seconds * RATE:
            break
    keywords = tuple(dict.fromkeys(keyword for clip in used for keyword in clip.keywords))
    like = Clip("", text=" ".join(clip.text for clip in used), language=used[0].language, keywords=keywords)
    return like, np.concatenate(pieces)


def _add(edit: CorpusEdit, variant: _Variant, *, tags: tuple[str, ...], seed: int) -> None:
    name = f"{variant.condition}/{variant.name}" + (f"-seed{seed}" if seed else "")
    existing, source = edit.existing(name), edit.existing(variant.name)
    chance = np.random.default_rng(list(seeded_order(existing.id if existing else name, seed)))
    if existing:
        if variant.has_noise:
            _refuse_other_noise(edit.corpus, existing, partial(variant.make, chance))
        edit.present += 1
        if source and source.text != existing.text:
            edit.skip(name, "its reference is no longer its source's; edit it in clips.csv")
        return
    if problem := id_problem(name):
        edit.skip(name, problem)
        return
    try:
        like, samples = variant.make(chance)
    except AsrsnapError as error:
        edit.skip(name, error)
        return
    whole = replace(like, id=name, audio=f"{FOLDER}/{name}.flac", start=None, end=None, channel=None)
    edit.add(replace(whole, tags=tags, labels={**like.labels, "condition": variant.condition}), encode(samples, "FLAC"))


def _refuse_other_noise(corpus: Path, existing: Clip, make: Callable[[], _Made]) -> None:
    """An id holds only the name of its noise. So the clip is mixed again, to see whether it has this noise."""
    try:
        stored, (_, fresh) = decode(corpus / existing.audio), make()
    except AsrsnapError:
        return  # audio that cannot be read is for a run to report
    if len(fresh) != len(stored) or effects.rms(np.clip(fresh, -1, 1) - stored) > 2 * effects.ONE_BIT:
        raise AsrsnapError(
            f"The clip {quoted(existing.id)} was made from another noise of that name, or from other speech. Nothing "
            "was added. Rename the noise's file, or delete the earlier clips with `asrsnap remove`."
        )
