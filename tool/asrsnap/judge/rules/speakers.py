"""Rules for who spoke. Only the grouping can drift: other labels for the same people are no change."""

import math
from collections.abc import Iterator

from asrsnap.judge.changes import speaker_change
from asrsnap.judge.pair import Cause, Pair
from asrsnap.judge.results import Finding
from asrsnap.judge.rules.registry import Evidence, Fraction, clip_rule, set_rule
from asrsnap.judge.statistics import chance_of_lead
from asrsnap.scoring.speakers import Handover, turns_of_transcript
from asrsnap.wording import percent, plural

_FEWEST_MOVED = 4  # tokens; noise moves the edge of a turn by a word or two
_A_WHOLE_TURN = 20  # tokens
_MOST_CAUSES = 20
# Whole turns move at once, so below these numbers of tokens the allowance widens with the square root.
_STEADY_MOVES, _STEADY_MOVES_IN_A_SLICE = 40, 120
_LEAST_SHARE_OF_CLIPS = 0.1


@clip_rule("words went to another speaker", beyond_words=True)
def speakers(pair: Pair, most: Fraction = 0.1) -> Iterator[Finding]:
    """People were merged, split or confused. In a long clip a whole turn or a whole person is enough."""
    if turns_of_transcript(pair.old) and not turns_of_transcript(pair.new) and pair.tokens.new:
        yield Finding("the speakers are gone")
    change = speaker_change(pair)
    if not change or change.harm < _FEWEST_MOVED:
        return
    tokens, handovers, more_speakers = change.grouping
    longest_first = sorted(handovers, key=lambda one: -len(one.place))
    is_whole = bool(more_speakers) or any(len(one.place) >= _A_WHOLE_TURN for one in handovers)
    if change.harm > most * tokens or (is_whole and change.harm >= _A_WHOLE_TURN):
        yield Finding(
            _title(more_speakers),
            measured=f"{change.grouping.moved:,} of {plural(tokens, 'token')}",
            allowed=f"{percent(most)}, and no turn or speaker of {_A_WHOLE_TURN}",
            causes=causes_of(longest_first),
            excusable=True,
        )


@set_rule("words went to other speakers")
def speaker_drift(evidence: Evidence, most: Fraction = 0.03) -> Iterator[Finding]:
    """Too many words have another speaker, or clip after clip has fewer people in it, or more."""
    changes = {clip.id: clip.speakers for clip in evidence.paired if clip.speakers and clip.speakers.grouping.handovers}
    if not changes:
        return
    labelled = [clip.old for clip in evidence.paired if clip.old and turns_of_transcript(clip.old.transcript)]
    tokens = sum(side.length for side in labelled)
    harm = sum(change.harm for change in changes.values())
    moved = harm if evidence.rules.is_no_worse else sum(change.grouping.moved for change in changes.values())
    steady = _STEADY_MOVES if evidence.is_whole else _STEADY_MOVES_IN_A_SLICE
    allowed = most * tokens
    if "speaker_drift" not in evidence.binding:
        allowed = max(allowed, math.sqrt(allowed * steady))
    merged = sum(change.grouping.more_speakers < 0 for change in changes.values())
    split = sum(change.grouping.more_speakers > 0 for change in changes.values())
    is_common = abs(split - merged) >= _LEAST_SHARE_OF_CLIPS * len(labelled) and harm > 0
    is_one_way = is_common and chance_of_lead(made=max(merged, split), repaired=min(merged, split)) <= evidence.level
    if is_one_way or moved > allowed:
        where = f" in {max(merged, split):,} of {plural(len(labelled), 'clip')}"
        yield Finding(
            _title(split - merged) + where if is_one_way else "",
            measured=f"{moved:,} of {plural(tokens, 'token')}",
            allowed=percent(allowed / tokens) if moved > allowed else "",
            good_news=harm < 0,
            causes=causes_of([one for change in changes.values() for one in change.grouping.handovers]),
            clips=tuple(changes),
        )


def _title(more_speakers: int) -> str:
    if not more_speakers:
        return ""
    return "a speaker was split" if more_speakers > 0 else "speakers were merged"


def causes_of(handovers: list[Handover]) -> tuple[Cause, ...]:
    return tuple(
        Cause(one.place, f"<v {one.old}>{one.words}", f"<v {one.new}>{one.words}") for one in handovers[:_MOST_CAUSES]
    )
