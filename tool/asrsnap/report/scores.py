"""The result of `asrsnap score`."""

import json

from asrsnap.records.counts import Counts, Share, counts_as_json
from asrsnap.records.normalizer import EDITION
from asrsnap.report.layout import table
from asrsnap.scoring.measures import FileScores
from asrsnap.wording import plural


def as_json(scores: FileScores) -> str:
    whole = scores.whole
    document = {
        **counts_as_json(whole.mixed),
        "words": counts_as_json(whole.words),
        "characters": counts_as_json(whole.characters),
        "keyword_recall": whole.keywords.rate,
        "language_accuracy": scores.language.rate,
        "normalizer": {"name": scores.normalizer, "version": EDITION},
        "unscored": scores.unscored,
        "clips": scores.clips,
    }
    return json.dumps(document, ensure_ascii=False) + "\n"


def as_terminal(scores: FileScores) -> str:
    whole = scores.whole
    rows = [
        ["", "rate", "errors", "of", "sub", "del", "ins"],
        _counts_row("mixed error rate", whole.mixed),
        _counts_row("word error rate", whole.words),
        _counts_row("character error rate", whole.characters),
    ]
    if whole.keywords.of:
        rows.append(_share_row("keyword recall", whole.keywords))
    if scores.language.of:
        rows.append(_share_row("language accuracy", scores.language))
    return "\n".join([_heading(scores), *table(rows)]) + "\n"


def _heading(scores: FileScores) -> str:
    heading = f"{plural(len(scores.clips), 'clip')}, normalizer {scores.normalizer}"
    if scores.unscored:
        heading += f"; {len(scores.unscored):,} with no reference not scored"
    return heading


def _counts_row(name: str, counts: Counts) -> list[str]:
    rate = "n/a" if counts.rate is None else f"{counts.rate:.2%}"
    numbers = (counts.errors, counts.tokens, counts.substitutions, counts.deletions, counts.insertions)
    return [name, rate, *(f"{number:,}" for number in numbers)]


def _share_row(name: str, share: Share) -> list[str]:
    return [name, f"{share.rate:.2%}", f"{share.of - share.right:,}", f"{share.of:,}", "", "", ""]
