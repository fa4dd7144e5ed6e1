"""metrics/: totals for `dvc metrics diff` and `dvc plots`. The gate never reads them."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from asrsnap.engines.protocol import versions
from asrsnap.files import write_text
from asrsnap.project import Project
from asrsnap.records.clip import Clip, slices_of
from asrsnap.records.run import Run
from asrsnap.run.cache import open_cache


def write_metrics(project: Project, run: Run) -> None:
    """Only for a whole run with no failure: a total over some of the clips would pass for a change in the model."""
    if run.failures or any(clip.id not in run.entries for clip in project.clips):
        return
    said = [
        (one.transcript.text, one.transcript.language)
        for entry in run.entries.values()
        for one in entry.recognitions[:1]
    ]
    basis = json.dumps([versions("asrsnap"), project.settings.normalizer.model_dump(), list(run.entries), said])
    with open_cache(project.cache) as cache:
        # Scoring again would be most of the time of a run with nothing to do.
        key = hashlib.sha256(f"metrics {cache.digest(project.manifest)} {basis}".encode()).hexdigest()
        known = cache.get([key]).get(key)
        totals, rows = json.loads(known) if known else _measure(project, run)
        if not known:
            cache.put({key: json.dumps([totals, rows])})
    for name, content in ((f"{run.model}.json", totals), (f"slices/{run.model}.json", rows)):
        write_text(project.root / "metrics" / name, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def _measure(project: Project, run: Run) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    from asrsnap.records.counts import Share
    from asrsnap.scoring.measures import measure, total_score
    from asrsnap.scoring.normalizer import normalizer_for

    style, heard = (
        project.settings.normalizer.style,
        {clip: entry.recognitions[0].transcript for clip, entry in run.entries.items()},
    )
    scores = {
        clip.id: measure(clip.text, heard[clip.id].text, normalizer_for(style, clip.language), clip.keywords)
        for clip in project.clips
    }

    def totals(clips: Sequence[Clip]) -> dict[str, Any]:
        score = total_score([scores[clip.id] for clip in clips if clip.text])
        detected = [
            heard[clip.id].language == clip.language for clip in clips if clip.language and heard[clip.id].language
        ]
        rates = {
            "error_rate": score.mixed.rate,
            "word_error_rate": score.words.rate,
            "character_error_rate": score.characters.rate,
            "keyword_recall": total_score([scores[clip.id] for clip in clips]).keywords.rate,
            "language_accuracy": Share(sum(detected), len(detected)).rate,
        }
        counts = {
            name: getattr(score.mixed, name)
            for name in ("errors", "tokens", "substitutions", "deletions", "insertions")
        }
        return (
            {"clips": len(clips)} | {name: round(rate, 5) for name, rate in rates.items() if rate is not None} | counts
        )

    by_id, whole = {clip.id: clip for clip in project.clips}, totals(project.clips)
    slices = {
        name: totals([by_id[clip] for clip in ids]) for name, ids in slices_of(project.clips).items() if len(ids) > 1
    }
    return whole, [{"slice": name, "error_rate": None} | row for name, row in {"all clips": whole, **slices}.items()]
