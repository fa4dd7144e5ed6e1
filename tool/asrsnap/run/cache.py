"""The cache: values by key, and the hashes of files by their size and times. SQLite makes it safe to share."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from asrsnap.errors import AsrsnapError
from asrsnap.files import file_digest

_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value TEXT NOT NULL, day INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stat TEXT NOT NULL, digest TEXT NOT NULL) WITHOUT ROWID;
"""
_KEYS_PER_QUERY = 500
_SECONDS_PER_DAY = 86_400
_FINE_TICK_SECONDS = 0.05
_COARSE_TICK_SECONDS = 2  # on a disk that keeps whole seconds


class _Hashed(NamedTuple):
    signature: str
    digest: str


class Cache:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._today = int(time.time() // _SECONDS_PER_DAY)
        rows = database.execute("SELECT path, stat, digest FROM files")
        self._hashed = {name: _Hashed(signature, digest) for name, signature, digest in rows}
        self._unsaved: set[bytes] = set()
        self._first_signatures: dict[bytes, str] = {}

    def digest(self, path: Path | str) -> str:
        """The file's SHA-256. It is read only if its size, times or inode have changed."""
        name = os.fsencode(path)
        stat = os.stat(name)  # noqa: PTH116 - pathlib would double the time of a run with nothing to do
        signature = _signature(stat)
        self._first_signatures.setdefault(name, signature)
        known = self._hashed.get(name)
        if known and known.signature == signature:
            return known.digest
        if _is_settled(stat):
            self._unsaved.add(name)
        else:
            self._unsaved.discard(name)
        self._hashed[name] = _Hashed(signature, file_digest(Path(path)))
        return self._hashed[name].digest

    def was_touched(self, path: Path | str) -> bool:
        """Whether a file was written or removed since it was first hashed here, even if it is now as it was."""
        name = os.fsencode(path)
        try:
            return _signature(os.stat(name)) != self._first_signatures[name]  # noqa: PTH116
        except OSError:
            return True

    def get(self, keys: Iterable[str]) -> dict[str, str]:
        """The values of those keys that it has. They count as used today."""
        wanted = list(keys)
        found = {}
        used_earlier = []
        for start in range(0, len(wanted), _KEYS_PER_QUERY):
            some = wanted[start : start + _KEYS_PER_QUERY]
            query = f"SELECT key, value, day FROM results WHERE key IN ({','.join('?' * len(some))})"
            for key, value, day in self._database.execute(query, some).fetchall():
                found[key] = value
                if day != self._today:
                    used_earlier.append((self._today, key))
        with self._database:
            self._database.executemany("UPDATE results SET day = ? WHERE key = ?", used_earlier)
        return found

    def put(self, values: Mapping[str, str]) -> None:
        rows = [(key, value, self._today) for key, value in values.items()]
        with self._database:
            self._database.executemany("REPLACE INTO results VALUES (?, ?, ?)", rows)
        self.save_digests()

    def save_digests(self) -> None:
        rows = [(name, *self._hashed[name]) for name in self._unsaved]
        with self._database:
            self._database.executemany("REPLACE INTO files VALUES (?, ?, ?)", rows)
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
            cache.save_digests()
    except sqlite3.DatabaseError as error:
        raise AsrsnapError(f"The cache {path} cannot be used ({error}). Delete it: that costs only time.") from None


def _signature(stat: os.stat_result) -> str:
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_ino}"


def _is_settled(stat: os.stat_result) -> bool:
    """Whether the file is older than the clock's last tick. Within it, another write could keep the signature."""
    tick = _FINE_TICK_SECONDS if stat.st_mtime_ns % 10**9 else _COARSE_TICK_SECONDS
    return time.time() - max(stat.st_mtime, stat.st_ctime) > tick
