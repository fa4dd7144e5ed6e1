"""The run record: JSON Lines, a header and then one line for each clip."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from asrsnap.corpus.jsonlines import parse_objects
from asrsnap.corpus.transcripts import Transcript, Word
from asrsnap.errors import AsrsnapError
from asrsnap.files import write_text
from asrsnap.project import Project
from asrsnap.run.inputs import Sent
from asrsnap.run.provenance import Provenance

FORMAT = 1


@dataclass(frozen=True, slots=True)
class Entry:
    sent: Sent
    audio: str | None  # its digest
    transcripts: tuple[Transcript, ...] = ()  # one for each of the model's `runs`
    error: str | None = None
    cached: bool = False


@dataclass(frozen=True)
class Run:
    model: str
    provenance: Provenance
    entries: dict[str, Entry]
    revision: str | None = None  # as params.yaml gave it
    stamp: str | None = None
    corpus: str | None = None  # the hash in corpus.dvc
    slices: list[str] = field(default_factory=list)  # of a partial run
    shard: list[int] | None = None  # [index from 1, count]
    elsewhere: bool = False  # made on other machines, whose libraries and files are not this one's

    @property
    def failures(self) -> dict[str, str]:
        return {clip: entry.error for clip, entry in self.entries.items() if entry.error}


def run_path(project: Project, model: str) -> Path:
    return project.state / "runs" / f"{model}.jsonl"


def transcript_as_json(transcript: Transcript) -> dict[str, Any]:
    fields = {
        "text": transcript.text,
        "language": transcript.language,
        "tokens": transcript.tokens,
        "seconds": round(transcript.seconds, 4),
        "flags": transcript.flags,
        "duration": transcript.duration,
        "margin": transcript.margin,
        "confirmed": transcript.confirmed,
    }
    return fields if transcript.words is None else fields | {"words": transcript.words}


def transcript_from_json(fields: dict[str, Any]) -> Transcript:
    if not isinstance(fields["text"], str):
        raise TypeError(fields["text"])
    return Transcript(
        fields["text"],
        fields["language"],
        tuple(fields["flags"]),
        tuple(Word(*word) for word in fields["words"]) if "words" in fields else None,
        fields["tokens"],
        fields["margin"],
        fields["confirmed"],
        fields["duration"],
        fields["seconds"],
    )


def write_run(path: Path, run: Run) -> None:
    header = {key: value for key, value in vars(run).items() if key != "entries"}
    rows = [{"format": FORMAT, **header, "provenance": asdict(run.provenance), "clips": len(run.entries)}]
    for clip, entry in run.entries.items():
        row: dict[str, Any] = (
            {"id": clip, "error": entry.error}
            if entry.error
            else {"id": clip, **transcript_as_json(entry.transcripts[0])}
        )
        if entry.transcripts[1:]:
            row["repeats"] = list(map(transcript_as_json, entry.transcripts[1:]))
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
    except (StopIteration, KeyError, TypeError):
        raise AsrsnapError(f"{place} is not a run record. `asrsnap run` writes them to .asrsnap/runs/.") from None


def _entry(row: dict[str, Any]) -> Entry:
    transcripts = () if "error" in row else tuple(map(transcript_from_json, [row, *row.get("repeats", ())]))
    return Entry(row["sent"], row["audio"], transcripts, row.get("error"), row["cached"])
