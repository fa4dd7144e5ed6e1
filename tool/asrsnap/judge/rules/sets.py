"""Rules for a slice or the whole set: drift that no single clip shows."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean
from typing import Annotated, NamedTuple

from pydantic import Field

from asrsnap.judge.changes import Fault, Pattern
from asrsnap.judge.noise_floor import CEILING, changed_share, nudge_shift
from asrsnap.judge.pair import Cause
from asrsnap.judge.results import Finding, count_passages
from asrsnap.judge.rules.no_worse import describe_rise, no_worse
from asrsnap.judge.rules.registry import Amount, Evidence, Fraction, set_rule
from asrsnap.judge.statistics import chance_of_count
from asrsnap.wording import percent, plural, quoted

_LEVEL = 0.01  # shared by every pattern that is common enough to be tested
_SAME_WAY = 0.25  # of the noise at an end, the most that cuts it. A word may have just one twin, which gets it all
_LEAST_LEAD = 3  # times as often made as repaired
_LEAST_SHARE_OF_PLACES = 0.02  # where it could have happened; in a large suite, some words are just close calls
_MOST_NAMED = 3

_TITLES = {
    Fault.START_CUT: "the first words are gone in clip after clip",
    Fault.END_CUT: "the last words are gone in clip after clip",
    Fault.DOUBLED: "a word is doubled in clip after clip",
}

_FEWEST_CHANGED = 10  # tokens
# Noise moves the words that a model is unsure of, and those are the ones that it mishears. Harmless changes have
# changed up to 0.44 places for each that is misheard, and changes of model over 0.6.
_CHANGED_PER_MISHEARD = 0.5
_FEWEST_PLACES = 7
_LEAST_PLACES_PER_TOKEN = 0.004  # even a flawless model's ports differ a little
_MOST_PLACES_PER_TOKEN = 0.07  # past this, many errors more likely speak of the references
_LEAST_SHARE = 0.005  # of tokens, however steady the noise floor shows a model to be
_FLOOR_HEADROOM = 1.5  # three nudges have not seen the worst

# Noise comes in bursts, so a small set swings more, and below these sizes the allowance widens with the square root.
# A slice gets more room, being one of many and the likelier home of a model's weak spot.
_STEADY_CHANGES = 25  # tokens that are allowed to change
_STEADY_CHANGES_IN_A_SLICE = 90
_SLICE_ROOM = 1.5
_ROOM_IN_THE_WHOLE_SET = (1, 1.5)  # times the places that are expected, and standard deviations on top of that
_ROOM_IN_A_SLICE = (1.25, 3)
_STEADY_TOKENS = 1500  # for a fixed share
_STEADY_TOKENS_IN_A_SLICE = 3000

_FEWEST_CLIPS = 5
_FEWEST_CLIPS_IN_A_SLICE = 8
_ROOM_FOR_ONE_CLIP = 3  # times what a set is allowed
_LEAST_NUDGE_SHIFT = 0.01  # another dtype moves a model this much, however steady it is under nudges

_FEWEST_FLIPS = 3


@set_rule("the error rate rose", excusable=True)
def error_rise(evidence: Evidence, most: Fraction = 0.005) -> Iterator[Finding]:
    if evidence.rules.is_no_worse:
        yield from no_worse(evidence, margin=most)
    elif (evidence.measured.rise or 0) > most:
        yield from _unless_by_chance(evidence, "error_rise", most)


@set_rule("good news: the error rate fell", excusable=True)
def error_fall(evidence: Evidence, most: Fraction = 0.005) -> Iterator[Finding]:
    """A gain fails too, so that accepting it locks it in."""
    if (evidence.measured.rise or 0) < -most and not evidence.rules.is_no_worse:
        yield from _unless_by_chance(evidence, "error_fall", most)


def _unless_by_chance(evidence: Evidence, setting: str, most: float) -> Iterator[Finding]:
    """A margin that is written for this set binds even where it could be chance, unless `significance` is too."""
    measured, allowed = evidence.measured, f"{100 * most:g} points"
    binds = setting in evidence.binding and "significance" not in evidence.written
    if not binds and evidence.rules.significance is not None:
        if measured.p_value is None or measured.p_value > evidence.level:
            return
        allowed += ", or as much as chance explains"
    fell = setting == "error_fall"
    yield Finding(measured=describe_rise(measured), allowed=allowed, good_news=fell, clips=evidence.changed_ids)


@dataclass
class _Tally:
    made_in: list[str] = field(default_factory=list)  # clip ids, once for each passage
    repaired: int = 0

    @property
    def made(self) -> int:
        return len(self.made_in)


@set_rule("a small fault comes in clip after clip", excusable=True, same_model_only=True)
def repeated_fault(evidence: Evidence, fewest: Annotated[int, Field(ge=5)] = 5) -> Iterator[Finding]:
    """Noise scatters, and repairs as often as it breaks; a fault repeats. Fewer than five may always be chance."""
    tested = {pattern: tally for pattern, tally in _tallies(evidence).items() if tally.made >= fewest}
    if not tested:
        return
    level = _LEVEL / len(tested) / evidence.slice_count
    occurrences = Counter(token for clip in evidence.paired if clip.old for token in clip.old.tokens)
    noise = _scattered(evidence) / max(evidence.measured.changed.of, 1)
    faults = []
    for pattern, tally in tested.items():
        # A common word is also the likeliest to be added by chance.
        places = occurrences[pattern.old] or max(_places_in_clips(evidence, pattern), occurrences[pattern.new])
        same_way = 1 if pattern.fault == Fault.WORD else _SAME_WAY
        is_common = tally.made >= _LEAST_SHARE_OF_PLACES * places and tally.made >= _LEAST_LEAD * tally.repaired
        by_chance = max(1, tally.repaired, same_way * noise * places)
        if is_common and chance_of_count(tally.made, expected=by_chance) <= level:
            faults.append(pattern)
    faults.sort(key=lambda pattern: (-tested[pattern].made, pattern.fault.value, pattern.old, pattern.new))
    for pattern in faults[:_MOST_NAMED]:
        yield _fault_finding(pattern, tested[pattern], evidence)


def _tallies(evidence: Evidence) -> dict[Pattern, _Tally]:
    tallies: dict[Pattern, _Tally] = defaultdict(_Tally)
    for clip, change in evidence.changes.items():
        for sighting in change.sightings:
            if sighting.repaired:
                tallies[sighting.pattern].repaired += 1
            else:
                tallies[sighting.pattern].made_in.append(clip)
    return tallies


def _places_in_clips(evidence: Evidence, pattern: Pattern) -> int:
    """An end can be cut once in a clip, and a word can be added once in each passage."""
    if pattern.fault in (Fault.START_CUT, Fault.END_CUT):
        return len(evidence.paired)
    return count_passages(evidence.paired)


def _fault_finding(pattern: Pattern, tally: _Tally, evidence: Evidence) -> Finding:
    old, new = quoted(pattern.old), quoted(pattern.new)
    if pattern.fault in _TITLES:
        title, detail = _TITLES[pattern.fault], ""
    elif not pattern.new:
        title, detail = "the same word is lost again and again", f"{old} is lost"
    elif not pattern.old:
        title, detail = "the same word is added again and again", f"{new} is added"
    else:
        title, detail = "the same word is swapped again and again", f"{old} becomes {new}"
    return Finding(
        title,
        measured=f"{plural(tally.made, 'time')}, against {tally.repaired:,} the other way",
        allowed="as many as chance explains",
        detail=detail,
        causes=_words_of(pattern, tally, evidence),
        clips=tuple(dict.fromkeys(tally.made_in)),
    )


def _words_of(pattern: Pattern, tally: _Tally, evidence: Evidence) -> tuple[Cause, ...]:
    """The word itself, or else the different words that the clips with this fault lost or doubled."""
    swaps = [(pattern.old, pattern.new)] if pattern.fault == Fault.WORD else []
    for clip in dict.fromkeys(tally.made_in):
        change = evidence.changes[clip]
        if pattern.fault == Fault.DOUBLED:
            twice = {one.new for one, two in pairwise(change.columns) if one.new == two.new and one.old != two.old}
            swaps += [(old, new) for old, new in change.swaps if new in twice and not old]
        elif pattern.fault != Fault.WORD:
            swaps.append(change.swaps[0 if pattern.fault == Fault.START_CUT else -1])
    return tuple(Cause(range(0), old, new) for old, new in dict.fromkeys(swaps))


class Allowance(NamedTuple):
    used: float  # 1 is all of it
    described: str


@set_rule("too many tokens changed", same_model_only=True)
def changed_tokens(evidence: Evidence, share: Fraction = 0.045) -> Iterator[Finding]:
    """More changed than this model's own noise explains.

    Flips that the noise floor has seen are set aside only if they are most of the change. Any fault moves the unsteady
    words too, so setting them aside always would make the gate blinder.
    """
    allowance = allowance_of(evidence, share)
    if allowance.used <= 1:
        return
    changed, tokens = evidence.measured.changed.count, max(evidence.measured.changed.of, 1)
    seen = sum(change.seen for change in evidence.changes.values()) / _scattered(evidence)
    floor_may_excuse = "changed_tokens" not in evidence.written and changed <= CEILING * tokens
    is_excusable = floor_may_excuse and allowance.used * (1 - seen) <= 1
    if not is_excusable or seen < 1 / 2:
        yield Finding(
            measured=f"{percent(changed / tokens)} ({changed:,} of {tokens:,})",
            allowed=allowance.described,
            clips=evidence.changed_ids,
            excusable=is_excusable,
        )


def allowance_of(evidence: Evidence, share: float) -> Allowance:
    """What the user wrote, or else what the model's errors allow. A noise floor can only tighten that."""
    if not evidence.changes:
        return Allowance(0, "")
    if "changed_tokens" in evidence.binding:
        return _of_tokens(evidence, evidence.measured.changed.count, most=share * evidence.measured.changed.of)
    if "changed_tokens" in evidence.written:
        return _by_share(evidence, share)
    allowance = _by_errors(evidence) or _by_share(evidence, share)
    return max(allowance, _by_floor(evidence)) if evidence.floor and evidence.floor.clips else allowance


def _by_errors(evidence: Evidence) -> Allowance | None:
    """None if most of the text has no reference.

    It counts places and not tokens, so that one lost sentence does not speak for a set. It takes the mean of the two
    sides' errors, so that undoing a change gets the same verdict as making it.
    """
    sides = [side for clip in evidence.paired for side in (clip.old, clip.new) if side and side.counts]
    referenced, tokens = evidence.measured.old.tokens, max(evidence.measured.changed.of, 1)
    unreferenced = sum(clip.old.length for clip in evidence.paired if clip.old and not clip.old.counts)
    if referenced <= unreferenced and referenced < _STEADY_TOKENS:
        return None
    misheard_per_token = sum(side.misheard for side in sides) / 2 / referenced
    per_token = min(max(_CHANGED_PER_MISHEARD * misheard_per_token, _LEAST_PLACES_PER_TOKEN), _MOST_PLACES_PER_TOKEN)
    room, deviations = _ROOM_IN_THE_WHOLE_SET if evidence.is_whole else _ROOM_IN_A_SLICE
    expected = room * per_token * tokens
    most = max(expected + deviations * math.sqrt(expected), _FEWEST_PLACES)
    places = evidence.changed_places
    used = min(places / most, _scattered(evidence) / _FEWEST_CHANGED)
    errors = percent(evidence.measured.old.rate)
    return Allowance(used, f"a model with {errors} errors to change in {int(most):,} places, and not in {places:,}")


def _by_floor(evidence: Evidence) -> Allowance:
    assert evidence.floor
    lines = evidence.floor.clips
    overall = changed_share(list(lines.values()), with_unseen=True)
    own = changed_share([lines[clip.id] for clip in evidence.paired if clip.id in lines])
    most = max(_FLOOR_HEADROOM * max(overall, own), _LEAST_SHARE) * evidence.measured.changed.of
    if evidence.is_whole:
        most = max(most, math.sqrt(most * _STEADY_CHANGES))
    else:
        most *= _SLICE_ROOM
        most = max(most, math.sqrt(most * _STEADY_CHANGES_IN_A_SLICE))
    return _of_tokens(evidence, _scattered(evidence), most=max(most, _FEWEST_CHANGED), basis=", by its noise floor")


def _by_share(evidence: Evidence, share: float) -> Allowance:
    """For a share that was not written for this very set, which may be far smaller than those it was meant for."""
    tokens = evidence.measured.changed.of
    steady = _STEADY_TOKENS if evidence.is_whole else _STEADY_TOKENS_IN_A_SLICE
    most = max(share * max(tokens, math.sqrt(tokens * steady)), _FEWEST_CHANGED - 1) if share else 0
    return _of_tokens(evidence, evidence.measured.changed.count, most=most)


def _of_tokens(evidence: Evidence, changed: int, *, most: float, basis: str = "") -> Allowance:
    return Allowance(changed / most if most else math.inf, percent(most / max(evidence.measured.changed.of, 1)) + basis)


def _scattered(evidence: Evidence) -> int:
    return sum(change.scattered for change in evidence.changes.values())


@set_rule("this is not the model that you accepted", same_model_only=True)
def log_prob_shift(evidence: Evidence, most: Amount = 1.5) -> Iterator[Finding]:
    """The model's confidence in the accepted transcripts moved far more than a nudge moves it."""
    shifts = {clip.id: clip.log_prob_shift for clip in evidence.paired if clip.log_prob_shift is not None}
    if not evidence.floor or not shifts:
        return
    lines = evidence.floor.clips
    usual_nudge = max(nudge_shift(list(lines.values())), _LEAST_NUDGE_SHIFT)

    def times_a_nudge(clips: list[str]) -> float:
        own_nudge = nudge_shift([lines[clip] for clip in clips])
        return fmean(shifts[clip] for clip in clips) / max(own_nudge, usual_nudge)

    fewest = _FEWEST_CLIPS if evidence.is_whole else _FEWEST_CLIPS_IN_A_SLICE
    overall = times_a_nudge(list(shifts))
    if len(shifts) >= fewest and overall > most:
        where = f"over {plural(len(shifts), 'clip')}"
        yield _log_prob_finding(times=overall, where=where, most=most, clips=[*shifts, *evidence.changed_ids])
    elif evidence.is_whole:
        # A fault in one language, or only in long audio, is lost in the mean of a few clips.
        by_clip = {clip: times_a_nudge([clip]) for clip in shifts}
        far = [clip for clip, times in by_clip.items() if times > _ROOM_FOR_ONE_CLIP * most]
        if far:
            where = f"in the worst of {plural(len(far), 'clip')} past the allowance"
            yield _log_prob_finding(times=max(by_clip.values()), where=where, most=_ROOM_FOR_ONE_CLIP * most, clips=far)


def _log_prob_finding(*, times: float, where: str, most: float, clips: list[str]) -> Finding:
    return Finding(
        measured=f"its confidence in the accepted words moved {times:.1f} times as far as noise moves it, {where}",
        allowed=f"{most:g} times",
        clips=tuple(dict.fromkeys(clips)),
    )


@set_rule("many clips switched between simplified and traditional Chinese", same_model_only=True)
def script_flips(evidence: Evidence, most: Fraction = 0.25) -> Iterator[Finding]:
    """In one clip, that is only formatting."""
    chinese = [clip for clip in evidence.paired if clip.script_flip is not None]
    flipped = tuple(clip.id for clip in chinese if clip.script_flip)
    if len(flipped) >= _FEWEST_FLIPS and len(flipped) > most * len(chinese):
        yield Finding(measured=f"{len(flipped)} of {len(chinese)} clips", allowed=percent(most), clips=flipped)
