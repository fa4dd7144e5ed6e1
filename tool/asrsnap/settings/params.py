"""Reading params.yaml."""

import difflib
import os
import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from asrsnap.errors import AsrsnapError
from asrsnap.records.style import NormalizerName, Style
from asrsnap.records.tolerance import Amount, Policy, Tolerance
from asrsnap.records.validation import Section, validate
from asrsnap.settings.environment import from_environment
from asrsnap.wording import printable, quoted, suggestion

MAX_CHARACTERS = 2_000_000
MAX_VALUES = 200_000  # with YAML aliases expanded
MAX_DEPTH = 30

# A name becomes a folder, a DVC stage and a word in a shell command.
_MODEL_NAME = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9_.-]{0,78}[A-Za-z0-9_])?")


def _as_text(value: Any) -> Any:
    if isinstance(value, float):
        raise ValueError("Put it in quotes: as a number, 1.10 is 1.1")
    return value if isinstance(value, dict | list | None) else str(value)


Text = Annotated[str, BeforeValidator(_as_text)]
Count = Annotated[int, Field(ge=1)]


class Model(Section):
    engine: str
    source: Text = Field(min_length=1)
    revision: Text | None = None
    options: Annotated[dict[str, Any], BeforeValidator(lambda value: value or {})] = Field(default_factory=dict)


class NormalizerSettings(Section):
    name: NormalizerName = "default"
    version: Literal[1] = 1
    drop_fillers: bool = False
    equivalences: list[Annotated[list[str], Field(min_length=2)]] = Field(default_factory=list)

    @property
    def style(self) -> Style:
        equivalences = tuple(tuple(group) for group in self.equivalences)
        return Style(name=self.name, drop_fillers=self.drop_fillers, equivalences=equivalences)


class BenchSettings(Section):
    worse_by: Amount = 0.1
    repeats: Annotated[int, Field(ge=7, le=200)] = 12
    clips: Count = 12
    slice: str | None = None
    loads: list[Count] = Field(default_factory=lambda: [4])
    limits: dict[str, Amount] = Field(default_factory=dict)


class Settings(Section):
    models: dict[str, Model] = Field(min_length=1)
    normalizer: NormalizerSettings = Field(default_factory=NormalizerSettings)
    tolerance: Tolerance = Field(default_factory=Tolerance)
    bench: BenchSettings = Field(default_factory=BenchSettings)

    @field_validator("normalizer", "tolerance", mode="before")
    @classmethod
    def _one_word(cls, written: Any, info: Any) -> Any:
        """`normalizer: none` and `tolerance: strict`."""
        return (
            {"name" if info.field_name == "normalizer" else "preset": written} if isinstance(written, str) else written
        )

    def policy(self, model: str) -> Policy:
        """The tolerances for one model, with those that the environment sets."""
        return Policy(self.tolerance, model, from_environment(os.environ))


def parse_yaml(text: str, place: str) -> Any:
    """YAML 1.2, as DVC reads it: `no` is a word and a repeated key is an error."""
    if len(text) > MAX_CHARACTERS:
        raise AsrsnapError(f"{place} is over the limit of {MAX_CHARACTERS:,} characters.")
    too_much = AsrsnapError(f"{place} is over the limit of {MAX_VALUES:,} values or {MAX_DEPTH} levels.")
    try:
        document = YAML(typ="safe").load(text)
    except RecursionError:
        raise too_much from None
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = "a merge conflict is unresolved" if "\n>>>>>>> " in text else getattr(error, "problem", error)
        line = f", line {mark.line + 1}" if mark else ""
        raise AsrsnapError(printable(f"{place}{line}: not valid YAML: {problem}.")) from None
    pending, seen = [(document, 0)], 0
    while pending:
        value, depth = pending.pop()
        if (seen := seen + 1) > MAX_VALUES or depth > MAX_DEPTH:
            raise too_much
        if isinstance(value, dict | list):
            pending += [(inner, depth + 1) for inner in (value.values() if isinstance(value, dict) else value)]
    return document


def parse_settings(text: str, place: str = "params.yaml") -> Settings:
    document = parse_yaml(text, place)
    if not isinstance(document, dict):
        raise AsrsnapError(f"{place} has no `models:` section. Run `asrsnap init`.")
    # Other keys belong to the user's other stages, but `tolerances:` ignored in silence would be a loosened gate.
    for key in {"normalizer", "tolerance"} - document.keys():
        if near := difflib.get_close_matches(key, [str(other) for other in document], n=1, cutoff=0.85):
            raise AsrsnapError(
                f"{place}: found {quoted(near[0])}. Did you mean {quoted(key)}? If it is yours, add `{key}: {{}}` too."
            )
    settings = validate(Settings, {key: document[key] for key in Settings.model_fields if key in document}, place)
    for name in settings.models:
        if not _MODEL_NAME.fullmatch(name):
            raise AsrsnapError(
                f"{place}, models: rename {quoted(name)}, using letters, digits, and _ . - between them."
            )
        if twins := [other for other in settings.models if other != name and other.lower() == name.lower()]:
            raise AsrsnapError(f"{place}, models: {name} and {twins[0]} differ only by case. Rename one.")
    for name in settings.tolerance.models.keys() - settings.models.keys():
        raise AsrsnapError(f"{place}, tolerance.models: no model {quoted(name)}. {suggestion(name, settings.models)}")
    return settings
