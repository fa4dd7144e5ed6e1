"""Golden-file regression tests for speech recognition.

The names in `__all__` are the whole Python API; every module below is private. docs/development.md gives the layout.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from asrsnap.api import compare, normalize, score
    from asrsnap.errors import AsrsnapError
    from asrsnap.records.counts import Counts
    from asrsnap.scoring.metrics import Score

__all__ = ["AsrsnapError", "Counts", "Score", "compare", "normalize", "score"]


def __getattr__(name: str) -> Any:
    # pytest imports this package in every project that has it installed, so nothing loads until it is used.
    if name not in __all__:
        raise AttributeError(f"module 'asrsnap' has no attribute {name!r}")
    from asrsnap import api

    return getattr(api, name)
