"""Rules for a set of a live model's clips: its words come later, or more of them are taken back."""

from collections.abc import Collection, Iterator
from statistics import median, median_low

from asrsnap.judge.findings import Finding, Rule
from asrsnap.judge.live_measures import ROUNDING, LiveChange
from asrsnap.judge.set_rules.evidence import Evidence
from asrsnap.judge.statistics import chance_of_lead, chance_of_rise
from asrsnap.wording import percent, plural

_FEWEST_FIRST_WORDS = 3  # a single word may be revised, and so be very late, by chance


def delay(evidence: Evidence) -> Iterator[Finding]:
    """The median word shows later than in the snapshots, or the median clip's first word does."""
    allowed = evidence.rules.delay_rise
    if allowed is None or not evidence.live:
        return
    changes = evidence.live
    by_word = {clip: change.later_by for clip, change in changes.items() if change.later_by}
    by_clock = any(change.by_clock for change in changes.values())
    if _is_over(allowed, by_word) and (not by_clock or _holds_across_clips(allowed, by_word.values(), evidence)):
        yield _later("words", by_word, allowed)
        return
    first_words = _first_words_later_by(changes)
    has_enough = len(first_words) >= _FEWEST_FIRST_WORDS
    if has_enough and _is_over(allowed, first_words) and _holds_across_clips(allowed, first_words.values(), evidence):
        yield _later("first words", first_words, allowed)


def taken_back(evidence: Evidence) -> Iterator[Finding]:
    """More words are shown and then withdrawn, and not by chance."""
    allowed = evidence.rules.taken_back_rise
    if allowed is None or not evidence.live:
        return
    changes = evidence.live
    before = sum(len(change.old.taken_back) for change in changes.values())
    now = sum(len(change.new.taken_back) for change in changes.values())
    words = sum(len(change.new.words) for change in changes.values())
    if now - before <= allowed * words:
        return
    # A model that revises a lot does so differently after any nudge. Either many clips agree, or the rise is large.
    by_clip = chance_of_rise(change.more_taken_back for change in changes.values())
    if by_clip <= evidence.level or chance_of_lead(made=now, repaired=before) <= evidence.level:
        yield Finding(
            Rule.TAKEN_BACK_RISE,
            "more words are taken back",
            measured=f"{now:,} against {before:,}, in transcripts of {plural(words, 'word')}",
            allowed=f"a rise of {percent(allowed)} of those words",
            clips=tuple(clip for clip, change in changes.items() if change.more_taken_back > 0),
        )


def _first_words_later_by(changes: dict[str, LiveChange]) -> dict[str, list[float]]:
    by_clip = {clip: change.first_word_later_by for clip, change in changes.items()}
    return {clip: [seconds] for clip, seconds in by_clip.items() if seconds is not None}


def _is_over(allowed: float, later_by: dict[str, list[float]]) -> bool:
    return bool(later_by) and median_low(_pooled(later_by)) > allowed + ROUNDING


def _holds_across_clips(allowed: float, later_by: Collection[list[float]], evidence: Evidence) -> bool:
    """Whether every clip is clearly later, or more of them than chance explains. One hiccup delays only a few."""
    medians = [median(seconds) for seconds in later_by]
    later = sum(seconds > allowed / 2 for seconds in medians)
    earlier = sum(seconds < -allowed / 2 for seconds in medians)
    return later == len(medians) or chance_of_lead(made=later, repaired=earlier) <= evidence.level


def _later(what: str, later_by: dict[str, list[float]], allowed: float) -> Finding:
    """The finding, with the range that holds all but the earliest and the latest tenth."""
    ordered = sorted(_pooled(later_by))
    middle = median_low(ordered)
    tenth = len(ordered) // 10
    low, high = f"{ordered[tenth]:z.1f}", f"{ordered[-1 - tenth]:z.1f}"
    spread = "" if low == high else f" ({low} to {high} s)"
    return Finding(
        Rule.DELAY_RISE,
        f"{what} come {round(middle, 2):g} s later{spread}",
        measured=f"{middle:+.2f} s",
        allowed=f"{allowed:g} s",
        clips=tuple(clip for clip, seconds in later_by.items() if max(seconds) > 0),
    )


def _pooled(later_by: dict[str, list[float]]) -> list[float]:
    return [seconds for of_clip in later_by.values() for seconds in of_clip]
