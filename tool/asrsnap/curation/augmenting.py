"""`asrsnap augment`: harder clips, derived from those in the corpus. They are written once and never made again."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from asrsnap.corpus.audio import decode, encode
from asrsnap.corpus.decoders import AudioError
from asrsnap.corpus.segments import ClipDecoder, decoding
from asrsnap.curation.editing import Additions, CorpusEdit, editing, with_progress
from asrsnap.curation.sampling import seeded_order
from asrsnap.curation.variants import Noises, Recipe, Variant, variants_of
from asrsnap.errors import AsrsnapError
from asrsnap.records.clip import Clip, select
from asrsnap.records.ids import canonical, id_problem
from asrsnap.wording import quoted

FOLDER = "augmented"


def augment(root: Path, recipe: Recipe) -> Additions:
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
