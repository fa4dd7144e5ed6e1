"""What produced a set of transcripts, and how two such records differ."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from asrsnap.wording import printable, shortened

NOT_SET = "(not set)"  # stands for the value on a side that does not have the key

_HASH_LENGTHS = (40, 64)  # of a git commit, and of a SHA-256
_HASH_SHOWN = 12
_LONGEST_VALUE = 2000

_PACKAGE_FOLDERS = frozenset({"site-packages", "dist-packages"})


@dataclass(frozen=True)
class Provenance:
    engine: str
    source: str
    weights: str | None = None  # a hub commit, a hash of local files, or a declared revision
    device: str | None = None  # its type
    options: dict[str, Any] = field(default_factory=dict)  # with the defaults filled in
    libraries: dict[str, str] = field(default_factory=dict)

    @property
    def takes_audio(self) -> bool:
        """Whether the engine was given audio. Every engine that is has a seed."""
        return "seed" in self.options

    @property
    def noun(self) -> str:
        """What a message calls `weights`. With a `files` option it is a hash of the user's own code and files."""
        return "code and files" if "files" in self.options else "weights"

    def changes_to(self, other: "Provenance") -> list[str]:
        """Each difference in words, such as "dtype float32 -> bfloat16"."""
        noun = self.noun if self.noun == other.noun else "fingerprint"
        # Part by part, since an installed engine may well have an option named `weights` or `device`.
        return [
            *differences(self._model(noun), other._model(noun)),
            *differences(self.options, other.options),
            *differences(self.libraries, other.libraries),
        ]

    def same_weights(self, other: "Provenance") -> bool:
        if self.weights or other.weights:
            return self.weights == other.weights
        if self.takes_audio or other.takes_audio:
            # Unknown weights go by where they are, and by which of its models a server is asked for.
            return self.source == other.source and self.options.get("model") == other.options.get("model")
        return self.engine == other.engine  # a file of transcripts may be renamed

    def decodes_like(self, other: "Provenance") -> bool:
        """Whether all but the weights are the same."""
        return (
            self.engine == other.engine
            and self.device == other.device
            and self.options == other.options
            and self.libraries == other.libraries
        )

    def _model(self, noun: str) -> dict[str, str | None]:
        return {"engine": self.engine, "source": self.source, noun: self.weights, "device": self.device}


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """One phrase for each key that differs, such as "dtype float32 -> bfloat16". Nested keys are joined with dots."""
    if old == new:
        return []
    from deepdiff import DeepDiff  # slow to import, so only once something differs

    before, after = _flattened(old), _flattened(new)
    tree = DeepDiff(before, after, view="tree", threshold_to_diff_deeper=0)
    keys = {change.path(output_format="list")[0] for changes in tree.values() for change in changes}
    return [printable(f"{key} {_shown(before.get(key))} -> {_shown(after.get(key))}") for key in sorted(keys)]


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """Every value as text, under its dotted key."""
    flat: dict[str, str] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            flat |= _flattened(value, f"{prefix}{key}.")
        elif isinstance(value, str) and value:
            flat[f"{prefix}{key}"] = value
        else:
            flat[f"{prefix}{key}"] = json.dumps(value, ensure_ascii=False, default=str)
    return flat


def _shown(value: str | None) -> str:
    if value is None:
        return NOT_SET
    is_hash = len(value) in _HASH_LENGTHS and all(digit in "0123456789abcdef" for digit in value)
    return value[:_HASH_SHOWN] if is_hash else shortened(value, _LONGEST_VALUE)


@dataclass(frozen=True)
class LoadedCode:
    """The code that a function's process turned out to load, besides what its provenance foresaw."""

    files: dict[str, str] = field(default_factory=dict)  # digests, by path
    environment: str = ""  # the folder of asrsnap's own Python environment, if the model ran in it


def joined(loaded_codes: Iterable[LoadedCode]) -> LoadedCode:
    files: dict[str, str] = {}
    environment = ""
    for loaded_code in loaded_codes:
        files |= loaded_code.files
        environment = environment or loaded_code.environment
    return LoadedCode(files, environment)


def is_installed(path: str) -> bool:
    """Whether a file belongs to a Python environment, and so to one machine."""
    return not _PACKAGE_FOLDERS.isdisjoint(path.replace("\\", "/").split("/"))
