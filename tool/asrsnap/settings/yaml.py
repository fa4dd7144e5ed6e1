"""Reading YAML as DVC does, within limits of size and nesting."""

from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from asrsnap.errors import AsrsnapError
from asrsnap.wording import printable

MAX_CHARACTERS = 2_000_000
MAX_VALUES = 200_000  # with aliases expanded
MAX_DEPTH = 30


def parse_yaml(text: str, place: str) -> Any:
    """The document, as YAML 1.2 has it: `no` is a word, and a repeated key is an error."""
    if len(text) > MAX_CHARACTERS:
        raise AsrsnapError(f"{place} is over the limit of {MAX_CHARACTERS:,} characters.")
    too_much = AsrsnapError(f"{place} is over the limit of {MAX_VALUES:,} values or {MAX_DEPTH} levels.")
    try:
        document = YAML(typ="safe").load(text)
    except RecursionError:
        raise too_much from None
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        problem = "a merge conflict is unresolved" if "\n>>>>>>> " in text else getattr(error, "problem", error)
        raise AsrsnapError(printable(f"{place}{line}: not valid YAML: {problem}.")) from None
    if not _is_within_limits(document):
        raise too_much
    return document


def _is_within_limits(document: Any) -> bool:
    """A few lines of aliases can stand for billions of values, so the count stops at the limit."""
    pending = [(document, 0)]
    seen = 0
    while pending:
        value, depth = pending.pop()
        seen += 1
        if seen > MAX_VALUES or depth > MAX_DEPTH:
            return False
        if isinstance(value, dict):
            pending += [(inner, depth + 1) for inner in value.values()]
        elif isinstance(value, list):
            pending += [(inner, depth + 1) for inner in value]
    return True
