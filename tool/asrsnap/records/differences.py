"""What changed between two sets of settings, in words."""

import json
from collections.abc import Mapping
from typing import Any

from asrsnap.wording import printable, shortened


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """Such as "dtype float32 -> bfloat16". Nested keys are joined with dots."""
    if old == new:
        return []
    from deepdiff import DeepDiff  # slow to import, so only once something differs

    before, after = _flat(old), _flat(new)
    tree = DeepDiff(before, after, view="tree", threshold_to_diff_deeper=0)
    keys = sorted({level.path(output_format="list")[0] for levels in tree.values() for level in levels})
    return [printable(f"{key} {_shown(before.get(key))} -> {_shown(after.get(key))}") for key in keys]


def _flat(settings: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            flat |= _flat(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = (
                value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False, default=str)
            )
    return flat


def _shown(value: str | None) -> str:
    if value is None:
        return "(not set)"
    return value[:12] if len(value) == 40 and value.isalnum() else shortened(value, 2000)
