"""The user's choices for normalizing text."""

from dataclasses import dataclass
from typing import Literal, get_args

NormalizerName = Literal["default", "none", "whisper"]
NORMALIZER_NAMES: tuple[NormalizerName, ...] = get_args(NormalizerName)

# Snapshots store this, so that a score that an upgrade changed fails nothing. Add one in a release that scores any text
# differently.
EDITION = 3


@dataclass(frozen=True)
class NormalizerOptions:
    """What params.yaml says about scoring, in a form that can key a cache."""

    name: NormalizerName = "default"
    drop_fillers: bool = False
    equivalences: tuple[tuple[str, ...], ...] = ()
    keywords: frozenset[str] = frozenset()  # those of `keyword_file`, which hold for every clip
