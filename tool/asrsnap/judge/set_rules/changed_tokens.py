"""More tokens changed than this model's own noise explains.

The allowance comes from the best evidence there is: what the user wrote, then the noise floor, then the model's own
error rate, and last a fixed share.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from asrsnap.judge.findings import Finding, Rule
from asrsnap.judge.noise_floor import changed_share
from asrsnap.judge.set_rules.evidence import Evidence
from asrsnap.wording import percent

_FEWEST_CHANGED = 10  # tokens
_LEAST_SHARE = 0.005  # even a flawless model's ports differ a little

# Noise moves the words that a model is unsure of, and there are about as many of those as it makes errors.
# Harmless changes have moved up to 0.4 tokens for each error, and changes of model over 0.5.
_TOKENS_PER_ERROR = 0.45
_MOST_SHARE_BY_ERRORS = 0.1  # past this, a high error rate more likely speaks of the references
_FLOOR_HEADROOM = 1.5  # three nudges have not seen the worst

# Noise comes in bursts, so a small set swings more, and below these sizes the allowance widens with the square root.
# A slice gets more room, being one of many and the likelier home of a model's weak spot.
_STEADY_CHANGES = 25  # tokens that are allowed to change
_STEADY_CHANGES_IN_A_SLICE = 90
_SLICE_ROOM = 1.5
_STEADY_TOKENS = 1500  # for a fixed share
_STEADY_TOKENS_IN_A_SLICE = 3000


class Allowance(NamedTuple):
    changed: int  # the tokens that count against it
    most: float  # tokens
    basis: str = ""  # for a message

    @property
    def used(self) -> float:
        """1 is all of it."""
        return self.changed / self.most if self.most else math.inf


def changed_tokens(evidence: Evidence) -> Iterator[Finding]:
    allowance = allowance_of(evidence)
    if not allowance or allowance.changed <= allowance.most:
        return
    changed, tokens = evidence.measured.changed.right, max(evidence.measured.changed.of, 1)
    yield Finding(
        Rule.CHANGED_TOKENS,
        "too many tokens changed",
        measured=f"{percent(changed / tokens)} ({changed:,} of {tokens:,})",
        allowed=percent(allowance.most / tokens) + allowance.basis,
        clips=evidence.changed_ids,
    )


def allowance_of(evidence: Evidence) -> Allowance | None:
    """None if the rule is off, or nothing changed."""
    fixed_share = evidence.rules.changed_tokens
    if fixed_share is None or not evidence.changed:
        return None
    if "changed_tokens" in evidence.rules.model_fields_set:
        return _fixed(evidence, fixed_share)
    if evidence.floor and evidence.floor.clips:
        overall = changed_share(list(evidence.floor.clips.values()), with_unseen=True)
        own = changed_share(evidence.noise_of(evidence.paired))
        return _fitted(evidence, _FLOOR_HEADROOM * max(overall, own), ", by its noise floor")
    error_rate = _error_rate(evidence)
    if error_rate is None:
        return _fixed(evidence, fixed_share)
    share = min(_TOKENS_PER_ERROR * error_rate, _MOST_SHARE_BY_ERRORS)
    return _fitted(evidence, share, f", for a model with {percent(evidence.measured.old.rate)} errors")


def _error_rate(evidence: Evidence) -> float | None:
    """The snapshots' error rate, with no clip past 100%. None if most of the text has no reference."""
    counts = [clip.old.counts for clip in evidence.paired if clip.old and clip.old.counts]
    referenced = sum(one.tokens for one in counts)
    unreferenced = sum(clip.old.length for clip in evidence.paired if clip.old and not clip.old.counts)
    if referenced <= unreferenced and referenced < _STEADY_TOKENS:
        return None
    return sum(min(one.errors, one.tokens) for one in counts) / referenced


def _fitted(evidence: Evidence, share: float, basis: str) -> Allowance:
    most = max(share, _LEAST_SHARE) * evidence.measured.changed.of
    if evidence.is_whole:
        most = max(most, math.sqrt(most * _STEADY_CHANGES))
    else:
        most *= _SLICE_ROOM
        most = max(most, math.sqrt(most * _STEADY_CHANGES_IN_A_SLICE))
    scattered = sum(clip.change.scattered for clip in evidence.changed if clip.change)
    return Allowance(changed=scattered, most=max(most, _FEWEST_CHANGED), basis=basis)


def _fixed(evidence: Evidence, share: float) -> Allowance:
    changed, tokens = evidence.measured.changed.right, max(evidence.measured.changed.of, 1)
    if share == 0:
        return Allowance(changed=changed, most=0)
    steady = _STEADY_TOKENS if evidence.is_whole else _STEADY_TOKENS_IN_A_SLICE
    most = share * max(tokens, math.sqrt(tokens * steady))
    return Allowance(changed=changed, most=max(most, _FEWEST_CHANGED - 1))
