"""The clip cache: transcripts by content, and file hashes by size and time. SQLite makes it safe to share."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from asrsnap.errors import AsrsnapError

_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value TEXT NOT NULL, day INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stat TEXT NOT NULL, digest TEXT NOT NULL) WITHOUT ROWID;
"""
_KEYS_PER_QUERY = 500


class Cache:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._today = int(time.time() // 86400)
        self._files = {row[0]: row[1:] for row in database.execute("SELECT path, stat, digest FROM files")}
        self._hashed: list[tuple[bytes, str, str]] = []

    def digest(self, path: Path | str) -> str:
        """The file's SHA-256. It is read only if its size, times or inode have changed."""
        name, stat = os.fsencode(path), os.stat(path)  # noqa: PTH116 - pathlib would double a no-op run's time
        signature = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_ino}"
        known = self._files.get(name)
        if known and known[0] == signature:
            return str(known[1])
        age = time.time() - max(stat.st_mtime, stat.st_ctime)
        with Path(path).open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        self._files[name] = (signature, digest)
        # A file written within the clock's last tick could be written again and keep its signature.
        if age > (0.05 if stat.st_mtime_ns % 10**9 else 2):
            self._hashed.append((name, signature, digest))
        return digest

    def get(self, keys: Iterable[str]) -> dict[str, str]:
        wanted, found, older = list(keys), {}, []
        for at in range(0, len(wanted), _KEYS_PER_QUERY):
            some = wanted[at : at + _KEYS_PER_QUERY]
            query = f"SELECT key, value, day FROM results WHERE key IN ({','.join('?' * len(some))})"
            for key, value, day in self._database.execute(query, some).fetchall():
                found[key] = value
                if day != self._today:
                    older.append((self._today, key))
        with self._database:
            self._database.executemany("UPDATE results SET day = ? WHERE key = ?", older)
        return found

    def put(self, values: Mapping[str, str]) -> None:
        with self._database:
            rows = [(key, value, self._today) for key, value in values.items()]
            self._database.executemany("REPLACE INTO results VALUES (?, ?, ?)", rows)
        self.save_digests()

    def save_digests(self) -> None:
        with self._database:
            self._database.executemany("REPLACE INTO files VALUES (?, ?, ?)", self._hashed)
        self._hashed.clear()

    def prune(self, days: int) -> int:
        """Drop what no run has used in the last `days` days; 0 drops everything."""
        with self._database:
            dropped = self._database.execute("DELETE FROM results WHERE day <= ?", [self._today - days]).rowcount
            gone = [(name,) for name in self._files if not Path(os.fsdecode(name)).exists()]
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
