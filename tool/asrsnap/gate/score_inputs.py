"""The inputs of `asrsnap score`: a file of texts, a run record, or CI's artifact as a folder or a zip file."""

from pathlib import Path

from asrsnap.corpus.transcripts import read_references, read_transcripts
from asrsnap.errors import AsrsnapError
from asrsnap.records.run import Run
from asrsnap.records.transcript import Transcript
from asrsnap.wording import listing, plural, printable, quoted, suggestion


def load_references(path: Path) -> dict[str, Transcript]:
    """The references by id. A run may stand in for them, to show how far another is from it."""
    if _holds_runs(path):
        references = _transcripts_of(_one_run(path, model=None, fix="Give the record of one."), path)
    else:
        references = read_references(path, str(path))
    if not references:
        raise AsrsnapError(f"{path} has no references.")
    return references


def load_transcripts(path: Path, model: str | None, *, needed: list[str]) -> dict[str, Transcript]:
    """The transcripts by id, with one for each needed id. `model` chooses among the runs of an artifact."""
    if _holds_runs(path):
        transcripts = _transcripts_of(_one_run(path, model, fix="Choose one with --model."), path)
        fix = "Run the model on these clips too, or take them out of the references."
    elif model:
        raise AsrsnapError(f"--model chooses among runs, and {path} is a file of transcripts. Leave it out.")
    else:
        transcripts = read_transcripts(path, str(path), needed)
        fix = "If nothing was recognized, list the id with empty text."
    missing = [printable(clip) for clip in needed if clip not in transcripts]
    if missing:
        raise AsrsnapError(f"{path} has no transcript for {plural(len(missing), 'id')}:\n{listing(missing)}\n{fix}")
    return transcripts


def _holds_runs(path: Path) -> bool:
    if path.is_dir() or path.suffix == ".zip":
        return True
    if not path.is_file():  # a pipe can be read only once
        return False
    with path.open("rb") as file:
        first_line = file.readline()
    return b'"format"' in first_line and b'"provenance"' in first_line


def _one_run(path: Path, model: str | None, *, fix: str) -> Run:
    from asrsnap.gate.receiving import read_runs  # slow to import, and most inputs are no run

    runs = read_runs([path])
    if model and model not in runs:
        raise AsrsnapError(f"{path} has no run of {quoted(model)}. {suggestion(model, runs)}")
    if not model and len(runs) > 1:
        raise AsrsnapError(f"{path} holds the runs of several models: {printable(', '.join(runs))}. {fix}")
    return runs[model or next(iter(runs))]


def _transcripts_of(run: Run, path: Path) -> dict[str, Transcript]:
    """A run's transcripts. Of a clip that was run several times, the first counts."""
    if run.failures:
        reasons = [printable(f"{clip}: {error}") for clip, error in run.failures.items()]
        raise AsrsnapError(
            f"{path}: the run failed on {plural(len(reasons), 'clip')}:\n{listing(reasons)}\nRun it again."
        )
    return {clip: entry.recognitions[0].transcript for clip, entry in run.entries.items()}
