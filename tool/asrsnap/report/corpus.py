"""What the commands that change the corpus print."""

from asrsnap.curation.editing import Additions
from asrsnap.wording import listing, plural, printable

_MOST_REASONS = 30
_MOST_IDS = 5


def addition_lines(additions: Additions) -> list[str]:
    lines = [_summary(additions), *_skipped_lines(additions.skipped)]
    if additions.strays:
        lines += [
            "corpus.dvc now also tracks audio that no clip uses:",
            listing([printable(name) for name in additions.strays]),
            "If another branch left it, delete it and run `dvc add corpus` before you push.",
        ]
    if additions.added or additions.completed:
        lines.append(f"Next: {_refresh(additions.uses_dvc)} && pytest --snapshot-update")
    return lines


def _refresh(uses_dvc: bool) -> str:
    return "dvc repro" if uses_dvc else "asrsnap run"


def _summary(additions: Additions) -> str:
    counts = {
        "with no reference": sum(not clip.text for clip in additions.added),
        "already there": additions.present,
        "of those had empty cells filled in": len(additions.completed),
    }
    details = "".join(f"; {count:,} {what}" for what, count in counts.items() if count)
    return f"Added {plural(len(additions.added), 'clip')}{details}."


def _skipped_lines(skipped: dict[str, list[str]]) -> list[str]:
    reasons = list(skipped)
    lines = []
    for why in reasons[:_MOST_REASONS]:
        clips = skipped[why]
        some = ", ".join(clips[:_MOST_IDS])
        if len(clips) > _MOST_IDS:
            some += f" and {len(clips) - _MOST_IDS:,} more"
        lines.append(printable(f"Skipped {len(clips):,} ({some}): {why}."))
    rest = sum(len(skipped[why]) for why in reasons[_MOST_REASONS:])
    if rest:
        lines.append(f"Skipped {rest:,} more, for other reasons.")
    return lines
