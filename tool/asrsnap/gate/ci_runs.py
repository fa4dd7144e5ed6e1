"""Taking in runs that were made on other machines: `asrsnap accept --from` and `asrsnap merge`."""

import lzma
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from asrsnap.engines.base import Engine
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.files import MAX_TEXT_BYTES, decode, read_text
from asrsnap.gate.state import ModelState, load_state
from asrsnap.project import Project
from asrsnap.records.clip import select
from asrsnap.records.run import Run
from asrsnap.run.metrics import write_metrics
from asrsnap.run.record import merge, parse_run, run_path, write_run
from asrsnap.run.staleness import as_received, problems_of
from asrsnap.wording import cause, listing, plural, printable

# zipfile lets each decompressor's own error through, and raises RuntimeError for a password or an unknown method.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)


def read_runs(paths: Sequence[Path], models: Sequence[str] = ()) -> dict[str, Run]:
    """The runs in these records, folders or zip files, by model and with shards merged. All, unless some are named."""
    shards: dict[str, list[Run]] = {}
    for path in paths:
        for place, text in _records_in(path).items():
            run = parse_run(text, place)
            shards.setdefault(run.model, []).append(run)
    missing = [name for name in models if name not in shards]
    if missing:
        raise AsrsnapError(f"There is no run of {missing[0]} in {', '.join(map(str, paths))}.")
    return {name: replace(merge(shards[name]), elsewhere=True) for name in models or shards}


def receive(project: Project, paths: Sequence[Path], models: Sequence[str] = ()) -> list[tuple[Run, ModelState]]:
    """Each model's run, checked against this checkout, and where it would leave the model."""
    project.require_clips()
    runs = read_runs(paths, models)
    received = []
    for name in project.model_names(list(runs)):
        engine = make_engine(name, project.settings.models[name], project.root)
        run = as_received(project, runs[name], engine)
        _require_fit(project, run, engine)
        state = load_state(project, name, slices=None, run=run)
        if state.result.problems:
            raise AsrsnapError(f"That run of {name} cannot be judged.\n{_listed(state.result.problems)}")
        received.append((run, state))
    return received


def install(project: Project, run: Run) -> None:
    """Make it the run that pytest and `asrsnap diff` see."""
    write_run(run_path(project, run.model), run)
    write_metrics(project, run)


def _require_fit(project: Project, run: Run, engine: Engine) -> None:
    """The problems' hints are left out, since they are for the machine that makes the runs."""
    clips_by_cause: dict[str, list[str]] = {}
    for clip, problem in problems_of(project, run, engine, select(project.clips, run.slices)).items():
        clips_by_cause.setdefault(f"{problem.cause}.", []).append(clip)
    if clips_by_cause:
        raise AsrsnapError(
            f"That run of {run.model} does not fit this checkout. Check out the commit that it ran on.\n"
            + _listed(clips_by_cause)
        )


def _listed(clips_by_cause: Mapping[str, Sequence[str]]) -> str:
    lines = []
    for why, clips in clips_by_cause.items():
        which = clips[0] if len(clips) == 1 else plural(len(clips), "clip")
        lines.append(printable(f"{which}: {why}"))
    return listing(lines)


def _records_in(path: Path) -> dict[str, str]:
    """The text of each run record, by the place that an error would give for it."""
    if path.is_dir():
        records = {str(file): read_text(file) for file in sorted(path.rglob("*.jsonl"))}
    elif path.suffix.lower() == ".zip":
        records = _records_in_zip(path)
    else:
        records = {str(path): read_text(path)}
    if not records:
        raise AsrsnapError(f"{path} holds no run record (*.jsonl).")
    return records


def _records_in_zip(path: Path) -> dict[str, str]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if member.filename.endswith(".jsonl")]
            if sum(member.file_size for member in members) > MAX_TEXT_BYTES:
                raise AsrsnapError(f"{path} unpacks to over the limit of {MAX_TEXT_BYTES // 2**20} MB.")
            places = {f"{path}/{member.filename}": member for member in members}
            return {place: decode(archive.read(member), place) for place, member in places.items()}
    except _ZIP_ERRORS as error:
        raise AsrsnapError(f"{path} is not a whole zip file ({cause(error)}). Download it again.") from None
