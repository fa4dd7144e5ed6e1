"""A small fault comes in clip after clip. Noise scatters, and repairs as often as it breaks; a fault repeats."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from asrsnap.judge.changes import Fault, Pattern, passage_lengths
from asrsnap.judge.findings import Finding, Rule
from asrsnap.judge.set_rules.evidence import Evidence
from asrsnap.judge.statistics import chance_of_count
from asrsnap.wording import plural, quoted

_LEVEL = 0.01  # shared by every pattern that is common enough to be tested
_SAME_WAY = 0.25  # of the noise at a place, the most that goes one particular way
_LEAST_LEAD = 3  # times as often made as repaired
_LEAST_SHARE = 0.02  # of the places where it could have happened; in a large suite, some words are just close calls
_MOST_NAMED = 3

_TITLES = {
    Fault.START_CUT: "the first words are gone in clip after clip",
    Fault.END_CUT: "the last words are gone in clip after clip",
    Fault.DOUBLED: "a word is doubled in clip after clip",
}


@dataclass
class _Tally:
    made_in: list[str] = field(default_factory=list)  # clip ids, once for each passage
    repaired: int = 0

    @property
    def made(self) -> int:
        return len(self.made_in)


def repeated_faults(evidence: Evidence) -> Iterator[Finding]:
    fewest = evidence.rules.repeated_fault
    if fewest is None:
        return
    tested = {pattern: tally for pattern, tally in _tallies(evidence).items() if tally.made >= fewest}
    if not tested:
        return
    level = _LEVEL / len(tested) / evidence.slice_count
    occurrences = Counter(token for clip in evidence.paired if clip.old for token in clip.old.tokens)
    noise = evidence.measured.changed.rate or 0.0
    faults = []
    for pattern, tally in tested.items():
        places = occurrences[pattern.old] if pattern.old else _places_in_clips(evidence, pattern)
        is_common = tally.made >= _LEAST_SHARE * places and tally.made >= _LEAST_LEAD * tally.repaired
        by_chance = max(1, tally.repaired, _SAME_WAY * noise * places)
        if is_common and chance_of_count(tally.made, expected=by_chance) <= level:
            faults.append(pattern)
    faults.sort(key=lambda pattern: (-tested[pattern].made, pattern.fault.value, pattern.old, pattern.new))
    for pattern in faults[:_MOST_NAMED]:
        yield _finding(pattern, tested[pattern])


def _tallies(evidence: Evidence) -> dict[Pattern, _Tally]:
    tallies: dict[Pattern, _Tally] = defaultdict(_Tally)
    for clip in evidence.changed:
        for sighting in clip.change.sightings if clip.change else ():
            if sighting.repaired:
                tallies[sighting.pattern].repaired += 1
            else:
                tallies[sighting.pattern].made_in.append(clip.id)
    return tallies


def _places_in_clips(evidence: Evidence, pattern: Pattern) -> int:
    """An end can be cut once in a clip, and a word can be added once in each passage."""
    if pattern.fault in (Fault.START_CUT, Fault.END_CUT):
        return len(evidence.paired)
    return sum(len(passage_lengths(clip.old.length)) for clip in evidence.paired if clip.old)


def _finding(pattern: Pattern, tally: _Tally) -> Finding:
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
        Rule.REPEATED_FAULT,
        title,
        measured=f"{plural(tally.made, 'time')}, and {tally.repaired:,} the other way",
        allowed="what chance explains",
        detail=detail,
        clips=tuple(dict.fromkeys(tally.made_in)),
    )
