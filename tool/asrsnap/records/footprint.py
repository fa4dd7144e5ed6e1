"""A footprint: the code that a model's process really loaded, beyond what its fingerprint foresaw."""

from collections.abc import Iterable
from dataclasses import dataclass, field

_PACKAGE_FOLDERS = frozenset({"site-packages", "dist-packages"})


@dataclass(frozen=True)
class Footprint:
    files: dict[str, str] = field(default_factory=dict)  # digests, by path
    environment: str = ""  # the folder of asrsnap's own Python environment, if the model ran in it


def joined(footprints: Iterable[Footprint]) -> Footprint:
    files: dict[str, str] = {}
    environment = ""
    for footprint in footprints:
        files |= footprint.files
        environment = environment or footprint.environment
    return Footprint(files, environment)


def is_installed(path: str) -> bool:
    """Whether a file belongs to a Python environment, and so to one machine."""
    return not _PACKAGE_FOLDERS.isdisjoint(path.replace("\\", "/").split("/"))
