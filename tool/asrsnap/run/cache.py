"""The cache: transcripts by key, and digests of files by their size and times. SQLite makes it safe to share."""

import hashlib
import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from asrsnap.engines.base import Outcome
from asrsnap.errors import AsrsnapError
from asrsnap.files import file_digest
from asrsnap.records.clip import Clip
from asrsnap.records.provenance import LoadedCode
from asrsnap.records.transcript import Recognition, recognition_as_json, recognition_from_json
from asrsnap.run.batches import Job

_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value TEXT NOT NULL, day INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stat TEXT NOT NULL, digest TEXT NOT NULL) WITHOUT ROWID;
"""
_SECONDS_PER_DAY = 86_400
_FINE_TICK_SECONDS = 0.05
_COARSE_TICK_SECONDS = 2  # on a disk that keeps whole seconds


class Cache:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._today = int(time.time() // _SECONDS_PER_DAY)
        rows = database.execute("SELECT path, stat, digest FROM files")
        self._hashed: dict[bytes, tuple[str, str]] = {name: (signature, digest) for name, signature, digest in rows}
        self._unsaved: list[tuple[bytes, str, str]] = []
        self._first_signatures: dict[bytes, str] = {}

    def digest(self, path: Path | str) -> str:
        """The file's SHA-256. It is read only if its size, times or inode have changed."""
        name = os.fsencode(path)
        stat = os.stat(name)  # noqa: PTH116 - pathlib would double the time of a run with nothing to do
        signature = _signature(stat)
        self._first_signatures.setdefault(name, signature)
        known_signature, digest = self._hashed.get(name, ("", ""))
        if known_signature != signature:
            is_settled, digest = _is_settled(stat), file_digest(Path(path))
            self._hashed[name] = signature, digest
            if is_settled:
                self._unsaved.append((name, signature, digest))
        return digest

    def was_touched(self, path: Path | str) -> bool:
        """Whether a file was written or removed since it was first hashed here, even if it is now as it was."""
        name = os.fsencode(path)
        try:
            return _signature(os.stat(name)) != self._first_signatures[name]  # noqa: PTH116
        except OSError:
            return True

    def get(self, keys: Iterable[str]) -> dict[str, str]:
        """The values of those keys that it has. They count as used today."""
        query = "SELECT key, results.value, day FROM results WHERE key IN (SELECT value FROM json_each(?))"
        rows = self._database.execute(query, [json.dumps(list(keys))]).fetchall()
        with self._database:
            used_earlier = [(self._today, key) for key, _, day in rows if day != self._today]
            self._database.executemany("UPDATE results SET day = ? WHERE key = ?", used_earlier)
        return {key: value for key, value, _ in rows}

    def put(self, values: Mapping[str, str]) -> None:
        """Store these values, and the digests that were worked out since the last time."""
        with self._database:
            rows = [(key, value, self._today) for key, value in values.items()]
            self._database.executemany("REPLACE INTO results VALUES (?, ?, ?)", rows)
            self._database.executemany("REPLACE INTO files VALUES (?, ?, ?)", self._unsaved)
        self._unsaved.clear()

    def prune(self, days: int) -> int:
        """Drop what no run has used in the last `days` days, and say how much. 0 drops everything."""
        gone = [(name,) for name in self._hashed if not Path(os.fsdecode(name)).exists()]
        with self._database:
            dropped = self._database.execute("DELETE FROM results WHERE day <= ?", [self._today - days]).rowcount
            self._database.executemany("DELETE FROM files WHERE path = ?", gone)
        self._database.execute("VACUUM")
        return dropped


@contextmanager
def open_cache(folder: Path) -> Iterator[Cache]:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "clips.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=120)) as database:
            database.executescript(_SCHEMA)
            cache = Cache(database)
            yield cache
            cache.put({})
    except sqlite3.DatabaseError as error:
        raise AsrsnapError(f"The cache {path} cannot be used ({error}). Delete it: that costs only time.") from None


def _signature(stat: os.stat_result) -> str:
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_ino}"


def _is_settled(stat: os.stat_result) -> bool:
    """Whether the file is older than the clock's last tick. Within it, another write could keep the signature."""
    tick = _FINE_TICK_SECONDS if stat.st_mtime_ns % 10**9 else _COARSE_TICK_SECONDS
    return time.time() - max(stat.st_mtime, stat.st_ctime) > tick


def cache_key(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def audio_digest(corpus: str, clip: Clip, cache: Cache) -> str | None:
    """A hash of the file and of the part of it that is the clip; None if the file is not here."""
    try:
        digest = cache.digest(f"{corpus}/{clip.audio}") if clip.audio else None
    except (OSError, ValueError):
        return None
    part = (clip.start, clip.end, clip.channel)
    return hashlib.sha256(f"{digest} {part}".encode()).hexdigest() if digest and part != (None, None, None) else digest


def save(cache: Cache, jobs: Mapping[str, Job], outcomes: Mapping[str, Outcome]) -> None:
    """Cache the outcomes that are not failures. Loaded code is listed once, for all the results that share it."""
    values = {}
    code, code_key = None, None
    for key, outcome in outcomes.items():
        if not isinstance(outcome, Recognition):
            continue
        fields = recognition_as_json(outcome)
        if text := jobs[key].text_to_score:
            fields["asked_to_score"] = text.text
        if outcome.loaded_code:
            if outcome.loaded_code != code:
                code, written = outcome.loaded_code, json.dumps(asdict(outcome.loaded_code), sort_keys=True)
                code_key = cache_key(written)
                values[code_key] = written
            fields["code_key"] = code_key
        values[key] = json.dumps(fields)
    cache.put(values)


def look_up(
    cache: Cache, jobs: Mapping[str, Job], *, allow_confirmed: bool, holds: Callable[[LoadedCode], bool]
) -> dict[str, Outcome]:
    """By key, the results of the jobs that need not be done again. `holds` vouches for the code that made one.

    A job is done again for log-probabilities only if it was never asked for them. Asking twice would give no more.
    """
    found = {key: json.loads(value) for key, value in cache.get(jobs).items()}
    listed = cache.get({fields["code_key"] for fields in found.values() if "code_key" in fields})
    holding = {key: code for key, value in listed.items() if holds(code := LoadedCode(**json.loads(value)))}
    results: dict[str, Outcome] = {}
    for key, fields in found.items():
        text = jobs[key].text_to_score
        lacks_score = text and text.text not in (*fields.get("log_probs", ()), fields.get("asked_to_score"))
        if lacks_score or (fields["confirmed"] and not allow_confirmed):
            continue
        if "code_key" not in fields:
            results[key] = recognition_from_json(fields)
        elif fields["code_key"] in holding:
            results[key] = replace(recognition_from_json(fields), loaded_code=holding[fields["code_key"]])
    return results
