"""metrics/: totals for `dvc metrics diff` and `dvc plots`. The gate never reads them."""

import hashlib
import json
from pathlib import Path

from asrsnap.engines.fingerprints import digest_of_files, files_in
from asrsnap.project import Project
from asrsnap.records.run import Run
from asrsnap.run.cache import Cache, open_cache
from asrsnap.run.identifying import PACKAGE
from asrsnap.transactions.changing import transaction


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
    scoring_code = [*files_in(PACKAGE / "scoring"), Path(__file__).with_name("totals.py")]
    basis = [
        digest_of_files(scoring_code, PACKAGE, cache.digest),
        cache.digest(project.manifest),
        project.settings.normalizer.model_dump(),
        [(transcript.text, transcript.language) for transcript in transcripts.values()],
    ]
    key = "metrics " + hashlib.sha256(json.dumps(basis).encode()).hexdigest()
    known = cache.get([key])
    if not known:
        from asrsnap.run.totals import totals_of

        known[key] = json.dumps(totals_of(project.clips, transcripts, project.settings.normalizer.style))
        cache.put(known)
    return list(json.loads(known[key]))


def _as_json(content: object) -> bytes:
    return (json.dumps(content, indent=2, ensure_ascii=False) + "\n").encode(errors="backslashreplace")
