"""Pieces of Markdown in which a user's text stays text."""

import re
from collections.abc import Container, Iterable, Sequence

from asrsnap.wording import printable, shortened

# A code span keeps these inert. Swapping them as well protects against renderers and tables that get spans wrong.
_LOOKALIKES = str.maketrans({"`": "ˋ", "|": "∣", "<": "‹", "@": "＠"})
# A word of letters or a number, with ordinary punctuation around it: nothing that Markdown or GitHub would act on.
_PLAIN_WORD = re.compile(r"\(?(?:[A-Za-z']+(?:-[A-Za-z]+)*|[+-]?[\d.,/%]+|->|→|=)[).,:;]*")
_QUOTED_COMMAND_OR_WORD = re.compile(r"`(?P<command>[^`]+)`|\S+")
_LONGEST_SENTENCE = 600


def code(text: str, length: int = 200) -> str:
    """A code span, the one place where GitHub makes no markup, link, mention or emoji of anything."""
    text = printable(shortened(text, length)).translate(_LOOKALIKES).strip()
    return f"`{text}`" if text else "∅"


def sentence(text: str) -> str:
    """One of our own sentences. It may name a slice, a file or a setting, so whatever looks odd becomes code."""

    def safe(found: re.Match[str]) -> str:
        if found["command"]:
            return code(found["command"])
        if _PLAIN_WORD.fullmatch(found[0]):
            return found[0]
        word = found[0].rstrip(".,:;") or found[0]
        return code(word) + found[0].removeprefix(word)

    # Two spans that touched would read as one with a longer fence.
    return _QUOTED_COMMAND_OR_WORD.sub(safe, printable(shortened(text, _LONGEST_SENTENCE))).replace("``", "` `")


def table(header: Sequence[str], rows: Iterable[Sequence[str]], number_columns: Container[int] = ()) -> list[str]:
    rule = ["--:" if at in number_columns else "---" for at in range(len(header))]
    return ["", *(f"| {' | '.join(row)} |" for row in [header, rule, *rows]), ""]


def folded(summary: str, lines: Iterable[str]) -> list[str]:
    """Lines that show only when the reader opens them."""
    return ["", f"<details><summary>{summary}</summary>", "", *lines, "", "</details>", ""]


def document(lines: Iterable[str]) -> str:
    """The lines joined, with never more than one empty line in a row."""
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).rstrip() + "\n"
