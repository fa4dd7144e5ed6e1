"""Rules for formatting. A touchy model moves a mark here and there, so by default only sets are judged."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product

from asrsnap.judge.changes import PASSAGE_TOKENS
from asrsnap.judge.pair import Cause, Pair
from asrsnap.judge.results import Finding, count_passages
from asrsnap.judge.rules.registry import Evidence, clip_rule, set_rule
from asrsnap.judge.statistics import chance_of_lead
from asrsnap.scoring.formatting import CAPITALS, PUNCTUATION, Shift, Trait, shifts
from asrsnap.wording import percent, plural

# A move is one way if it takes or adds this share of all that there is, with a lead no likelier than this by chance.
_SMALL_MOVE, _SMALL_MOVE_LEVEL = 0.1, 0.001
_LARGE_MOVE, _LARGE_MOVE_LEVEL = 0.25, 0.01
_WHOLESALE = 0.8  # such a move, in most of a set, needs only a few passages
_FEWEST_WHOLESALE, _FEWEST_WHOLESALE_IN_A_SLICE = 3, 5
_FEWEST_UNANIMOUS = 5  # noise leaves most passages alone, so it is no chance when all of these move one way
# A rare mark in a large suite is soon a large share of all that there is, so it must be in this much of the suite too.
_LEAST_SHARE_OF_PASSAGES, _SURELY_ENOUGH_PASSAGES = 0.02, 15

_MOST_CHURN = 0.4  # of the marks, or of the capitals
_CHURN_PER_CHANGED_PLACE = 3
_FEWEST_CHURNED_PASSAGES = 10

_MOST_CAUSES = 20


@clip_rule("the formatting changed")
def formatting(pair: Pair, wanted: bool) -> Iterator[Finding]:
    """With `formatting: true`, any change of marks, case, spacing or digits fails its clip."""
    causes = _causes(list(shifts(pair.old.text, pair.new.text, pair.normalizer)))
    if causes:
        yield Finding(measured=plural(len(causes), "change"), allowed="0", causes=causes)


def _causes(some_shifts: list[Shift]) -> tuple[Cause, ...]:
    return tuple(dict.fromkeys(Cause(range(one.at, one.at), one.old, one.new) for one in some_shifts))


@dataclass
class _Movement:
    """All of one trait's shifts in a set."""

    shifts: list[Shift] = field(default_factory=list)
    by_passage: Counter[tuple[str, int]] = field(default_factory=Counter)  # the gain, by clip id and number

    @property
    def gain(self) -> int:
        return self.by_passage.total()

    def passages(self, direction: int) -> list[tuple[str, int]]:
        return [passage for passage, gain in self.by_passage.items() if gain * direction > 0]


@set_rule("the formatting moved", always=True)
def formatting_drift(evidence: Evidence) -> Iterator[Finding]:
    """Noise adds a comma as often as it drops one, and moves formatting about as much as words. A fault does not."""
    movements: dict[Trait, _Movement] = defaultdict(_Movement)
    for clip in evidence.paired:
        for shift in clip.shifts:
            if not shift.is_reworded:
                movements[shift.trait].shifts.append(shift)
                movements[shift.trait].by_passage[clip.id, shift.at // PASSAGE_TOKENS] += shift.gained
    # Lost commas are lost punctuation too, and churn. Only the first way to tell of a metric's trait is given.
    traits = sorted(movements, key=lambda trait: (trait.is_one_mark, movements[trait].gain))
    told: set[str] = set()
    for describe, trait in product((_one_way, _churned), traits):
        old, new = evidence.measured.old_metrics[trait.metric].rate, evidence.measured.new_metrics[trait.metric].rate
        is_no_worse = old is not None and new is not None and new <= old
        if (trait.metric and trait.metric in told) or (evidence.rules.is_no_worse and is_no_worse):
            continue
        movement = movements[trait]
        description = describe(evidence, trait, movement)
        if description:
            told.add(trait.metric)
            telling = [shift for shift in movement.shifts if shift.gained * movement.gain >= 0]
            yield Finding(
                *description,
                good_news=is_no_worse and new != old,
                causes=_causes(telling[:_MOST_CAUSES]),
                clips=tuple(dict.fromkeys(clip for clip, _ in movement.by_passage)),
            )


def _one_way(evidence: Evidence, trait: Trait, movement: _Movement) -> tuple[str, str] | None:
    """The title and the measurement, if much of the trait went, or came, and chance does not explain the direction."""
    moved, against = movement.passages(movement.gain), movement.passages(-movement.gain)
    lead = len(moved) - len(against)
    if lead < _FEWEST_WHOLESALE:
        return None
    passages = count_passages(evidence.paired)
    if lead < min(_LEAST_SHARE_OF_PASSAGES * passages, _SURELY_ENOUGH_PASSAGES):
        return None
    chance = chance_of_lead(made=len(moved), repaired=len(against)) * evidence.slice_count
    if lead >= max(passages, _FEWEST_UNANIMOUS):
        chance = 0
    is_in_most = 2 * lead > passages and (evidence.is_whole or lead >= _FEWEST_WHOLESALE_IN_A_SLICE)
    if chance <= _SMALL_MOVE_LEVEL and not trait.is_one_mark:
        least = _SMALL_MOVE
    elif chance <= (_SMALL_MOVE_LEVEL if trait.is_one_mark else _LARGE_MOVE_LEVEL):
        least = _LARGE_MOVE
    elif is_in_most or chance <= _LARGE_MOVE_LEVEL:
        least = _WHOLESALE
    else:
        return None
    old, new = _totals(evidence, trait)
    if abs(movement.gain) < least * max(old, new):
        return None
    clips = f"{len({clip for clip, _ in moved}):,} of {plural(len(evidence.paired), 'clip')}"
    return f"{trait.name} was {'added' if movement.gain > 0 else 'lost'} in {clips}", f"{old:,} before, {new:,} now"


def _churned(evidence: Evidence, trait: Trait, movement: _Movement) -> tuple[str, str] | None:
    """The same, if much of the trait changed, whichever way, while the words held still."""
    if trait not in (PUNCTUATION, CAPITALS) or len(movement.by_passage) < _FEWEST_CHURNED_PASSAGES:
        return None
    places, reworded = len(movement.shifts), evidence.changed_places
    if places < _CHURN_PER_CHANGED_PLACE * reworded:
        return None
    share = places / max(*_totals(evidence, trait), 1)
    if share < _MOST_CHURN:
        return None
    measured = f"{plural(places, 'place')} ({percent(share)}), and the words in {reworded:,}"
    return f"{trait.name} changed far more than the words did", measured


def _totals(evidence: Evidence, trait: Trait) -> tuple[int, int]:
    """How much of the trait the old transcripts have, and the new."""
    old = sum(trait.count(clip.old.transcript.text) for clip in evidence.paired if clip.old)
    new = sum(trait.count(clip.new.transcript.text) for clip in evidence.paired if clip.new)
    return old, new
