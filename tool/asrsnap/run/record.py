"""The run record: JSON Lines, a header and then one line for each clip."""

import json
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from asrsnap.corpus.jsonlines import parse_objects
from asrsnap.engines.protocol import Failure
from asrsnap.errors import AsrsnapError
from asrsnap.files import write_text
from asrsnap.project import Project
from asrsnap.records.run import Entry, Run
from asrsnap.records.transcript import recognition_as_json, recognition_from_json
from asrsnap.run.doubts import checked
from asrsnap.wording import quoted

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
        entries = {row["id"]: _entry(row, place) for row in rows}
        if header["clips"] != len(entries):
            raise AsrsnapError(f"{place} is cut short. Fetch it again, or run `asrsnap run`.")
        # Keys that the header lacks take their defaults, and those that a later release added are passed over.
        return replace(_header_type().validate_python(header | {"entries": {}}), entries=entries)
    except (StopIteration, KeyError, TypeError, ValueError):
        raise AsrsnapError(f"{place} is not a run record. `asrsnap run` writes them to .asrsnap/runs/.") from None


@cache
def _header_type() -> TypeAdapter[Run]:
    return TypeAdapter(Run)


def _entry(row: dict[str, Any], place: str) -> Entry:
    match row:
        case {"id": str(), "sent": dict(), "audio": str() | None, "error": str()} if row["error"]:
            return Entry(row["sent"], row["audio"], error=row["error"])
        case {"id": str(), "sent": dict(), "audio": str() | None, "cached": bool()} if "error" not in row:
            recognitions = tuple(map(recognition_from_json, [row, *row.get("repeats", ())]))
        case _:
            raise ValueError("not the line of a clip")
    # The record may have been edited, or written by a release that checked less.
    for outcome in map(checked, recognitions):
        if isinstance(outcome, Failure):
            raise AsrsnapError(f"{place}, clip {quoted(row['id'])}: {outcome.reason}.")
    return Entry(row["sent"], row["audio"], recognitions, cached=row["cached"])
