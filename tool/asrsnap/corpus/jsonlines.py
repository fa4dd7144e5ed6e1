"""JSON Lines, with the line's number in every error."""

import json
from collections.abc import Iterator
from typing import Any

from asrsnap.errors import AsrsnapError


def parse_objects(text: str, place: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its line. A JSON array of objects is read too, numbered by item."""
    # Not splitlines(): U+2028 may stand inside a JSON string.
    lines = [(1, text)] if text.lstrip().startswith("[") else enumerate(text.split("\n"), 1)
    for number, line in lines:
        if not line.strip():
            continue
        try:
            value = json.loads(line)
        except json.JSONDecodeError as error:
            raise AsrsnapError(f"{place}, line {number + error.lineno - 1}: not valid JSON: {error.msg}.") from None
        except (RecursionError, ValueError):
            raise AsrsnapError(
                f"{place}, line {number}: the JSON is nested too deeply, or a number is too long."
            ) from None
        for at, item in enumerate(value if isinstance(value, list) else [value], number):
            if not isinstance(item, dict):
                raise AsrsnapError(f"{place}, line {at}: expected a JSON object, found {type(item).__name__}.")
            yield at, item
