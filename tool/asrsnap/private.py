"""Private projects, in which DVC holds clips.csv and snapshots/, and git holds only their hashes.

git does not update those files when it moves their pointers, and does not notice when they are edited. So they are
checked against the pointers before they are read or written, and every change is given to DVC at once.
"""

import os
import re
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path

from asrsnap.errors import SyncError
from asrsnap.files import files_in, state_folder
from asrsnap.programs import dvc, git_would_take
from asrsnap.revisions import cached_blobs, hash_in, hash_of_blob, hash_of_folder, md5, read_blobs
from asrsnap.wording import listing, printable

SPOKEN = ("clips.csv", "snapshots")
# Most CI systems set the first. The others are those of Azure Pipelines, Jenkins, TeamCity and CodeBuild.
CI_VARIABLES = ("CI", "TF_BUILD", "JENKINS_URL", "TEAMCITY_VERSION", "CODEBUILD_BUILD_ID")
_LAST_SEEN = "clips-last-seen"  # a copy of clips.csv from when it last matched its pointer
_OUR_SUFFIXES = (".snap", ".json", ".jsonl")
_EXPOSED = "These hold speech, and a commit would take them. Move them away, or keep them in DVC with `dvc add`:"
LEFT_OUT = "This project is private, so CI shows counts only. To see more, run the same command on your own machine."


def is_private(root: Path) -> bool:
    """A project whose snapshots.dvc was lost or never committed is still private, as its .gitignore shows."""
    if (root / "snapshots.dvc").exists():
        return True
    ignore_file = root / ".gitignore"
    ignored = ignore_file.read_bytes().split() if ignore_file.is_file() else []
    return b"/snapshots" in ignored and (root / "clips.csv.dvc").exists()


def held_by_dvc(root: Path) -> list[str]:
    if not is_private(root):
        return []
    return list(SPOKEN) if (root / "clips.csv.dvc").exists() else ["snapshots"]


def push_command(root: Path) -> str:
    """A bare `dvc push` would also upload whatever else DVC tracks in the repository, such as weights or other data."""
    return " ".join(["dvc push corpus.dvc", *(f"{name}.dvc" for name in held_by_dvc(root))])


def exposure_warning(root: Path, paths: Iterable[Path]) -> list[str]:
    """In a private project, a warning of those of these files of speech that git would take."""
    names = {os.path.relpath(path, root) for path in paths if is_private(root) and git_would_take(root, path)}
    return [_EXPOSED, listing(sorted(map(printable, names)))] if names else []


def hides_speech(root: Path) -> bool:
    """Whether what is printed goes to a log that must hold no speech. `CI=false` says that it does not."""
    value = next((os.environ[name] for name in CI_VARIABLES if os.environ.get(name)), "false")
    return value.lower() not in ("false", "0") and is_private(root)


def message_of(error: BaseException | str, root: Path | None) -> str:
    """An error as it may be printed here. Any but these may quote a transcript, a reference or a service's reply."""
    # params.yaml is in git, but an error about it may quote the files that it is checked against.
    is_of_settings = str(error).startswith("params.yaml") and not re.search("clips.csv|keyword_file", str(error))
    if isinstance(error, SyncError) or is_of_settings or not root or not hides_speech(root):
        return str(error)
    return f"The reason may quote what was said. {LEFT_OUT}"


def require_current(root: Path) -> None:
    """Refuse files that are not the ones that the pointers describe, except that an edit of clips.csv is recorded."""
    from filelock import FileLock  # slow to import, and every command loads this module

    for name in held_by_dvc(root):
        pointer = root / f"{name}.dvc"
        if not pointer.exists():
            raise SyncError(f"{name}.dvc is missing. Restore it from git, and run `dvc pull`.")
        with FileLock(state_folder(root) / "_pointers.lock"):  # xdist's workers all come here at once
            digest = hash_in(pointer.read_bytes(), pointer.name)
            is_current = _snapshots_match(root, digest) if name == "snapshots" else _sync_manifest(root, digest)
        if is_current:
            continue
        if not (root / name).exists():
            raise SyncError(f"{name} is kept in DVC, and is not on this machine. Run `dvc pull`.")
        raise SyncError(
            f"{name} is not what {name}.dvc describes, as happens after `git pull` or `git switch`. Run `dvc pull`, "
            f"or `dvc checkout` if there is no remote. To keep your copy in place of that one, run `dvc add {name}`."
        )


def _snapshots_match(root: Path, digest: str) -> bool:
    on_disk = {path: md5(Path(root, path).read_bytes()) for path in files_in(root, "snapshots")}
    if hash_of_folder((path.removeprefix("snapshots/"), one) for path, one in on_disk.items()) == digest:
        return True
    # Another program's file, such as .DS_Store, changes the folder's hash and no verdict.
    tracked = cached_blobs(root, "snapshots", digest)
    return tracked is not None and all(
        on_disk.get(path) == hash_of_blob(tracked.get(path, ""))
        for path in {*on_disk, *tracked}
        if path.endswith(_OUR_SUFFIXES)
    )


def _sync_manifest(root: Path, digest: str) -> bool:
    """Whether clips.csv is the pointer's version, or an edit of it, which then becomes the pointer's.

    Recording an old version would drop a colleague's rows. So an edit must be newer than the pointer, and must have
    every line that has changed in the pointer's version since this checkout last had that version on its disk.
    """
    path, last_seen = root / "clips.csv", state_folder(root) / _LAST_SEEN
    if not path.is_file():
        return False
    data = path.read_bytes()
    earlier = last_seen.read_bytes() if last_seen.exists() else None
    if md5(data) != digest:
        blobs = cached_blobs(root, "clips.csv", digest)
        if not blobs or path.stat().st_mtime_ns <= (root / "clips.csv.dvc").stat().st_mtime_ns:
            return False
        tracked = set(read_blobs(root, [blobs["clips.csv"]])[0].splitlines())
        arrived = tracked.symmetric_difference(earlier.splitlines()) if earlier else set()
        if arrived & tracked.symmetric_difference(data.splitlines()):
            return False
        record(root, "clips.csv")
    elif data != earlier:
        last_seen.write_bytes(data)
    return True


def prepare_to_write(root: Path) -> None:
    """With `cache.type` set to a kind of link, the files are DVC's own copies, which a write must not reach."""
    require_current(root)
    for name in held_by_dvc(root):
        modes = (Path(root, path).lstat().st_mode for path in files_in(root, name))
        if any(stat.S_ISLNK(mode) or not mode & stat.S_IWUSR for mode in modes):
            dvc(root, "unprotect", name)


def record(root: Path, name: str) -> None:
    """Copy a file or folder into DVC's cache, and make its pointer describe it."""
    require_storage_outside_git(root)
    # Relinking would delete each file and put it back, and a kill in between would lose it from the disk.
    dvc(root, "add", "--no-relink", name)
    if name == "clips.csv":
        shutil.copyfile(root / name, state_folder(root) / _LAST_SEEN)


def require_storage_outside_git(root: Path) -> None:
    """A remote or a cache may be a folder of the repository, and then a commit would take all that it holds."""
    from dvc.config import Config  # type: ignore[import-untyped]

    home = next((folder / ".dvc" for folder in (root, *root.parents) if (folder / ".dvc").is_dir()), None)
    config = Config(str(home), validate=False) if home else {}
    places = {f"remote {name}": remote.get("url") for name, remote in config.get("remote", {}).items()}
    places["cache"] = config.get("cache", {}).get("dir")
    for name, place in places.items():
        if place and Path(place).is_absolute() and git_would_take(root, Path(place).resolve() / "files"):
            raise SyncError(
                f"DVC's {name} is in the git repository, so a commit would hold what was said. "
                "Move it out, or add its folder to .gitignore. Nothing was written."
            )
