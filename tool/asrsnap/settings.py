"""Reading params.yaml, and the tolerances that one job sets through environment variables."""

import math
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from pathlib import PurePath
from typing import Annotated, Any

from pydantic import BeforeValidator, Field
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from asrsnap.errors import AsrsnapError
from asrsnap.judge.rules.registry import Amount
from asrsnap.judge.rules.words import Preset
from asrsnap.judge.tolerances import Policy, Rules, Tolerance
from asrsnap.records.normalizer import NormalizerName, NormalizerOptions
from asrsnap.records.validation import Section, validate, validate_if_written
from asrsnap.scoring.keywords import parse_keywords
from asrsnap.wording import printable, quoted, shortened, suggestion

# A name becomes a folder, a DVC stage and a word in a shell command.
_MODEL_NAME = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9_.-]{0,78}[A-Za-z0-9_])?")
_SURROGATE = re.compile("[\ud800-\udfff]")

ENV_PREFIX = "ASRSNAP_TOLERANCE_"

MAX_CHARACTERS = 2_000_000
MAX_VALUES = 200_000  # with aliases expanded
MAX_DEPTH = 30


def _as_text(value: Any) -> Any:
    """YAML reads `revision: 3` as a number, which is meant as text."""
    if isinstance(value, float):
        raise ValueError("Put it in quotes: as a number, 1.10 is 1.1")
    return value if isinstance(value, dict | list | None) else str(value)


Text = Annotated[str, BeforeValidator(_as_text)]
Count = Annotated[int, Field(ge=1)]


class Model(Section):
    """A named entry under `models`. Its engine checks the options."""

    engine: str
    source: Text = Field(min_length=1)
    revision: Text | None = None
    options: Annotated[dict[str, Any], BeforeValidator(lambda value: value or {})] = Field(default_factory=dict)


class NormalizerSettings(Section):
    name: NormalizerName = "default"
    drop_fillers: bool = False
    equivalences: list[Annotated[list[str], Field(min_length=2)]] = Field(default_factory=list)


class BenchSettings(Section):
    worse_by: Amount = 0.1
    repeats: Annotated[int, Field(ge=7, le=200)] = 12
    seconds: Annotated[float, Field(ge=0, le=3600)] = 30
    clips: Count = 12
    slice: str | None = None
    loads: list[Count] = Field(default_factory=lambda: [4])
    limits: dict[str, Amount] = Field(default_factory=dict)


class _Models(Section):
    models: dict[str, Model] = Field(min_length=1)


@dataclass(frozen=True)
class Settings:
    """The sections of params.yaml."""

    models: dict[str, Model]
    style: NormalizerOptions
    tolerance: Tolerance
    bench: BenchSettings

    def policy(self, model: str, preset: Preset | None = None) -> Policy:
        """The tolerances for one model, with those that the environment sets, and a command's own preset."""
        return Policy(self.tolerance, model, overrides(preset))


def parse_settings(
    text: str,
    place: str = "params.yaml",
    *,
    read: Callable[[str], str] | None = None,
    for_dvc: bool = False,
    is_history: bool = False,
) -> Settings:
    """asrsnap's sections of params.yaml. Its other keys belong to the user's other stages, and are ignored.

    `read` gives the text of a file that a setting names. Without it, no such file is read.
    With `for_dvc`, a value that YAML allows and DVC does not is refused under any key: it stops every dvc command.
    With `is_history` the text is a commit's, which nobody can edit, so a setting that has been removed is passed over.
    """
    document = parse_yaml(text, place)
    if not isinstance(document, dict):
        raise AsrsnapError(f"{place} has no `models:` section. Run `asrsnap init`.")
    _check_misspelt_sections([str(key) for key in document], place)
    _check_values(document, place, for_dvc=for_dvc)
    models = {"models": document["models"]} if "models" in document else {}
    normalizer = _in_full(document.get("normalizer"), short_for="name")
    if isinstance(normalizer, dict) and "version" in normalizer:
        if not is_history:
            raise AsrsnapError(f"{place}, normalizer.version: there is only one normalizer now. Delete this line.")
        del normalizer["version"]
    chosen = validate_if_written(NormalizerSettings, normalizer, place, path=["normalizer"])
    keyword_file = document.get("keyword_file")
    keywords = _read_keywords(keyword_file, read, place) if keyword_file and read else frozenset()
    tolerance = _in_full(document.get("tolerance"), short_for="preset")
    settings = Settings(
        models=validate(_Models, models, place).models,
        style=NormalizerOptions(chosen.name, chosen.drop_fillers, tuple(map(tuple, chosen.equivalences)), keywords),
        tolerance=validate_if_written(Tolerance, tolerance, place, path=["tolerance"]),
        bench=validate_if_written(BenchSettings, document.get("bench"), place, path=["bench"]),
    )
    _check_model_names(settings, place)
    return settings


def _read_keywords(name: object, read: Callable[[str], str], place: str) -> frozenset[str]:
    """The file has to be in the project, so that each commit is judged by its own list."""
    if not isinstance(name, str) or PurePath(name).is_absolute() or ".." in PurePath(name).parts:
        found = quoted(shortened(str(name), 60))
        raise AsrsnapError(f"{place}, keyword_file: found {found}. Give the path of a file within the project.")
    return parse_keywords(read(PurePath(name).as_posix()), f"{place}, keyword_file: {printable(name)}")


def _in_full(written: Any, *, short_for: str) -> Any:
    """A section may be one word: `tolerance: strict` is short for `tolerance: {preset: strict}`."""
    return {short_for: written} if isinstance(written, str) else written


def _values_in(value: Any, keys: tuple[Any, ...] = (), depth: int = 0) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """A value and every value within it, each with the keys under which it stands."""
    if depth > MAX_DEPTH:
        raise RecursionError
    yield keys, value
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _values_in(inner, (*keys, key), depth + 1)
    elif isinstance(value, list):
        for inner in value:
            yield from _values_in(inner, keys, depth + 1)


def _check_values(document: dict[Any, Any], place: str, *, for_dvc: bool) -> None:
    """Refuse what no record can hold. NaN differs from itself, so a model with one would never match its run."""
    for keys, value in _values_in(document):
        where = f"{place}, {printable('.'.join(map(str, keys)))}"
        for one in (*keys[-1:], value):
            if isinstance(one, str) and _SURROGATE.search(one):
                found = quoted(shortened(one, 60))
                raise AsrsnapError(f"{where}: {found} is not valid Unicode. Write the character itself.")
            if for_dvc and not isinstance(one, str | int | float | dict | list | None):
                found = f"found {printable(shortened(str(one), 60))}, which YAML reads as {type(one).__name__}"
                raise AsrsnapError(f"{where}: {found}. DVC cannot take that. Put it in quotes.")
        if isinstance(value, float) and math.isnan(value) and keys[0] == "models":
            raise AsrsnapError(f"{where}: found NaN. Give a number.")


def _check_misspelt_sections(keys: list[str], place: str) -> None:
    """`tolerances:`, ignored in silence, would be a loosened gate."""
    for section in ("normalizer", "tolerance", "keyword_file"):
        near = get_close_matches(section, keys, n=1, cutoff=0.85)
        if near and section not in keys:
            advice = f"Did you mean {quoted(section)}? If it is yours, add `{section}: {{}}` too."
            raise AsrsnapError(f"{place}: found {quoted(near[0])}. {advice}")


def _check_model_names(settings: Settings, place: str) -> None:
    spellings: dict[str, str] = {}  # by name in lower case
    for name in settings.models:
        if not _MODEL_NAME.fullmatch(name):
            advice = "using letters, digits, and _ . - between them"
            raise AsrsnapError(f"{place}, models: rename {quoted(name)}, {advice}.")
        first = spellings.setdefault(name.lower(), name)
        if first != name:
            raise AsrsnapError(f"{place}, models: {first} and {name} differ only by case. Rename one.")
    unknown = [name for name in settings.tolerance.models if name not in settings.models]
    if unknown:
        hint = suggestion(unknown[0], settings.models)
        raise AsrsnapError(f"{place}, tolerance.models: no model {quoted(unknown[0])}. {hint}")


def overrides(preset: Preset | None = None) -> Rules:
    """The tolerances that the environment sets, and a command's own preset."""
    rules = from_environment(os.environ)
    return rules.model_copy(update={"preset": preset}) if preset else rules


def environment_notes() -> list[str]:
    """A note of any tolerance that a variable has changed, so that no report hides it."""
    rules = [f"{key} = {value}" for key, value in overrides().written().items()]
    return [f"Tolerances set from the environment: {', '.join(rules)}."] if rules else []


def from_environment(variables: Mapping[str, str]) -> Rules:
    """The rules that these variables set: ASRSNAP_TOLERANCE_ERROR_RISE=0.02 is `error_rise: 0.02`."""
    written = {}
    for name, value in variables.items():
        is_blank = not value.strip()  # CI systems set a variable to "" when its input is left blank
        if name.startswith(ENV_PREFIX) and not is_blank:
            written[name.removeprefix(ENV_PREFIX).lower()] = parse_yaml(value, name)
    return validate_if_written(Rules, written, f"environment, {ENV_PREFIX}*")


def parse_yaml(text: str, place: str) -> Any:
    """The document, as YAML 1.2 has it: `no` is a word, and a repeated key is an error."""
    if len(text) > MAX_CHARACTERS:
        raise AsrsnapError(f"{place} is over the limit of {MAX_CHARACTERS:,} characters.")
    try:
        document = YAML(typ="safe").load(text)
        # A few lines of aliases can stand for billions of values, so the count stops at the limit.
        if not any(islice(_values_in(document), MAX_VALUES, None)):
            return document
    except RecursionError:
        pass
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        problem = "a merge conflict is unresolved" if "\n>>>>>>> " in text else getattr(error, "problem", error)
        raise AsrsnapError(printable(f"{place}{line}: not valid YAML: {problem}.")) from None
    raise AsrsnapError(f"{place} is over the limit of {MAX_VALUES:,} values or {MAX_DEPTH} levels.")
