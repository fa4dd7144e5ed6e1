"""What produced a set of transcripts, and how two such records differ."""

import json
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from asrsnap.wording import printable, shortened

_HASH_LENGTHS = (40, 64)  # of a git commit, and of a SHA-256
_HASH_SHOWN = 12
_LONGEST_VALUE = 2000
_PUBLIC_OPTIONS = ("dtype", "attention", "language", "backend")  # their values are words, and never a prompt

_PACKAGE_FOLDERS = frozenset({"site-packages", "dist-packages"})


class SetupChange(NamedTuple):
    """One thing that differs between two records, such as "dtype" and "float32 -> bfloat16"."""

    subject: str
    how: str
    is_one_sided: bool = False  # only one of the records has it
    may_be_private: bool = False  # `how` may hold a prompt or an address

    def __str__(self) -> str:
        return printable(f"{self.subject} {self.how}")


@dataclass(frozen=True)
class Provenance:
    engine: str
    source: str
    weights: str | None = None  # a hub commit, a hash of local files, or a declared revision
    device: str | None = None  # its type
    options: dict[str, Any] = field(default_factory=dict)  # with the defaults filled in
    libraries: dict[str, str] = field(default_factory=dict)
    # The digests behind `weights`, by path. They only explain a change, and records of earlier releases have none.
    files: dict[str, str] = field(default_factory=dict, compare=False)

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
        return [str(change) for change in self.setup_changes(other)]

    def setup_changes(self, other: "Provenance") -> list[SetupChange]:
        """The likeliest causes of drift first.

        That is the model itself. Last come the options and libraries that one side lacks, as another engine's do.
        """
        # Part by part, since an installed engine may well have an option named `weights` or `device`.
        model = [
            *changes_between({"engine": self.engine}, {"engine": other.engine}),
            *changes_between({"source": self.source}, {"source": other.source}, private=["source"]),
            *self._weights_changes(other),
            *changes_between({"device": self.device}, {"device": other.device}),
        ]
        options = changes_between(self.options, other.options, private=self._free_texts() | other._free_texts())
        others = options + changes_between(self.libraries, other.libraries)
        return model + sorted(others, key=lambda change: change.is_one_sided)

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

    def _weights_changes(self, other: "Provenance") -> list[SetupChange]:
        """The files, variables or revision that changed. The two hashes are given only where nothing tells which."""
        if self.weights == other.weights:
            return []
        old_hash, _, old_revision = (self.weights or "").partition("@")
        new_hash, _, new_revision = (other.weights or "").partition("@")
        revision = changes_between({"revision": old_revision or None}, {"revision": new_revision or None})
        if old_hash == new_hash:
            return revision
        if self.files and other.files and self.engine == other.engine:
            files = _file_changes(self.files, other.files)
            variables = other.options.get("variables")
            if not files and variables and variables == self.options.get("variables"):
                return [SetupChange(f"the variable {' or '.join(variables)}", "changed"), *revision]
            if files:
                return files + revision
        noun = self.noun if self.noun == other.noun else "fingerprint"
        return changes_between({noun: self.weights}, {noun: other.weights})

    def _free_texts(self) -> set[str]:
        """The options whose values are neither numbers nor one of a few words."""
        texts = {key: value for key, value in self.options.items() if not isinstance(value, int | float | None)}
        return _flattened(texts).keys() - set(_PUBLIC_OPTIONS)


def _file_changes(old: Mapping[str, str], new: Mapping[str, str]) -> list[SetupChange]:
    """A file that has only moved is left out, since one outside the project has another path in each checkout."""
    in_old, in_new = set(old.values()), set(new.values())
    changes = [SetupChange(name, "changed") for name in sorted(old.keys() & new.keys()) if old[name] != new[name]]
    changes += [SetupChange(name, "is new") for name in sorted(new.keys() - old.keys()) if new[name] not in in_old]
    changes += [SetupChange(name, "is gone") for name in sorted(old.keys() - new.keys()) if old[name] not in in_new]
    return changes


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """One phrase for each key that differs, such as "dtype float32 -> bfloat16". Nested keys are joined with dots."""
    return [str(change) for change in changes_between(old, new)]


def changes_between(old: Mapping[str, Any], new: Mapping[str, Any], private: Container[str] = ()) -> list[SetupChange]:
    """The same as records. The values of the `private` keys are marked as such."""
    if old == new:
        return []
    from deepdiff import DeepDiff  # slow to import, so only once something differs

    before, after = _flattened(old), _flattened(new)
    tree = DeepDiff(before, after, view="tree", threshold_to_diff_deeper=0, ignore_private_variables=False)
    keys = {change.path(output_format="list")[0] for changes in tree.values() for change in changes}
    return [
        SetupChange(
            key,
            f"{_shown(before.get(key))} -> {_shown(after.get(key))}",
            is_one_sided=key not in before or key not in after,
            may_be_private=key in private,
        )
        for key in sorted(keys)
    ]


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
        return "(not set)"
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
