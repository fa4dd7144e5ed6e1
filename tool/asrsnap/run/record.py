"""The run record: JSON Lines, a header and then one line for each clip."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from asrsnap.corpus.jsonlines import parse_objects
from asrsnap.errors import AsrsnapError
from asrsnap.files import write_text
from asrsnap.project import Project
from asrsnap.records.provenance import Provenance
from asrsnap.records.run import Entry, Run
from asrsnap.records.transcript import recognition_as_json, recognition_from_json

FORMAT = 1


def run_path(project: Project, model: str) -> Path:
    return project.state / "runs" / f"{model}.jsonl"


def write_run(path: Path, run: Run) -> None:
    header = {key: value for key, value in vars(run).items() if key != "entries"}
    rows = [{"format": FORMAT, **header, "provenance": asdict(run.provenance), "clips": len(run.entries)}]
    for clip, entry in run.entries.items():
        row: dict[str, Any] = (
            {"id": clip, "error": entry.error}
            if entry.error
            else {"id": clip, **recognition_as_json(entry.recognitions[0])}
        )
        if entry.recognitions[1:]:
            row["repeats"] = list(map(recognition_as_json, entry.recognitions[1:]))
        rows.append(row | {"cached": entry.cached, "audio": entry.audio, "sent": entry.sent})
    encode = json.JSONEncoder(ensure_ascii=False).encode
    write_text(path, "\n".join(map(encode, rows)) + "\n")


def parse_run(text: str, place: str) -> Run:
    rows = (row for _, row in parse_objects(text, place))
    try:
        header = next(rows)
        if (version := header.pop("format")) != FORMAT:
            raise AsrsnapError(f"{place} is a run of format {version}; this asrsnap reads {FORMAT}. Upgrade asrsnap.")
        entries = {row["id"]: _entry(row) for row in rows}
        if header.pop("clips") != len(entries):
            raise AsrsnapError(f"{place} is cut short. Fetch it again, or run `dvc repro`.")
        provenance = Provenance(**header.pop("provenance"))
        return Run(provenance=provenance, entries=entries, **header)
    except (StopIteration, KeyError, TypeError, ValueError):
        raise AsrsnapError(f"{place} is not a run record. `asrsnap run` writes them to .asrsnap/runs/.") from None


def _entry(row: dict[str, Any]) -> Entry:
    recognitions = () if "error" in row else tuple(map(recognition_from_json, [row, *row.get("repeats", ())]))
    return Entry(row["sent"], row["audio"], recognitions, row.get("error"), row["cached"])
