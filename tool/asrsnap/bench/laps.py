"""From the many laps of a quick model to the repeats that are stored and judged.

A lap measures each figure once. The laps are dealt out like cards, a hand for each repeat, so that every repeat has
some from each process and a busy spell spoils none. A figure with no more values than repeats stays as it is.
"""

from collections.abc import Mapping, Sequence
from statistics import median

from asrsnap.records.bench import scale_of

Figures = Mapping[str, Sequence[float]]  # each figure's values, in the order they were measured


def typical_laps(figures: Figures, repeats: int) -> dict[str, list[float]]:
    """The median of each hand. This is for models that took turns, and so met the same noise."""
    return {name: [median(hand) for hand in _hands(values, repeats)] for name, values in figures.items()}


def best_laps(figures: Figures, repeats: int) -> dict[str, list[float]]:
    """The best of each hand. This is for a model timed alone, since other work can only slow a lap down."""
    best = {}
    for name, values in figures.items():
        best_of = max if scale_of(name).higher_is_better else min
        best[name] = [best_of(hand) for hand in _hands(values, repeats)]
    tails = _typical_tails(figures, repeats)
    best["latency_p95"] = [latency * tail for latency, tail in zip(best["latency_median"], tails, strict=True)]
    return best


def _typical_tails(figures: Figures, repeats: int) -> list[float]:
    """For each hand, how many times its median latency a lap's `latency_p95` usually is.

    The best lap would hide a model that stalls now and then. This ratio shows it, and a slow machine leaves it alone.
    """
    tails = [slow / usual for slow, usual in zip(figures["latency_p95"], figures["latency_median"], strict=True)]
    return [median(hand) for hand in _hands(tails, repeats)]


def _hands(values: Sequence[float], repeats: int) -> list[Sequence[float]]:
    return [values[start::repeats] for start in range(min(repeats, len(values)))]
