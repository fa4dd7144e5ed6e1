"""What produced a set of transcripts."""

from dataclasses import dataclass, field
from typing import Any

from asrsnap.records.differences import differences


@dataclass(frozen=True)
class Provenance:
    engine: str
    source: str
    weights: str | None = None  # a hub commit, a hash of local files, or a declared revision
    device: str | None = None  # its type
    options: dict[str, Any] = field(default_factory=dict)  # with the defaults filled in
    libraries: dict[str, str] = field(default_factory=dict)

    @property
    def listens(self) -> bool:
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
        if self.listens or other.listens:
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
