"""What a model is given for each clip: its audio, language and context."""

import hashlib
import re
from collections.abc import Callable, Sequence

from asrsnap.corpus.manifest import COLUMNS, cells_of
from asrsnap.corpus.table import column_name
from asrsnap.engines.base import Engine
from asrsnap.records.clip import Clip
from asrsnap.records.run import Sent
from asrsnap.run.cache import Cache
from asrsnap.wording import quoted, suggestion

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]+)\}")


def sender(engine: Engine, clips: Sequence[Clip]) -> Callable[[Clip], Sent]:
    """A function that gives what this engine is sent for any of these clips."""
    template = engine.listening_options.context if engine.takes_audio else ""
    language = engine.listening_options.language if engine.takes_audio else None
    _check_columns(template, engine, clips)
    earlier = predecessors(clips, engine.session_size)

    def sent_with(clip: Clip) -> Sent:
        fields = {
            "audio": clip.audio,
            "start": clip.start,
            "end": clip.end,
            "channel": clip.channel,
            "language": clip.language if language == "clip" else language,
            "context": _context(template, clip),
            "follows": earlier[clip.id][-1].id if clip.id in earlier else None,
        }
        return {key: value for key, value in fields.items() if value is not None and value != ""}

    return sent_with


def predecessors(clips: Sequence[Clip], session_size: int) -> dict[str, Sequence[Clip]]:
    """By id, the clips that come before a clip in its session. One that opens a session is left out."""
    if session_size == 1:
        return {}
    return {
        clip.id: clips[place - place % session_size : place] for place, clip in enumerate(clips) if place % session_size
    }


def _check_columns(template: str, engine: Engine, clips: Sequence[Clip]) -> None:
    columns = {*COLUMNS, *(column for clip in clips for column in clip.labels)}
    for name in filter(None, _PLACEHOLDER.findall(template)):
        if column_name(name) not in columns:
            hint = suggestion(name, columns)
            raise engine.error("options.context", f"clips.csv has no column {quoted(name)}. {hint}")


def _context(template: str, clip: Clip) -> str:
    """The template with the clip's cells filled in."""
    if not template:
        return ""
    if template == "{context}":
        return clip.context  # the default, and so worth the short cut
    cells = cells_of(clip) | {"keywords": ", ".join(clip.keywords), "tags": ", ".join(clip.tags)}

    def filled(found: re.Match[str]) -> str:
        if found[1]:
            return cells.get(column_name(found[1]), "")
        return found[0][0]  # a doubled brace stands for one

    return _PLACEHOLDER.sub(filled, template)


def audio_path(corpus: str, clip: Clip) -> str:
    """A plain string: with 100,000 clips, pathlib would take longer than the rest of a cached run."""
    return f"{corpus}/{clip.audio}"


def audio_digest(corpus: str, clip: Clip, cache: Cache) -> str | None:
    """A hash of the file and of the part of it that is the clip; None if the file is not here."""
    if not clip.audio:
        return None
    try:
        digest = cache.digest(audio_path(corpus, clip))
    except (OSError, ValueError):
        return None
    part = (clip.start, clip.end, clip.channel)
    if part == (None, None, None):
        return digest
    return hashlib.sha256(f"{digest} {part}".encode()).hexdigest()
