"""A ranking of several systems as the tables that every format shows, and as JSON."""

from typing import Any, NamedTuple

from asrsnap.judge.ranking import Ranking, Standing
from asrsnap.wording import a_few, percent

SHARED_RANKS = "Those whose gap could be chance share a rank."
BY_SLICE = "By slice: the rank, the error rate and its 95% interval"


class RankTable(NamedTuple):
    header: list[str]
    rows: list[list[str]]  # the first cell of each is a user's name for something


def choice(ranking: Ranking) -> str:
    """What the ranking comes to, in a sentence."""
    whole, *_ = ranking.values()
    first = [one.name for one in whole if one.rank == 1]
    if len(first) == 1:
        return f"{first[0]} makes the fewest errors, and that is not chance."
    return f"No one leads beyond chance: {a_few(first)} share the first rank."


def overall(ranking: Ranking) -> RankTable:
    whole, *_ = ranking.values()
    rows = [[one.name, str(one.rank), percent(one.rate), _interval(one)] for one in whole]
    return RankTable(["", "rank", "error rate", "95% interval"], rows)


def by_slice(ranking: Ranking) -> RankTable:
    """The slices in which another system comes first than over all clips are at the top."""
    (_, whole), *slices = ranking.items()
    names = [one.name for one in whole]
    slices.sort(key=lambda item: next(one.rank for one in item[1] if one.name == names[0]) == 1)
    rows = []
    for name, standings in slices:
        cells = {one.name: f"#{one.rank} {percent(one.rate)} ({_interval(one)})" for one in standings}
        rows.append([name, *map(cells.__getitem__, names)])
    return RankTable(["slice", *names], rows)


def _interval(standing: Standing) -> str:
    span = standing.interval
    return f"{100 * max(span.low, 0):.1f} to {100 * span.high:.1f}" if span else "n/a"


def standings_as_json(standings: list[Standing]) -> list[dict[str, Any]]:
    """`best` marks a system that has the first rank to itself."""
    return [one._asdict() | {"best": one.rank == 1 and standings[1].rank > 1} for one in standings]
