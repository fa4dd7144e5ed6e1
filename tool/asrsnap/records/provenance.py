"""What produced a set of transcripts."""

from dataclasses import asdict, dataclass, field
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

    def changes_to(self, other: "Provenance") -> list[str]:
        mine, theirs = asdict(self), asdict(other)
        # Separately, since an installed engine may well have an option named `weights` or `device`.
        parts = [differences(mine.pop(part), theirs.pop(part)) for part in ("options", "libraries")]
        return differences(mine, theirs) + parts[0] + parts[1]

    def same_weights(self, other: "Provenance") -> bool:
        if "file" in (self.engine, other.engine):
            return self.engine == other.engine
        return self.weights == other.weights and (self.weights is not None or self.source == other.source)

    def decodes_like(self, other: "Provenance") -> bool:
        """Whether all but the weights are the same."""
        mine, theirs = ((one.engine, one.device, one.options, one.libraries) for one in (self, other))
        return mine == theirs
