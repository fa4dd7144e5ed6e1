"""The user's choices for normalizing text."""

from dataclasses import dataclass
from typing import Literal

NormalizerName = Literal["default", "none", "whisper"]


@dataclass(frozen=True)
class Style:
    """The `normalizer` section of params.yaml, in a form that can key a cache."""

    name: NormalizerName = "default"
    drop_fillers: bool = False
    equivalences: tuple[tuple[str, ...], ...] = ()
