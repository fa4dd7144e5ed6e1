"""Tolerances that one job sets through environment variables."""

from collections.abc import Mapping

from asrsnap.errors import AsrsnapError
from asrsnap.judge.tolerances import Rules
from asrsnap.records.validation import validate_if_written
from asrsnap.settings.yaml import parse_yaml

ENV_PREFIX = "ASRSNAP_TOLERANCE_"


def from_environment(variables: Mapping[str, str]) -> Rules:
    """The rules that these variables set: ASRSNAP_TOLERANCE_ERROR_RISE=0.02 is `error_rise: 0.02`."""
    written = {}
    for name, value in variables.items():
        is_blank = not value.strip()  # CI systems set a variable to "" when its input is left blank
        if name.startswith(ENV_PREFIX) and not is_blank:
            written[name.removeprefix(ENV_PREFIX).lower()] = _parse_value(name, value)
    return validate_if_written(Rules, written, f"environment, {ENV_PREFIX}*")


def _parse_value(name: str, value: str) -> object:
    try:
        return parse_yaml(value, name)
    except AsrsnapError:
        raise AsrsnapError(f"{name}: {value!r} is not a number, true, false, null or a word.") from None
