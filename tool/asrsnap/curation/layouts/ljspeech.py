"""LJSpeech's table: `id|text|text with numbers spelled out`, with no header, and quotes that mean themselves."""

import re
from pathlib import Path

from asrsnap.corpus.suffixes import is_audio_name, without_audio_suffix
from asrsnap.corpus.table import column_name, split_lines
from asrsnap.curation.layouts.columns import ALIASES
from asrsnap.curation.layouts.found import Listing, locate


def is_ljspeech(text: str) -> bool:
    first_line = next(iter(split_lines(text.lstrip()[:10_000])), "")
    is_header = any(column_name(cell) in ("text", *ALIASES["audio"]) for cell in first_line.split("|"))
    return re.match(r"[^\s,;|]+\|", first_line) is not None and not is_header


def read_ljspeech(path: Path, text: str) -> Listing:
    items = []
    for line in split_lines(text):
        name, *texts = (cell.strip() for cell in line.split("|"))
        if name:
            spelled_out = next((text for text in reversed(texts) if text), "")
            audio = name if is_audio_name(name) else f"{name}.wav"
            items.append(locate(without_audio_suffix(name), audio, near=path.parent, cells={"text": spelled_out}))
    return Listing("LJSpeech", items)
