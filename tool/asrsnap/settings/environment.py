"""Tolerances that one job sets through environment variables."""

from collections.abc import Mapping

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from asrsnap.errors import AsrsnapError
from asrsnap.records.tolerance import Rules
from asrsnap.records.validation import validate

ENV_PREFIX = "ASRSNAP_TOLERANCE_"


def from_environment(variables: Mapping[str, str]) -> Rules:
    written = {}
    for name, value in variables.items():
        # CI systems set a variable to "" when its input is left blank.
        if name.startswith(ENV_PREFIX) and value.strip():
            try:
                written[name.removeprefix(ENV_PREFIX).lower()] = YAML(typ="safe").load(value)
            except YAMLError:
                raise AsrsnapError(f"{name}: {value!r} is not a number, true, false, null or a word.") from None
    return validate(Rules, written, f"environment, {ENV_PREFIX}*")
