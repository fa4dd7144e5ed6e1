"""What the user says about an import, and the clip that it makes of each item."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import regex

from asrsnap.corpus.manifest import clip_of, items_of, without_empty
from asrsnap.corpus.table import Row
from asrsnap.curation.layouts.found import Found
from asrsnap.records.clip import Clip
from asrsnap.scoring.tokens import UNSPACED_SCRIPTS

# A letter or digit of a script that sets each word apart. Korean does not: its particles cling to the word before.
_SPACED = rf"[\w--[{UNSPACED_SCRIPTS}\p{{Hangul}}]]"


@dataclass(frozen=True)
class ImportOptions:
    language: str = ""
    tags: Sequence[str] = ()
    keywords: Sequence[str] = ()
    channel: str = ""
    prefix: str = ""
    text: Path | None = None  # a list of references
    text_column: str | None = None
    sample: int | None = None
    balance: str | None = None
    seed: int = 0


def clip_for(item: Found, options: ImportOptions) -> Clip:
    reference = item.cells.get("text", "")
    # A keyword that is not said would count as lost in every run.
    keywords = [word for word in items_of(";".join(options.keywords)) if not reference or _says(reference, word)]
    given = {
        "id": options.prefix + item.id,
        "language": options.language,
        "channel": options.channel,
        "tags": ";".join([item.cells.get("tags", ""), *options.tags]),
        "keywords": ";".join([item.cells.get("keywords", ""), *keywords]),
    }
    return clip_of(Row(0, without_empty(item.cells) | without_empty(given)))


def _says(reference: str, keyword: str) -> bool:
    """Whether the keyword stands in the reference, in any case, and not inside a longer word."""
    words = r"\s*".join(map(regex.escape, keyword.split()))
    edge = rf"(?!(?<={_SPACED}){_SPACED})"
    return regex.search(edge + words + edge, reference, regex.IGNORECASE | regex.V1) is not None
