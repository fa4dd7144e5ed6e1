"""Checking settings, with messages that name the key and the nearest valid one."""

from collections.abc import Sequence
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from asrsnap.errors import AsrsnapError
from asrsnap.wording import printable, quoted, shortened, suggestion


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_is_default(cls, written: Any) -> Any:
        return {} if written is None else written


S = TypeVar("S", bound=Section)


def validate(section: type[S], written: Any, place: str, path: Sequence[str] = ()) -> S:
    try:
        return section.model_validate(written)
    except ValidationError as error:
        # A misspelt key is also a missing one; the misspelling is the better clue.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    keys = [str(key) for key in first["loc"]]
    if first["type"] == "extra_forbidden":
        unknown = keys.pop()
        complaint = f"unknown key {quoted(unknown)}. {suggestion(unknown, _section_at(section, keys).model_fields)}"
    elif first["type"] == "missing":
        complaint = "this key is required."
    elif keys[-1:] == ["[key]"]:
        del keys[-2:]
        complaint = f"the key {first['input']!r} is not text. Put it in quotes."
    else:
        wanted = "Input should be a mapping of keys to values" if first["type"] == "model_type" else first["msg"]
        complaint = f"found {shortened(repr(first['input']), 60)}. {wanted.removeprefix('Value error, ')}."
    where = ".".join([*path, *keys])
    raise AsrsnapError(printable(f"{place}{', ' if where else ''}{where}: {complaint}"))


def validate_if_written(section: type[S], written: Any, place: str, path: Sequence[str] = ()) -> S:
    """The same for a section whose defaults need no check. Preparing a check takes longer than judging 50 clips."""
    if written is None or written == {}:
        return section.model_construct()
    return validate(section, written, place, path)


def _section_at(section: Any, keys: Sequence[str]) -> Any:
    for key in keys:
        section = get_args(section)[-1] if get_args(section) else section.model_fields[key].annotation
        if type(None) in get_args(section):
            section = get_args(section)[0]  # a section that may be left out
    return section
