"""The rules, and how overrides by model, slice, clip and environment stack up."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from asrsnap.records.validation import Section

Fraction = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0)]
Tokens = Annotated[int, Field(ge=1)]

# A limit binds only the level where it is written: 10% for the whole set says nothing about one slice or clip.
_LIMITS = frozenset({"max_error_rate", "min_keyword_recall", "min_language_accuracy"})


class Rules(Section):
    """docs/tolerances.md explains each. None turns a rule off."""

    preset: Literal["default", "strict"] = "default"
    formatting: bool = False

    numbers: bool = True
    negations: bool = True
    keywords: bool = True
    symptoms: bool = True
    short_clip: Tokens | None = 8
    dropped_run: Tokens | None = 6
    added_run: Tokens | None = 6
    rewritten: Fraction | None = 0.5
    rewritten_tokens: Tokens = 4
    passing_runs: Fraction = 0.8

    collar: Amount = 0.25
    mistimed: Fraction | None = 0.2
    shift: Amount | None = 0.1

    error_rise: Fraction | None = 0.005
    error_fall: Fraction | None = 0.005
    significance: Fraction = 0.01
    changed_tokens: Fraction | None = 0.045
    script_flips: Fraction | None = 0.25

    max_error_rate: Fraction | None = None
    min_keyword_recall: Fraction | None = None
    min_language_accuracy: Fraction | None = None
    no_symptoms: bool = False

    def written(self) -> dict[str, Any]:
        """The rules that the user set here."""
        return {key: getattr(self, key) for key in sorted(self.model_fields_set) if key in Rules.model_fields}


class ClipRules(Rules):
    excuse: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] | None = None


class ModelRules(Rules):
    slices: dict[str, Rules] = Field(default_factory=dict)
    clips: dict[str, ClipRules] = Field(default_factory=dict)


class Tolerance(ModelRules):
    models: dict[str, ModelRules] = Field(default_factory=dict)


class Policy:
    """The rules for one model. Later layers win: the file's top, the model, slices, the clip, the environment."""

    def __init__(self, tolerance: Tolerance, model: str, environment: Rules) -> None:
        self._levels = [tolerance, tolerance.models.get(model, ModelRules())]
        self._environment = environment
        self.whole = _stack(Rules(), [*self._levels, environment])
        self._inherited = self.whole.model_copy(update=dict.fromkeys(_LIMITS))

    def for_slice(self, name: str) -> Rules:
        return self._below([], [level.slices[name] for level in self._levels if name in level.slices])

    def for_clip(self, clip: str, slices: Iterable[str]) -> Rules:
        around = [rules for level in self._levels for name, rules in level.slices.items() if name in slices]
        return self._below(around, [level.clips[clip] for level in self._levels if clip in level.clips])

    def names_slice(self, name: str) -> bool:
        return any(name in level.slices for level in self._levels)

    def excuse(self, clip: str) -> str | None:
        reasons = (level.clips[clip].excuse for level in reversed(self._levels) if clip in level.clips)
        return next(filter(None, reasons), None)

    def _below(self, around: list[Rules], own: list[Rules]) -> Rules:
        if not around and not own:
            return self._inherited
        rules = _stack(_stack(self._inherited, around, without=_LIMITS), own)
        return _stack(rules, [self._environment], without=_LIMITS)


def _stack(base: Rules, layers: Iterable[Rules], without: frozenset[str] = frozenset()) -> Rules:
    return base.model_copy(
        update={key: value for layer in layers for key, value in layer.written().items() if key not in without}
    )
