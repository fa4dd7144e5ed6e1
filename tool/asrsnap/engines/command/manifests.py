"""Giving a program all its clips at once: the manifest that it reads, and the JSON Lines that it prints."""

import json
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from asrsnap.corpus.jsonlines import parse_objects
from asrsnap.engines.audio_files import audio_file
from asrsnap.engines.command.output import Program
from asrsnap.engines.protocol import ClipError, Failure, Request
from asrsnap.errors import AsrsnapError
from asrsnap.records.ids import canonical
from asrsnap.wording import quoted, shortened


def write_manifest(path: Path, requests: Iterable[Request], *, original: bool) -> dict[str, int]:
    """Write the manifest, with any audio that it needs beside it. Gives each clip's seed, by id."""
    seeds = {}
    with path.open("w", encoding="utf-8") as manifest:
        for number, request in enumerate(requests):
            audio = audio_file(request, path.with_name(f"{number}.wav"), original=original)
            row = {"id": request.id, "audio": str(audio), "language": request.language, "context": request.context}
            print(json.dumps(row), file=manifest)
            seeds[request.id] = request.seed
    return seeds


def read_answers(program: Program, clips: Collection[str]) -> Iterator[tuple[str, dict[str, Any] | Failure]]:
    """Each clip's id with the object printed for it; once the program is done, the other clips' failures.

    Raises ClipError if the program fails, hangs or answers twice.
    """
    unanswered = dict.fromkeys(clips)
    stray_line = ""  # a log line does no harm, but it may be what a missing answer looks like
    for line in program.lines():
        rows = _rows_by_clip(line, clips)
        if not rows:
            stray_line = stray_line or line.strip()
        for clip, row in rows:
            if clip not in unanswered:
                raise ClipError(f"the program printed the id {quoted(clip)} twice")
            del unanswered[clip]
            yield clip, row
            program.restart_clock()
    example = f" (it printed {quoted(shortened(stray_line, 80))})" if stray_line else ""
    reason = program.with_errors(f'the program printed no {{"id", "text"}} for this clip{example}')
    for clip in unanswered:
        yield clip, Failure(reason)


def _rows_by_clip(line: str, clips: Collection[str]) -> list[tuple[str, dict[str, Any]]]:
    try:
        rows = [(canonical(str(row.get("id", ""))), row) for _, row in parse_objects(line, "the output")]
    except AsrsnapError:
        return []
    return [(clip, row) for clip, row in rows if clip in clips]
