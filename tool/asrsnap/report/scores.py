"""The result of `asrsnap score`."""

import json

from asrsnap.records.counts import counts_as_json
from asrsnap.report.layout import table
from asrsnap.scoring.measures import FileScores, total_score
from asrsnap.scoring.normalizer import VERSION
from asrsnap.wording import plural


def as_json(scores: FileScores) -> str:
    whole = total_score(list(scores.clips.values()))
    document = {
        **counts_as_json(whole.mixed),
        "words": counts_as_json(whole.words),
        "characters": counts_as_json(whole.characters),
        "keyword_recall": whole.keywords.rate,
        "language_accuracy": scores.language.rate,
        "normalizer": {"name": scores.normalizer, "version": VERSION},
        "unscored": scores.unscored,
        "clips": {
            clip: counts_as_json(score.mixed) | {"severity": round(scores.severities[clip], 2)}
            for clip, score in scores.clips.items()
        },
    }
    return json.dumps(document, ensure_ascii=False) + "\n"


def as_terminal(scores: FileScores) -> str:
    whole = total_score(list(scores.clips.values()))
    rows = [["", "rate", "errors", "of", "sub", "del", "ins"]]
    for name, counts in (
        ("mixed error rate", whole.mixed),
        ("word error rate", whole.words),
        ("character error rate", whole.characters),
    ):
        numbers = (counts.errors, counts.tokens, counts.substitutions, counts.deletions, counts.insertions)
        rows.append(
            [name, "n/a" if counts.rate is None else f"{counts.rate:.2%}", *(f"{number:,}" for number in numbers)]
        )
    for name, share in (("keyword recall", whole.keywords), ("language accuracy", scores.language)):
        if share.of:
            rows.append([name, f"{share.rate:.2%}", f"{share.of - share.right:,}", f"{share.of:,}", "", "", ""])
    unscored = f"; {len(scores.unscored):,} with no reference not scored" if scores.unscored else ""
    return (
        "\n".join([f"{plural(len(scores.clips), 'clip')}, normalizer {scores.normalizer}{unscored}", *table(rows)])
        + "\n"
    )
