"""Qwen3-ASR's `language English<asr_text>`, which vLLM leaves in front of each piece of a long clip."""

import re
from typing import NamedTuple

from asrsnap.scoring.tokens import is_unspaced

_MARK = "<asr_text>"
_PREFIX = re.compile(rf"(?:language (\w{{1,30}})\s{{0,4}})?{_MARK}")
_UNFINISHED_PREFIX = re.compile(r"language(?: \w*\s?(?:<[a-z_]*)?)?\Z")
_LONGEST_PREFIX = 60  # characters
_NO_SPEECH = "None"


class Stripped(NamedTuple):
    text: str
    language: str  # the first that a prefix names; empty if none does


def without_prefixes(text: str) -> Stripped:
    if _MARK not in text:
        return Stripped(text.strip(), "")
    parts = _PREFIX.split(text)
    pieces = [piece.strip() for piece in parts[::2] if piece.strip()]
    languages = [language for language in parts[1::2] if language not in (None, _NO_SPEECH)]
    return Stripped(_joined(pieces), languages[0] if languages else "")


def visible_so_far(text: str) -> str:
    """What a user would see of a text that is still coming, and that may stop in the middle of a prefix."""
    unfinished = _UNFINISHED_PREFIX.search(text, max(0, len(text) - _LONGEST_PREFIX))
    if unfinished:
        before = text[: unfinished.start()]
        if _MARK in before or not before.strip():
            text = before
    return without_prefixes(text).text


def opening_length(text: str) -> int:
    """How many characters come before the first one that a user would see."""
    indent = len(text) - len(text.lstrip())
    prefix = _PREFIX.match(text, indent)
    return prefix.end() if prefix else indent


def _joined(pieces: list[str]) -> str:
    """The pieces with a space between them, unless the script uses none."""
    spaced = pieces[:1]
    for piece in pieces[1:]:
        spaced.append(piece if is_unspaced(piece[0]) else f" {piece}")
    return "".join(spaced)
