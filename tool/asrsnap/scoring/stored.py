"""The scores that snapshots store, and what becomes of those that another release wrote.

Both sides of a comparison are scored afresh, so a stored score decides no verdict. It is there for the reviewer, and
one that no longer follows from its text fails, so that a changed setting is seen. An upgrade is no such change.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from operator import attrgetter

from asrsnap.records.normalizer import EDITION, NormalizerOptions
from asrsnap.records.snapshot import Snapshot
from asrsnap.scoring.align import count
from asrsnap.scoring.metrics import Attempt
from asrsnap.scoring.normalizer import normalizer_for, transcript_tokens
from asrsnap.scoring.tokens import join

Line = Callable[[Snapshot], object]  # picks what is compared


def outdated_scores(snapshots: Mapping[str, Snapshot], options: NormalizerOptions) -> dict[str, Snapshot]:
    """The snapshots whose scores only an upgrade has changed, each with today's score.

    A snapshot does not say which settings it was scored with. If undoing one setting mends some scores and spoils
    none, then that setting has changed, and those snapshots are left to fail.
    """
    earlier = {clip: snapshot for clip, snapshot in snapshots.items() if snapshot.edition != EDITION}
    outdated = {clip: old for clip, old in earlier.items() if _scored(old, options).score != old.score}
    by_a_setting: set[str] = set()
    for other, line in _with_one_setting_undone(options, list(outdated.values())):
        by_a_setting |= _mended(earlier, outdated, line=line, today=options, other=other)
    return {clip: _scored(snapshot, options) for clip, snapshot in outdated.items() if clip not in by_a_setting}


def _with_one_setting_undone(
    options: NormalizerOptions, outdated: list[Snapshot]
) -> Iterator[tuple[NormalizerOptions, Line]]:
    """Options that the snapshots may have been scored with, each with the line that would show it."""
    normalized, score = attrgetter("normalized"), attrgetter("score")
    yield replace(options, drop_fillers=not options.drop_fillers), normalized
    if options.name != "default":
        yield replace(options, name="default"), normalized
    elif any(snapshot.normalized != snapshot.normalized.lower() for snapshot in outdated):
        yield replace(options, name="none"), normalized  # without capitals, it looks like an earlier release
    for group in options.equivalences:
        if any(_has_a_phrase(snapshot, group, options) for snapshot in outdated):
            yield replace(options, equivalences=tuple(one for one in options.equivalences if one != group)), score


def _mended(
    snapshots: Mapping[str, Snapshot],
    outdated: Collection[str],
    *,
    line: Line,
    today: NormalizerOptions,
    other: NormalizerOptions,
) -> set[str]:
    """The clips whose line follows only from the other options, unless some clip's follows only from today's."""

    def follows_only(snapshot: Snapshot, options: NormalizerOptions, *, and_not: NormalizerOptions) -> bool:
        return line(_scored(snapshot, options)) == line(snapshot) != line(_scored(snapshot, and_not))

    mended = {clip for clip in outdated if follows_only(snapshots[clip], other, and_not=today)}
    if mended and any(follows_only(snapshot, today, and_not=other) for snapshot in snapshots.values()):
        return set()
    return mended


def _has_a_phrase(snapshot: Snapshot, phrases: tuple[str, ...], options: NormalizerOptions) -> bool:
    tokens = normalizer_for(options, snapshot.language).tokens
    return any(join(tokens(phrase)) in snapshot.normalized for phrase in phrases)


def _scored(snapshot: Snapshot, options: NormalizerOptions) -> Snapshot:
    normalizer = normalizer_for(options, snapshot.language)
    reference, text = snapshot.reference, snapshot.transcript.text
    attempt = Attempt(reference, snapshot.transcript, normalizer)
    return replace(
        snapshot,
        normalized=join(transcript_tokens(text, normalizer, reference)),
        counts=count(attempt.wanted, attempt.written) if reference else None,
    )
