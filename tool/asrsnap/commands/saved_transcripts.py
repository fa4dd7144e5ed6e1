"""What `score` and `diff` read with no project: references, and transcripts that some recognizer saved."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import click

from asrsnap.commands.shared import FILE, say
from asrsnap.corpus.manifest import COLUMNS, items_of
from asrsnap.corpus.transcripts import read_labels, read_references, read_transcripts
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text
from asrsnap.languages import is_language
from asrsnap.records.clip import Clip
from asrsnap.records.run import Run
from asrsnap.records.transcript import Transcript
from asrsnap.scoring.keywords import parse_keywords
from asrsnap.wording import listing, plural, printable, quoted, suggestion

language_option = click.option("--language", default="", help="That of every clip, as a code or an English name.")
keyword_file_option = click.option("--keyword-file", type=FILE, help="Keywords for every clip, one on each line.")


def load_keywords(path: Path | None) -> frozenset[str]:
    return parse_keywords(read_text(path), str(path)) if path else frozenset()


def load_references(path: Path) -> dict[str, Transcript]:
    """The references by id. A run may stand in for them, to show how far another is from it."""
    if holds_runs(path):
        references = _transcripts_of(_one_run(path, model=None, fix="Give the record of one."), path)
    else:
        references = read_references(path, str(path))
    if not references:
        raise AsrsnapError(f"{path} has no references.")
    unknown = sorted(quoted(code) for code in {one.language for one in references.values()} if not is_language(code))
    if unknown:
        say("note: a language is unknown, so its clips' number words and contractions count as errors:")
        say(listing(unknown))
    return references


def clips_of_references(path: Path, references: Mapping[str, Transcript], language: str) -> dict[str, Clip]:
    """By id. A table's other columns are tags, keywords and labels, as in clips.csv."""
    rows = {} if holds_runs(path) else read_labels(path, str(path))
    clips = {}
    for clip, reference in references.items():
        cells = rows.get(clip, {})
        clips[clip] = Clip(
            clip,
            text=reference.text if reference.text.strip() else "",
            language=language or reference.language,
            tags=items_of(cells.get("tags", "")),
            keywords=items_of(cells.get("keywords", "")),
            labels={column: cell for column, cell in cells.items() if column not in COLUMNS},
        )
    return clips


def load_transcripts(
    path: Path, ids: Sequence[str], *, model: str | None = None, with_others: bool = False
) -> dict[str, Transcript]:
    """By id. `model` chooses among the runs of an artifact, and the rest is as for `read_transcripts`."""
    if holds_runs(path):
        return _transcripts_of(_one_run(path, model, fix="Choose one with --model."), path)
    if model:
        raise AsrsnapError(f"--model chooses among runs, and {path} is a file of transcripts. Leave it out.")
    return read_transcripts(path, str(path), ids, with_others=with_others)


def require_ids(path: Path, transcripts: Collection[str], needed: Collection[str]) -> None:
    """A line that was lost is never taken for silence."""
    missing = [printable(clip) for clip in needed if clip not in transcripts]
    if not missing:
        return
    if holds_runs(path):
        fix = "Run the model on these clips too, or take them out of the references."
    elif path.is_dir():
        fix = "If nothing was recognized, save an empty .txt file."
    else:
        fix = "If nothing was recognized, list the id with empty text."
    raise AsrsnapError(f"{path} has no transcript for {plural(len(missing), 'id')}:\n{listing(missing)}\n{fix}")


def holds_runs(path: Path) -> bool:
    """Whether it is a run record, or CI's artifact as a folder or a zip file."""
    if path.is_dir():
        return any(map(holds_runs, path.rglob("*.jsonl")))
    if not path.is_file():  # a pipe can be read only once
        return False
    with path.open("rb") as file:
        first_line = file.readline()
    return path.suffix.lower() == ".zip" or (b'"format"' in first_line and b'"provenance"' in first_line)


def _one_run(path: Path, model: str | None, *, fix: str) -> Run:
    from asrsnap.gate.ci_runs import read_runs  # slow to import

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
