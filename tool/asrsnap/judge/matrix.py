"""Several models side by side, slice by slice."""

from collections.abc import Mapping

from asrsnap.judge.comparison import Cell, ModelResult
from asrsnap.judge.statistics import chance_of_rise
from asrsnap.records.counts import total

_SIGNIFICANCE = 0.05


def build_matrix(models: Mapping[str, ModelResult]) -> dict[str, dict[str, Cell]]:
    """Error rates over the clips that every model has transcribed."""
    scored = {
        name: counts
        for name, model in models.items()
        if (counts := {clip.id: clip.new.counts for clip in model.clips.values() if clip.new and clip.new.counts})
    }
    if len(scored) < 2:
        return {}
    sets = models[next(iter(scored))].sets
    shared = {
        name: [c.id for c in one.members if all(c.id in counts for counts in scored.values())]
        for name, one in sets.items()
    }
    rows = {name: ids for name, ids in shared.items() if ids}
    # Any model could have come first, in any row.
    level = _SIGNIFICANCE / len(scored) / max(1, len(set(map(tuple, rows.values()))))
    matrix = {}
    for name, ids in rows.items():
        sums = {model: total(counts[clip] for clip in ids) for model, counts in scored.items()}
        first = min(sums, key=lambda model: sums[model].errors)
        clear = all(
            chance_of_rise(counts[clip].errors - scored[first][clip].errors for clip in ids) <= level
            for model, counts in scored.items()
            if model != first
        )
        matrix[name] = {model: Cell(counts.rate, clear and model == first) for model, counts in sums.items()}
    return matrix
