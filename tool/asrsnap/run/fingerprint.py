"""Working out what an engine would transcribe with now, and whether that is still what an earlier run used."""

import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from asrsnap.engines.base import Digest, Engine
from asrsnap.engines.fingerprint import digest_of_files, portable_name
from asrsnap.files import file_digest
from asrsnap.records.provenance import LoadedCode, Provenance
from asrsnap.wording import plural, printable

PACKAGE = Path(__file__).parents[1]

_WORK_PER_CHECK = 20  # the time between checks, over the time that one takes


@dataclass(frozen=True)
class Setup:
    """All that decides a model's transcripts, as far as it can be known before the model is loaded."""

    provenance: Provenance
    own_code: str  # a hash of asrsnap's source; in the cache key only, so that an upgrade is not drift


def setup_of(engine: Engine, digest: Digest, *, online: bool) -> Setup:
    provenance = engine.provenance(digest, online=online)
    return Setup(provenance, own_code() if engine.takes_audio else "")


@cache
def own_code() -> str:
    """A hash of asrsnap's source. Its version number would miss a change made between two releases."""
    return digest_of_files(PACKAGE.rglob("*.py"), PACKAGE, file_digest)


def code_changes(loaded_code: LoadedCode, root: Path, digest: Digest) -> list[str]:
    """What is no longer as the model's process loaded it, in words."""
    if loaded_code.environment and loaded_code.environment != portable_name(Path(sys.prefix), root):
        return [f"it ran in another Python environment, {printable(loaded_code.environment)}"]
    changed = [name for name, loaded in loaded_code.files.items() if not _has_digest(root / name, loaded, digest)]
    if len(changed) > 1:
        return [f"{printable(changed[0])} and {plural(len(changed) - 1, 'other file')} have changed"]
    return [f"{printable(name)} has changed" for name in changed]


def _has_digest(path: Path, start: str, digest: Digest) -> bool:
    try:
        return digest(path).startswith(start)
    except OSError:
        return False
