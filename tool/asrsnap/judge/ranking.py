"""Several models side by side, slice by slice."""

from collections.abc import Mapping

from asrsnap.judge.results import Cell, ModelResult
from asrsnap.judge.statistics import chance_of_rise
from asrsnap.records.counts import Counts, total

_SIGNIFICANCE = 0.05

Scores = dict[str, Counts]  # by clip id


def build_matrix(models: Mapping[str, ModelResult]) -> dict[str, dict[str, Cell]]:
    """Error rates by slice and then by model, over the clips that every model has transcribed."""
    if len(models) < 2:
        return {}
    every_score = {name: _scores(model) for name, model in models.items()}
    scores = {name: some for name, some in every_score.items() if some}
    if len(scores) < 2:
        return {}
    shared = set.intersection(*(set(some) for some in scores.values()))
    first_model = models[next(iter(scores))]
    members = {name: [clip.id for clip in one.members if clip.id in shared] for name, one in first_model.sets.items()}
    rows = {name: ids for name, ids in members.items() if ids}
    # Any model could have come first, in any row.
    distinct_rows = len({tuple(ids) for ids in rows.values()})
    level = _SIGNIFICANCE / len(scores) / max(1, distinct_rows)
    return {name: _row(ids, scores, level) for name, ids in rows.items()}


def _scores(model: ModelResult) -> Scores:
    return {clip.id: clip.new.counts for clip in model.clips.values() if clip.new and clip.new.counts}


def _row(ids: list[str], scores: Mapping[str, Scores], level: float) -> dict[str, Cell]:
    totals = {model: total(some[clip] for clip in ids) for model, some in scores.items()}
    leader = min(totals, key=lambda model: totals[model].errors)

    def is_behind(model: str) -> bool:
        return chance_of_rise(scores[model][clip].errors - scores[leader][clip].errors for clip in ids) <= level

    is_clear = all(is_behind(model) for model in scores if model != leader)
    return {model: Cell(counts.rate, best=is_clear and model == leader) for model, counts in totals.items()}
