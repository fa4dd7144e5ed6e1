"""A project's files as a commit has them: from git, or from DVC where git holds only their hash.

A pointer is DVC's small file with that hash, such as snapshots.dvc. A blob is the id of a file's contents: git's, or
the path of DVC's copy in its cache.
"""

import hashlib
import io
import json
import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from asrsnap.errors import AsrsnapError, SyncError
from asrsnap.programs import dvc, git, git_entries

_HASH = re.compile(rb"^[- ]+md5: (\w{32}(?:\.dir)?)\s*$", re.MULTILINE)

Blobs = dict[str, str]  # by path from the project's root


def list_blobs(root: Path, commit: str, *paths: str) -> Blobs:
    """The files under these paths."""
    pointers = [_pointer_of(path) for path in paths if path != "corpus"]  # audio is never fetched
    blobs = {}
    for entry in git_entries(root, "ls-tree", "-r", "-z", commit, "--", *paths, *pointers):
        about, _, path = entry.partition("\t")
        _, kind, blob = about.split()
        if kind == "blob":
            blobs[path] = blob
    folders = tuple(path.rstrip("/") + "/" for path in paths)
    for name in blobs.keys() & pointers:
        [pointer] = read_blobs(root, [blobs.pop(name)])
        held = fetch_blobs(root, name.removesuffix(".dvc"), pointer, f"at commit {commit[:8]}")
        blobs |= {path: blob for path, blob in held.items() if f"{path}/".startswith(folders)}
    return blobs


def read_blobs(root: Path, blobs: Sequence[str]) -> list[bytes]:
    """Their contents, in the same order. git is called once."""
    request = "".join(f"{blob}\n" for blob in blobs if blob.isalnum()).encode()
    reply = io.BytesIO(git(root, "cat-file", "--batch", "--buffer", feed=request) if request else b"")
    return [_next_object(reply, blob) if blob.isalnum() else _read_cached(Path(blob)) for blob in blobs]


def read_files(root: Path, commit: str, *paths: str) -> dict[str, bytes]:
    """The contents of the files under these paths."""
    blobs = list_blobs(root, commit, *paths)
    return dict(zip(blobs, read_blobs(root, list(blobs.values())), strict=True))


def log_paths(path: str) -> list[str]:
    """What `git log` needs to find each commit that may have changed this path, whether git or DVC held it then."""
    return [f":(literal){path}", f":(literal){_pointer_of(path)}"]


def _pointer_of(path: str) -> str:
    return "snapshots.dvc" if path.startswith("snapshots/") else f"{path}.dvc"


def _next_object(reply: io.BytesIO, blob: str) -> bytes:
    size = reply.readline().split()[-1]
    if not size.isdigit():
        raise AsrsnapError(f"git does not have the object {blob}. Fetch the history first.")
    return reply.read(int(size) + 1).removesuffix(b"\n")


def fetch_blobs(root: Path, name: str, pointer: bytes, where: str) -> Blobs:
    """The files that a pointer describes, fetched if the cache lacks any. `where` says whose pointer it is."""
    digest = hash_in(pointer, f"{name}.dvc {where}")
    blobs = cached_blobs(root, name, digest)
    if blobs is None or not all(map(os.path.isfile, blobs.values())):
        # `dvc fetch` takes no commit, and an old commit's configuration may name no remote, or one that is gone.
        with tempfile.TemporaryDirectory(dir=root) as folder:  # not in .asrsnap: DVC refuses a file that git ignores
            Path(folder, "old.dvc").write_bytes(pointer)
            why = None
            try:
                dvc(root, "fetch", str(Path(folder, "old.dvc")))
            except AsrsnapError as error:
                why = error
        blobs = cached_blobs(root, name, digest)
        if blobs is None or not all(map(os.path.isfile, blobs.values())):
            raise SyncError(
                f"{name} {where} is not in DVC's cache, and could not be fetched. See that `dvc pull` works here, "
                f"and have its author check that commit out and run `dvc push {name}.dvc`."
            ) from why
    return blobs


def cached_blobs(root: Path, name: str, digest: str) -> Blobs | None:
    """The file or the folder's files that have this hash, if DVC's cache knows it. The remote is not asked."""
    objects = _cache_folder(root) / "files" / "md5"

    def blob(of: str) -> str:
        return os.sep.join([str(objects), of[:2], of[2:]])  # noqa: PTH118  # pathlib is slow for 100,000 files

    if not Path(blob(digest)).is_file():
        return None
    if not digest.endswith(".dir"):
        return {name: blob(digest)}
    return {f"{name}/{file['relpath']}": blob(file["md5"]) for file in json.loads(_read_cached(Path(blob(digest))))}


@cache
def _cache_folder(root: Path) -> Path:
    return root / os.fsdecode(dvc(root, "cache", "dir").strip())


def _read_cached(path: Path) -> bytes:
    data = path.read_bytes()
    if md5(data) != hash_of_blob(str(path)):
        raise SyncError(f"DVC's copy {path} is damaged. Delete it, and it will be fetched again.")
    return data


def hash_of_blob(blob: str) -> str:
    """DVC keeps a file under its MD5, with the first two digits as a folder."""
    return "".join(blob.split(os.sep)[-2:]).removesuffix(".dir")  # noqa: PTH206


def hash_in(pointer: bytes, place: str) -> str:
    found = _HASH.findall(pointer)
    if len(found) > 1:
        raise SyncError(f"{place} has a merge conflict. Run `asrsnap settle`.")
    if not found:
        raise SyncError(f"{place} holds no hash. Restore it from git. A `version_aware` remote cannot be used.")
    return str(found[0].decode())


def hash_of_folder(files: Iterable[tuple[str, str]]) -> str:
    """The hash that `dvc add` would give a folder, from each file's path within it and MD5."""
    return md5(json.dumps([{"md5": digest, "relpath": path} for path, digest in sorted(files)]).encode()) + ".dir"


def md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()
