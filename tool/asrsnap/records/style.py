"""The user's choices for normalizing text."""

from dataclasses import dataclass
from typing import Final, Literal, get_args

NormalizerName = Literal["default", "none", "whisper"]
NORMALIZER_NAMES: tuple[NormalizerName, ...] = get_args(NormalizerName)

# A released version never changes. Whatever would score some text differently goes into a new one.
NormalizerVersion = Literal[1, 2]
NORMALIZER_VERSIONS: tuple[NormalizerVersion, ...] = get_args(NormalizerVersion)
LATEST_VERSION: Final = 2


@dataclass(frozen=True)
class Style:
    """The `normalizer` section of params.yaml, in a form that can key a cache."""

    name: NormalizerName = "default"
    drop_fillers: bool = False
    equivalences: tuple[tuple[str, ...], ...] = ()
    version: NormalizerVersion = LATEST_VERSION
