"""Ranking several systems on the same clips, over all of them and slice by slice."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from asrsnap.judge.statistics import CHANCE, Interval, Passage, chance_of_rise, interval

Passages = Mapping[str, Sequence[Passage]]  # by clip id, with a system's errors in each passage


class Standing(NamedTuple):
    """One system's place on one set of clips."""

    name: str
    rank: int  # from 1; systems that chance does not part share one
    rate: float | None
    interval: Interval | None  # 95%, of the rate
    better_than: tuple[str, ...]  # the systems that it leads by more than chance explains


Ranking = dict[str, list[Standing]]  # by the name of the set, with the whole set first; in each, the best comes first


def rank(systems: Mapping[str, Passages], sets: Mapping[str, Sequence[str]]) -> Ranking:
    """`sets` has clip ids by name, with the whole set first. Only the clips that every system has are counted.

    A lead could turn up by luck in any slice, so the slices share the chance of that between them.
    """
    shared = set.intersection(*(set(passages) for passages in systems.values()))
    members = {name: [clip for clip in clips if clip in shared] for name, clips in sets.items()}
    whole, *others = members
    slices = [name for name in others if 1 < len(members[name]) < len(members[whole])]
    levels = {whole: CHANCE} | {name: CHANCE / len(slices) for name in slices}
    return {name: _standings(systems, members[name], level) for name, level in levels.items() if shared}


def _standings(systems: Mapping[str, Passages], clips: Sequence[str], level: float) -> list[Standing]:
    """A new rank starts only where every system above leads every one below, so no two are parted by luck."""
    passages = {name: [one for clip in clips for one in by_clip[clip]] for name, by_clip in systems.items()}
    errors = {name: sum(one.errors for one in some) for name, some in passages.items()}
    best_first = sorted(systems, key=errors.__getitem__)
    leads = _clear_leads({name: passages[name] for name in best_first}, level)
    tokens = sum(one.tokens for one in passages[best_first[0]])
    standings, rank = [], 1
    for place, name in enumerate(best_first):
        if all((above, below) in leads for above in best_first[:place] for below in best_first[place:]):
            rank = place + 1
        standings.append(
            Standing(
                name=name,
                rank=rank,
                rate=errors[name] / tokens if tokens else None,
                interval=interval(Counter(passages[name])),
                better_than=tuple(other for other in best_first if (name, other) in leads),
            )
        )
    return standings


def _clear_leads(best_first: Mapping[str, Sequence[Passage]], level: float) -> set[tuple[str, str]]:
    """The pairs of a better and a worse system that a two-sided paired test parts.

    Holm's method allows for the number of pairs: the surest is held to the level divided by all of them, the next to
    the level divided by one fewer, and so on until one falls short.
    """
    chances = {}
    for better, worse in combinations(best_first, 2):
        pairs = zip(best_first[better], best_first[worse], strict=True)
        chances[better, worse] = 2 * chance_of_rise(more.errors - fewer.errors for fewer, more in pairs)
    leads: set[tuple[str, str]] = set()
    for pair in sorted(chances, key=chances.__getitem__):
        if chances[pair] > level / (len(chances) - len(leads)):
            break
        leads.add(pair)
    return leads
