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
_MOST_CHOICES = 20
_LONGEST_CAUSE = 400


def printable(text: str) -> str:
    """Text on one line, with anything that could steer a terminal spelled out, as JSON would spell it."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def quoted(text: str) -> str:
    """A JSON string that leaves every script readable."""
    return printable(json.dumps(text, ensure_ascii=False))


def as_json_line(document: object) -> str:
    """A line of JSON that leaves every script readable, and is safe to print."""
    return printable(json.dumps(document, ensure_ascii=False)) + "\n"


def shortened(text: str, length: int) -> str:
    """At most `length` characters, of which the last is an ellipsis if any were cut."""
    return text if len(text) <= length else text[: length - 1] + "…"


def plural(count: int, noun: str) -> str:
    """Such as "1 clip" and "1,200 clips"."""
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"


def percent(rate: float | None) -> str:
    return "n/a" if rate is None else f"{100 * rate:.1f}%"


def points(change: float) -> str:
    """A change of rate in percentage points, with its sign."""
    return f"{100 * change:+.1f}"


def listing(lines: Sequence[str], most: int = 5) -> str:
    """The first few lines, indented, and a count of the rest."""
    shown = list(lines[:most])
    if len(lines) > most:
        shown.append(f"and {len(lines) - most:,} more")
    return "\n".join(f"  {line}" for line in shown)


def a_few(names: Sequence[str], most: int = 3) -> str:
    """Such as "a, b, c and 4 more"."""
    named = ", ".join(names[:most])
    return f"{named} and {len(names) - most:,} more" if len(names) > most else named


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence to follow "there is no such name": the nearest choice, or else the first few."""
    known = sorted(choices)
    if not known:
        return "There are none."
    nearest = difflib.get_close_matches(word.lower(), known, n=1)
    if nearest:
        return f"Did you mean {quoted(nearest[0])}?"
    rest = ", ..." if len(known) > _MOST_CHOICES else ""
    return f"Choose from: {printable(', '.join(known[:_MOST_CHOICES]))}{rest}."


def command(*words: str) -> str:
    """A command line to paste into this platform's shell.

    No quoting of a control character works in every shell, so one is spelled out by `printable`. An option that
    may be given such a name must take that spelling too.
    """
    shown = [printable(word) for word in words]
    return subprocess.list2cmdline(shown) if os.name == "nt" else shlex.join(shown)


def cause(error: BaseException) -> str:
    """Someone else's exception, on one line."""
    words = f"{type(error).__name__}: {error}".split()
    return printable(shortened(" ".join(words).removesuffix(":"), _LONGEST_CAUSE))
