"""Taking in runs that were made on other machines: `asrsnap accept --from` and `asrsnap merge`."""

import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from asrsnap.errors import AsrsnapError
from asrsnap.files import MAX_TEXT_BYTES, decode, read_text
from asrsnap.gate.state import ModelState, load_state
from asrsnap.project import Project
from asrsnap.records.run import Run
from asrsnap.run.freshness import REFRESH
from asrsnap.run.metrics import write_metrics
from asrsnap.run.record import parse_run, run_path, write_run
from asrsnap.run.shards import merge
from asrsnap.wording import listing, plural, printable


def receive(project: Project, paths: Sequence[Path], models: Sequence[str] = ()) -> list[tuple[Run, ModelState]]:
    """Each model's run, merged from its shards and checked against this checkout."""
    project.require_clips()
    shards: dict[str, list[Run]] = {}
    for place, text in (found for path in paths for found in _texts(path)):
        run = parse_run(text, place)
        shards.setdefault(run.model, []).append(run)
    for name in set(models) - shards.keys():
        raise AsrsnapError(f"There is no run of {name} in {', '.join(map(str, paths))}.")
    received = []
    for name in project.model_names(models or list(shards)):
        run = replace(merge(shards[name]), elsewhere=True)
        state = load_state(project, name, None, run)
        if problems := state.result.problems:
            lines = [
                printable(f"{clips[0] if len(clips) == 1 else plural(len(clips), 'clip')}: {why}").removesuffix(
                    f" {REFRESH}"
                )
                for why, clips in problems.items()
            ]
            raise AsrsnapError(
                f"That run of {name} does not fit this checkout. Check out the commit that it ran on.\n{listing(lines)}"
            )
        received.append((run, state))
    return received


def install(project: Project, run: Run) -> None:
    """Make it the run that pytest and `asrsnap diff` see."""
    write_run(run_path(project, run.model), run)
    write_metrics(project, run)


def _texts(path: Path) -> Iterator[tuple[str, str]]:
    if path.is_dir():
        found = [(str(file), read_text(file)) for file in sorted(path.rglob("*.jsonl"))]
    elif path.suffix == ".zip":
        try:
            with zipfile.ZipFile(path) as archive:
                members = [member for member in archive.infolist() if member.filename.endswith(".jsonl")]
                if sum(member.file_size for member in members) > MAX_TEXT_BYTES:
                    raise AsrsnapError(f"{path} unpacks to over the limit of {MAX_TEXT_BYTES // 2**20} MB.")
                found = [(f"{path}/{m.filename}", decode(archive.read(m), m.filename)) for m in members]
        except zipfile.BadZipFile:
            raise AsrsnapError(f"{path} is not a whole zip file. Download it again.") from None
    else:
        found = [(str(path), read_text(path))]
    if not found:
        raise AsrsnapError(f"{path} holds no run record (*.jsonl).")
    yield from found
