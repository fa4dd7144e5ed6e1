"""What changed between two sets of settings, in words."""

import json
from collections.abc import Mapping
from typing import Any

from asrsnap.wording import printable, shortened

NOT_SET = "(not set)"  # stands for the value on a side that does not have the key

_HASH_LENGTHS = (40, 64)  # of a git commit, and of a SHA-256
_HASH_SHOWN = 12
_LONGEST_VALUE = 2000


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
