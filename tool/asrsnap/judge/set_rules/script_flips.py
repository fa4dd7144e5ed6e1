"""Many clips switched between simplified and traditional Chinese. In one clip, that is only formatting."""

from collections.abc import Iterator

from asrsnap.judge.findings import Finding, Rule
from asrsnap.judge.set_rules.evidence import Evidence
from asrsnap.wording import percent

_FEWEST_FLIPS = 3


def script_flips(evidence: Evidence) -> Iterator[Finding]:
    most = evidence.rules.script_flips
    chinese = [clip for clip in evidence.paired if clip.script_flip is not None]
    flipped = tuple(clip.id for clip in chinese if clip.script_flip)
    if most is not None and len(flipped) >= _FEWEST_FLIPS and len(flipped) > most * len(chinese):
        yield Finding(
            Rule.SCRIPT_FLIPS,
            "many clips switched between simplified and traditional Chinese",
            measured=f"{len(flipped)} of {len(chinese)} clips",
            allowed=percent(most),
            clips=flipped,
        )
