"""The run record, which is JSON Lines: a header and a line for each clip. A run may be split into shards."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import Any
from zlib import crc32

from asrsnap.corpus.jsonlines import parse_objects
from asrsnap.engines.base import Failure, Outcome
from asrsnap.errors import AsrsnapError
from asrsnap.files import write_text
from asrsnap.project import Project
from asrsnap.records.clip import Clip
from asrsnap.records.provenance import joined
from asrsnap.records.run import Entry, Run
from asrsnap.records.transcript import adapter, recognition_as_json, recognition_from_json
from asrsnap.wording import listing, printable, quoted

FORMAT = 1

_STORED_NAMES = {"source_fingerprint": "stamp", "loaded_code": "footprint"}  # in the header
_SAME_IN_EVERY_SHARD = ("revision", "source_fingerprint", "corpus", "slices")


def run_path(project: Project, model: str) -> Path:
    return project.state / "runs" / f"{model}.jsonl"


def checked(outcome: Outcome) -> Outcome:
    """The outcome, or a failure if it could not be scored or stored. Every engine's outcomes pass through here."""
    from asrsnap.scoring.normalizer import MAX_CHARACTERS  # slow to import, and a cached run does without it

    if isinstance(outcome, Failure):
        return outcome
    transcript, telemetry = outcome.transcript, outcome.telemetry
    words = transcript.words or ()
    texts = [transcript.text, transcript.language, " ".join(word.text for word in words)]
    if transcript.live:
        texts.append(" ".join(word.text for word in transcript.live.taken_back))
    for text in texts:
        if len(text) > MAX_CHARACTERS:
            return Failure(f"its transcript has {len(text):,} characters, over the limit of {MAX_CHARACTERS:,}")
        try:
            text.encode()
        except UnicodeEncodeError as error:
            near = quoted(text[max(0, error.start - 20) : error.start + 20])
            return Failure(f"its transcript is not valid Unicode, near {near}. Have the model write UTF-8")
    times = [word.start + word.end for word in words]
    if transcript.live:
        times += [transcript.live.duration, *(word.shown for word in transcript.live.words)]
    if not all(map(math.isfinite, times)):
        return Failure("a word's time is not a finite number")
    if any(map(math.isnan, chain([telemetry.margin or 0], *(telemetry.log_probs or {}).values()))):
        return Failure("the model's scores are NaN. Check its weights, or try a `dtype` with a wider range")
    return outcome


def write_run(path: Path, run: Run) -> None:
    write_text(path, render_run(run))


def render_run(run: Run) -> str:
    fields = asdict(replace(run, entries={}))
    header = {_STORED_NAMES.get(name, name): value for name, value in fields.items() if name != "entries"}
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
        header |= {name: header[stored] for name, stored in _STORED_NAMES.items() if stored in header}
        # Keys that the header lacks take their defaults, and those that a later release added are passed over.
        run: Run = adapter(Run).validate_python(header | {"entries": {}})
        return replace(run, entries=entries)
    except (StopIteration, KeyError, TypeError, ValueError):
        raise AsrsnapError(f"{place} is not a run record. `asrsnap run` writes them to .asrsnap/runs/.") from None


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


def shard_of(clips: Sequence[Clip], index: int, count: int) -> list[Clip]:
    """The clips of one shard, counting from 1.

    They go by a hash of the id, so that adding a clip moves no other to a job whose cache lacks it.
    """
    return [clip for clip in clips if crc32(clip.id.encode()) % count == index - 1]


def merge(shards: Sequence[Run]) -> Run:
    """The whole run that these shards of one model make up. A whole run may be given alone."""
    first = shards[0]
    if len(shards) == 1 and not first.shard:
        return first
    _check_each_once(shards)
    loaded_code = joined(run.loaded_code for run in shards)
    for run in shards:
        changes = first.provenance.changes_to(run.provenance)
        changes += [name for name in _SAME_IN_EVERY_SHARD if getattr(run, name) != getattr(first, name)]
        changes += [printable(name) for name, digest in run.loaded_code.files.items() - loaded_code.files.items()]
        if changes:
            raise AsrsnapError(f"{first.model}: the shards are not of one run. They differ in:\n{listing(changes)}")
    return replace(
        first,
        entries={clip: entry for run in shards for clip, entry in run.entries.items()},
        shard=None,
        stopped_early=any(run.stopped_early for run in shards),
        loaded_code=loaded_code,
    )


def _check_each_once(shards: Sequence[Run]) -> None:
    first = shards[0]
    count = first.shard[1] if first.shard else 0
    needed = [[index, count] for index in range(1, count + 1)]
    given = sorted(run.shard or [] for run in shards)
    if given == needed:
        return
    missing = ", ".join(str(shard[0]) for shard in needed if shard not in given)
    fault = f"shard {missing} of {count} is missing" if missing else "the runs overlap"
    found = ", ".join("/".join(map(str, shard)) or "a whole run" for shard in given)
    raise AsrsnapError(f"{first.model}: {fault} (found {found}). Give each shard once.")
