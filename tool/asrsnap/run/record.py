"""The run record: JSON Lines, a header and then one line for each clip."""

import json
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from asrsnap.corpus.jsonlines import parse_objects
from asrsnap.errors import AsrsnapError
from asrsnap.files import write_text
from asrsnap.project import Project
from asrsnap.records.footprint import Footprint
from asrsnap.records.provenance import Provenance
from asrsnap.records.run import Entry, ModelFiles, Run
from asrsnap.records.transcript import recognition_as_json, recognition_from_json

FORMAT = 1


def run_path(project: Project, model: str) -> Path:
    return project.state / "runs" / f"{model}.jsonl"


def write_run(path: Path, run: Run) -> None:
    write_text(path, render_run(run))


def render_run(run: Run) -> str:
    header = asdict(replace(run, entries={}))
    del header["entries"]
    encode = json.JSONEncoder(ensure_ascii=False).encode
    lines = [encode({"format": FORMAT, **header, "clips": len(run.entries)})]
    lines += [encode(_row(clip, entry)) for clip, entry in run.entries.items()]
    return "\n".join(lines) + "\n"


def _row(clip: str, entry: Entry) -> dict[str, Any]:
    row: dict[str, Any] = {"id": clip}
    if entry.error:
        row["error"] = entry.error
    else:
        first, *repeats = map(recognition_as_json, entry.recognitions)
        row |= first
        if repeats:
            row["repeats"] = repeats
    row.update(cached=entry.cached, audio=entry.audio, sent=entry.sent)
    return row


def parse_run(text: str, place: str) -> Run:
    """The run in a record. `place` names the record in errors."""
    rows = (row for _, row in parse_objects(text, place))
    try:
        header = next(rows)
        if header["format"] != FORMAT:
            raise AsrsnapError(
                f"{place} is a run of format {header['format']}; this asrsnap reads {FORMAT}. Upgrade asrsnap."
            )
        entries = {row["id"]: _entry(row) for row in rows}
        if header["clips"] != len(entries):
            raise AsrsnapError(f"{place} is cut short. Fetch it again, or run `asrsnap run`.")
        return _run(header, entries)
    except (StopIteration, KeyError, TypeError, ValueError):
        raise AsrsnapError(f"{place} is not a run record. `asrsnap run` writes them to .asrsnap/runs/.") from None


def _run(header: dict[str, Any], entries: dict[str, Entry]) -> Run:
    """Keys that the header lacks take their defaults, and those that a later release added are passed over."""
    known = {field.name: header[field.name] for field in fields(Run) if field.name in header}
    known["provenance"] = Provenance(**header["provenance"])
    known["files"] = ModelFiles(**header.get("files", {}))
    known["footprint"] = Footprint(**header.get("footprint", {}))
    return Run(entries=entries, **known)


def _entry(row: dict[str, Any]) -> Entry:
    if "error" in row:
        return Entry(row["sent"], row["audio"], error=row["error"])
    recognitions = tuple(map(recognition_from_json, [row, *row.get("repeats", ())]))
    return Entry(row["sent"], row["audio"], recognitions, cached=row["cached"])
