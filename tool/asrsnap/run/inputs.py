"""What a model is given for one clip, and the cache key that follows from it."""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict

from asrsnap.corpus.manifest import COLUMNS, cells_of
from asrsnap.corpus.table import column_name
from asrsnap.engines.protocol import Engine, ListeningOptions
from asrsnap.records.clip import Clip
from asrsnap.records.provenance import Provenance
from asrsnap.records.run import Sent
from asrsnap.run.cache import Cache
from asrsnap.wording import quoted, suggestion

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]+)\}")
# These reach the key by what they amount to for each clip, so that changing one spares the clips that it leaves alone.
_RESOLVED_PER_CLIP = ("language", "context", "seed", "runs")


def sender(engine: Engine, clips: Sequence[Clip]) -> Callable[[Clip], Sent]:
    options = engine.options
    template, language = (options.context, options.language) if isinstance(options, ListeningOptions) else ("", None)
    columns = {*COLUMNS, *(column for clip in clips for column in clip.labels)}
    for name in filter(None, _PLACEHOLDER.findall(template)):
        if column_name(name) not in columns:
            raise engine.error(
                "options.context", f"clips.csv has no column {quoted(name)}. {suggestion(name, columns)}"
            )

    def context(clip: Clip) -> str:
        if template in ("", "{context}"):
            return template and clip.context
        cells = cells_of(clip) | {"keywords": ", ".join(clip.keywords), "tags": ", ".join(clip.tags)}
        return _PLACEHOLDER.sub(
            lambda found: cells.get(column_name(found[1]), "") if found[1] else found[0][0], template
        )

    def sent(clip: Clip) -> Sent:
        fields = {
            "audio": clip.audio,
            "start": clip.start,
            "end": clip.end,
            "channel": clip.channel,
            "language": clip.language if language == "clip" else language,
            "context": context(clip),
        }
        return {key: value for key, value in fields.items() if value is not None and value != ""}

    return sent


def audio_digest(corpus: str, clip: Clip, cache: Cache) -> str | None:
    """Of the file and the part of it that is the clip; None if the file is not here."""
    try:
        digest = cache.digest(f"{corpus}/{clip.audio}") if clip.audio else None
    except (OSError, ValueError):
        return None
    if digest and (part := (clip.start, clip.end, clip.channel)) != (None, None, None):
        return hashlib.sha256(f"{digest} {part}".encode()).hexdigest()
    return digest


def key_maker(provenance: Provenance) -> Callable[[str, Sent, int], str]:
    options = {key: value for key, value in provenance.options.items() if key not in _RESOLVED_PER_CLIP}
    model = hashlib.sha256(json.dumps(asdict(provenance) | {"options": options}, sort_keys=True).encode()).hexdigest()

    def key(audio: str, sent: Sent, seed: int) -> str:
        said = f"{model} {audio} {seed} {sent.get('language', '')} {sent.get('context', '')}"
        return hashlib.sha256(said.encode(errors="surrogatepass")).hexdigest()[:32]

    return key
