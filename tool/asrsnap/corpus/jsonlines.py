"""JSON Lines, with the line's number in every error."""

import json
import re
from collections.abc import Iterator
from typing import Any

from asrsnap.errors import AsrsnapError
from asrsnap.wording import quoted, shortened

_JSON_OPENING = re.compile(r"""\{["'}]|\[+["{\]]|\[\[[\[\d]""")
_SURROGATE = re.compile("[\ud800-\udfff]")


def is_json(text: str) -> bool:
    """Whether it opens as JSON does. Speech may open with a bracket too, as in `[noise] yes`."""
    return _JSON_OPENING.match("".join(text[:1000].split())) is not None


def parse_objects(text: str, place: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its line's number. A JSON array of objects is read too, and numbered by item."""
    if text.lstrip().startswith("["):
        for number, item in enumerate(parse_json(text, place), 1):
            yield number, _as_object(item, place, number)
        return
    # Not splitlines(), because U+2028 may stand inside a JSON string.
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield number, _as_object(parse_json(line, place, first_line=number), place, number)


def require_unicode(text: str, what: str) -> None:
    """Refuse half of a surrogate pair, which no file or report can hold.

    JSON can spell one, as `\\ud83d`, and Python makes one of each byte in a file's name that is not UTF-8.
    """
    if not text.isascii() and _SURROGATE.search(text):
        raise AsrsnapError(f"{what} {quoted(shortened(text, 80))} is not valid Unicode. Write it as UTF-8")


def parse_json(text: str, place: str, *, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise AsrsnapError(f"{place}, line {first_line + error.lineno - 1}: not valid JSON: {error.msg}.") from None
    except (RecursionError, ValueError):
        raise AsrsnapError(
            f"{place}, line {first_line}: the JSON is nested too deeply, or a number is too long."
        ) from None


def _as_object(value: Any, place: str, line: int) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise AsrsnapError(f"{place}, line {line}: expected a JSON object, found {type(value).__name__}.")
    return value
