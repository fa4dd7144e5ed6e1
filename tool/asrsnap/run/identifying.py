"""Working out what an engine would transcribe with now, and whether that is still what an earlier run used."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

from asrsnap.engines.fingerprints import digest_of_files, portable_name
from asrsnap.engines.protocol import Digest, Engine, Identity, versions
from asrsnap.records.footprint import Footprint
from asrsnap.records.provenance import Provenance
from asrsnap.wording import plural, printable

PACKAGE = Path(__file__).parents[1]

_AUDIO_LIBRARIES = ("asrsnap", "numpy", "soundfile", "soxr", "av")
_DECODING_MODULE = "run.batches"
# Imports of the parts of asrsnap that can change a transcript. Those inside functions count too.
_IMPORT = re.compile(r"from asrsnap\.((?:engines|corpus|languages)[\w.]*) import (\w+(?:, \w+)*)?")


@dataclass(frozen=True)
class Setup:
    """All that decides a model's transcripts, as far as it can be known before the model is loaded."""

    provenance: Provenance
    own_code: str  # a hash of asrsnap's part in it; in the cache key only, so that an upgrade is not drift


def setup_of(engine: Engine, digest: Digest, *, online: bool) -> Setup:
    provenance = provenance_of(engine, engine.identify(digest, online=online))
    own_code = digest_of_files(own_files(engine), PACKAGE, digest) if engine.listens else ""
    return Setup(provenance, own_code)


def provenance_of(engine: Engine, identity: Identity) -> Provenance:
    audio_libraries = versions(*_AUDIO_LIBRARIES) if engine.listens else {}
    return Provenance(
        engine=engine.model.engine,
        source=engine.model.source,
        weights=identity.weights,
        device=identity.device,
        options=engine.options.recorded(),
        libraries=audio_libraries | identity.libraries,
    )


def own_files(engine: Engine) -> set[Path]:
    """asrsnap's source files that decode the audio and run this engine."""
    pending = _files_of(_DECODING_MODULE)
    for kind in type(engine).__mro__:
        if kind.__module__.startswith("asrsnap."):
            pending += _files_of(kind.__module__.removeprefix("asrsnap."))
    files: set[Path] = set()
    while pending:
        path = pending.pop()
        if path in files:
            continue
        files.add(path)
        if path.parent.parent.name == "engines":
            pending += path.parent.glob("*.py")  # an engine's folder may hold a program that nothing imports
        for module, names in _IMPORT.findall(path.read_text("utf-8")):
            pending += _files_of(module, *names.split(", "))
    return files


def _files_of(module: str, *imported: str) -> list[Path]:
    """The file of one of asrsnap's modules; for a package, also those of the modules imported from it."""
    place = PACKAGE.joinpath(*module.split("."))
    if not place.is_dir():
        return [place.with_suffix(".py")]
    return [path for path in place.glob("*.py") if path.stem in ("__init__", *imported)]


def footprint_changes(footprint: Footprint, root: Path, digest: Digest) -> list[str]:
    """What is no longer as the model's process loaded it, in words."""
    if footprint.environment and footprint.environment != portable_name(Path(sys.prefix), root):
        return [f"it ran in another Python environment, {printable(footprint.environment)}"]
    changed = [name for name, loaded in footprint.files.items() if not _has_digest(root / name, loaded, digest)]
    if len(changed) > 1:
        return [f"{printable(changed[0])} and {plural(len(changed) - 1, 'other file')} have changed"]
    return [f"{printable(name)} has changed" for name in changed]


def _has_digest(path: Path, start: str, digest: Digest) -> bool:
    try:
        return digest(path).startswith(start)
    except OSError:
        return False
