"""metrics/: totals for `dvc metrics diff` and `dvc plots`. The gate never reads them."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from asrsnap.engines.fingerprint import digest_of_files, files_in
from asrsnap.project import Project
from asrsnap.records.clip import Clip, slices_of
from asrsnap.records.counts import Share
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.run import Run
from asrsnap.records.transcript import Transcript
from asrsnap.run.cache import Cache, open_cache
from asrsnap.run.fingerprint import PACKAGE
from asrsnap.scoring.measures import Score, measure, total_score
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.transactions import transaction

_COUNTS = ("errors", "tokens", "substitutions", "deletions", "insertions")
_RATE_PLACES = 5


def write_metrics(project: Project, run: Run) -> None:
    """Only for a whole run with no failure: a total over some of the clips would pass for a change in the model."""
    if run.failures or any(clip.id not in run.entries for clip in project.clips):
        return
    with open_cache(project.cache) as cache:
        whole, slices = _totals(project, run, cache)
    folder = project.root / "metrics"
    contents = {
        folder / f"{run.model}.json": _as_json(whole),
        folder / "slices" / f"{run.model}.json": _as_json(slices),
    }
    changed = {path: data for path, data in contents.items() if not path.is_file() or path.read_bytes() != data}
    if changed:
        with transaction(project.root) as files:
            for path, data in changed.items():
                files.write(path, data)


def _totals(project: Project, run: Run, cache: Cache) -> list[object]:
    """The totals of the whole and of each slice. They are cached, or scoring would be most of an idle run's time."""
    transcripts = {clip.id: run.entries[clip.id].recognitions[0].transcript for clip in project.clips}
    scoring_code = [*files_in(PACKAGE / "scoring"), Path(__file__)]
    basis = [
        digest_of_files(scoring_code, PACKAGE, cache.digest),
        cache.digest(project.manifest),
        project.settings.normalizer.model_dump(),
        [(transcript.text, transcript.language) for transcript in transcripts.values()],
    ]
    key = "metrics " + hashlib.sha256(json.dumps(basis).encode()).hexdigest()
    known = cache.get([key])
    if not known:
        known[key] = json.dumps(totals_of(project.clips, transcripts, project.settings.normalizer.style))
        cache.put(known)
    return list(json.loads(known[key]))


def _as_json(content: object) -> bytes:
    return (json.dumps(content, indent=2, ensure_ascii=False) + "\n").encode(errors="backslashreplace")


class Totals(NamedTuple):
    whole: dict[str, Any]
    slices: list[dict[str, Any]]  # a row for all clips, and one for each slice of more than one


class _Scored(NamedTuple):
    clip: Clip
    transcript: Transcript
    score: Score


def totals_of(clips: Sequence[Clip], transcripts: Mapping[str, Transcript], style: NormalizerOptions) -> Totals:
    scored = {}
    for clip in clips:
        transcript = transcripts[clip.id]
        score = measure(clip.text, transcript.text, normalizer_for(style, clip.language), clip.keywords)
        scored[clip.id] = _Scored(clip, transcript, score)
    whole = _figures(list(scored.values()))
    by_slice = {"all clips": whole}
    for name, members in slices_of(clips).items():
        if len(members) > 1:
            by_slice[name] = _figures([scored[clip] for clip in members])
    # `dvc plots` needs the plotted key in every row.
    return Totals(whole, [{"slice": name, "error_rate": None} | figures for name, figures in by_slice.items()])


def _figures(members: Sequence[_Scored]) -> dict[str, Any]:
    with_reference = total_score([member.score for member in members if member.clip.text])
    language_is_right = [
        transcript.language == clip.language for clip, transcript, _ in members if clip.language and transcript.language
    ]
    rates = {
        "error_rate": with_reference.mixed.rate,
        "word_error_rate": with_reference.words.rate,
        "character_error_rate": with_reference.characters.rate,
        "keyword_recall": total_score([member.score for member in members]).keywords.rate,
        "language_accuracy": Share(sum(language_is_right), len(language_is_right)).rate,
    }
    return {
        "clips": len(members),
        **{name: round(rate, _RATE_PLACES) for name, rate in rates.items() if rate is not None},
        **{name: getattr(with_reference.mixed, name) for name in _COUNTS},
    }
