"""Phrases that messages and reports share."""

import difflib
import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterable, Sequence

# Control characters, line separators, direction overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Text on one line, with anything that could steer a terminal spelled out."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def quoted(text: str) -> str:
    """A JSON string that leaves every script readable."""
    return printable(json.dumps(text, ensure_ascii=False))


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def percent(rate: float | None) -> str:
    return "n/a" if rate is None else f"{100 * rate:.1f}%"


def points(change: float) -> str:
    return f"{100 * change:+.1f}"


def listing(lines: Sequence[str], most: int = 5) -> str:
    """The first few lines, indented, and a count of the rest."""
    rest = [f"and {len(lines) - most:,} more"] if len(lines) > most else []
    return "\n".join(f"  {line}" for line in [*lines[:most], *rest])


def suggestion(word: str, choices: Iterable[str]) -> str:
    known = sorted(choices)
    if nearest := difflib.get_close_matches(word.lower(), known, n=1):
        return f"Did you mean {quoted(nearest[0])}?"
    if not known:
        return "There are none."
    return f"Choose from: {printable(', '.join(known[:20]))}{', ...' if len(known) > 20 else ''}."


def command(*words: str) -> str:
    """A command line to paste into this platform's shell."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def cause(error: BaseException) -> str:
    """Someone else's exception, on one line."""
    return printable(shortened(" ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":"), 400))
