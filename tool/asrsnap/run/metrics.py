"""metrics/: totals for `dvc metrics diff` and `dvc plots`. The gate never reads them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from asrsnap.engines.fingerprint import PACKAGE, digest_of_files, files_at
from asrsnap.private import is_private
from asrsnap.project import Project
from asrsnap.records.clip import Clip, slices_of
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.run import Run
from asrsnap.records.transcript import Transcript
from asrsnap.run.cache import Cache, cache_key, open_cache
from asrsnap.scoring.metrics import Attempt, Score, measure, measure_all, total_score
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.transactions import transaction

_COUNTS = ("errors", "tokens", "substitutions", "deletions", "insertions")
_RATE_PLACES = 5
_WHOLE = "all clips"


def write_metrics(project: Project, run: Run) -> None:
    """Only for a whole run with no failure: a total over some of the clips would pass for a change in the model."""
    if run.failures or any(clip.id not in run.entries for clip in project.clips):
        return
    with open_cache(project.cache) as cache:
        totals = _totals(project, run, cache)
    if is_private(project.root):  # these files go into git, and a label may be a caller's name
        totals = {name: one for name, one in totals.items() if name == _WHOLE or name.startswith("language=")}
    # `dvc plots` needs the plotted key in every row.
    slices = [{"slice": name, "error_rate": None} | figures for name, figures in totals.items()]
    folder = project.root / "metrics"
    contents = {
        folder / f"{run.model}.json": _as_json(totals[_WHOLE]),
        folder / "slices" / f"{run.model}.json": _as_json(slices),
    }
    changed = {path: data for path, data in contents.items() if not path.is_file() or path.read_bytes() != data}
    if changed:
        with transaction(project.root) as files:
            for path, data in changed.items():
                files.write(path, data)


def _totals(project: Project, run: Run, cache: Cache) -> dict[str, Any]:
    """The totals of the whole and of each slice. They are cached, or scoring would be most of an idle run's time."""
    transcripts = {clip.id: run.entries[clip.id].recognitions[0].transcript for clip in project.clips}
    style = project.settings.style
    scoring_code = [*files_at(PACKAGE / "scoring"), Path(__file__)]
    basis = [
        digest_of_files(scoring_code, PACKAGE, cache.digest),
        cache.digest(project.manifest),
        asdict(style),
        [(transcript.text, transcript.language, transcript.turns) for transcript in transcripts.values()],
    ]
    key = "metrics " + cache_key(json.dumps(basis, default=sorted))
    known = cache.get([key])
    if not known:
        by_slice = _scores_by_slice(project.clips, transcripts, style)
        known[key] = json.dumps({name: _figures(scores) for name, scores in by_slice.items()})
        cache.put(known)
    return dict(json.loads(known[key]))


def _as_json(content: object) -> bytes:
    return (json.dumps(content, indent=2, ensure_ascii=False) + "\n").encode(errors="backslashreplace")


def _scores_by_slice(
    clips: Sequence[Clip], transcripts: Mapping[str, Transcript], style: NormalizerOptions
) -> dict[str, list[Score]]:
    """All clips first, and then each slice of more than one. A clip with no reference has no errors."""
    scores = {}
    for clip in clips:
        attempt = Attempt(clip.text, transcripts[clip.id], normalizer_for(style, clip.language), clip.keywords)
        scores[clip.id] = measure(attempt) if clip.text else Score(metrics=measure_all(attempt))
    slices = {name: [scores[clip] for clip in ids] for name, ids in slices_of(clips).items() if len(ids) > 1}
    return {_WHOLE: list(scores.values())} | slices


def _figures(scores: Sequence[Score]) -> dict[str, Any]:
    score = total_score(scores)
    rates = {
        "error_rate": score.mixed.rate,
        "word_error_rate": score.words.rate,
        "character_error_rate": score.characters.rate,
    }
    for metric, share in score.metrics.figures():
        rates[f"{metric.name}_error_rate" if metric.counts_errors else metric.name] = share.rate
    return {
        "clips": len(scores),
        **{name: round(rate, _RATE_PLACES) for name, rate in rates.items() if rate is not None},
        **{name: getattr(score.mixed, name) for name in _COUNTS},
    }
