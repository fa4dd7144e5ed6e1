"""The settings under `tolerance` in params.yaml, and which of them hold for a clip or a slice.

Each rule declares its own settings, in rules/. docs/verdicts.md explains them all.
"""

from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, create_model, model_validator

from asrsnap.judge.rules.registry import RULES, Fraction, Scope, rules_of, switch
from asrsnap.records.validation import Section

_SIGNIFICANCE = 0.01
_PASSING_RUNS = 0.8

Reason = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def _settings_of(scope: Scope) -> list[str]:
    return [key for rule in rules_of(scope) for key in rule.settings]


_FOR_SETS_ONLY = {"significance", *_settings_of(Scope.SET)}.difference(_settings_of(Scope.CLIP))
# Each binds only where it is written: 10% for the whole set says nothing of a slice.
_LIMITS = _settings_of(Scope.LIMIT)
_DECLARED: dict[str, Any] = {key: setting for rule in RULES.values() for key, setting in rule.settings.items()}
_RuleSettings: Any = create_model("_RuleSettings", __base__=Section, **_DECLARED)


class Rules(_RuleSettings):  # type: ignore[misc]
    """Every setting that can be written at one level of `tolerance`."""

    significance: Annotated[Fraction | None, switch(_SIGNIFICANCE)] = _SIGNIFICANCE
    passing_runs: Annotated[Fraction | None, switch(_PASSING_RUNS)] = _PASSING_RUNS
    no_symptoms: bool | None = False  # also an absolute limit, but one that reaches each clip below it

    @property
    def is_strict(self) -> bool:
        return bool(self.preset == "strict")

    @property
    def is_no_worse(self) -> bool:
        return bool(self.preset == "no-worse")

    def written(self) -> dict[str, Any]:
        """The settings that the user wrote, as against the defaults."""
        return {key: getattr(self, key) for key in sorted(self.model_fields_set) if key in Rules.model_fields}

    def limits(self) -> list[str]:
        """The names of the absolute limits that are set."""
        names = [name for name in _LIMITS if getattr(self, name) is not None]
        if self.no_symptoms:
            names.append("no_symptoms")
        return names


class ClipRules(Rules):
    """What can be written under one clip."""

    excuse: Reason | None = None
    known_failure: Reason | None = None

    @model_validator(mode="after")
    def _refuse_what_could_never_fail(self) -> Self:
        set_rules = [key for key in self.written() if key in _FOR_SETS_ONLY]
        if self.is_no_worse:
            set_rules.append("preset: no-worse")
        if set_rules:
            raise ValueError(
                f"`{set_rules[0]}` judges a set of clips, never one. Write it under a slice, or at the top"
            )
        if self.limits() and (self.excuse or self.known_failure):
            raise ValueError(f"`{self.limits()[0]}` cannot fail on an excused clip or a known failure. Remove one")
        return self


class ModelRules(Rules):
    slices: dict[str, Rules] = Field(default_factory=dict)
    clips: dict[str, ClipRules] = Field(default_factory=dict)


class Tolerance(ModelRules):
    models: dict[str, ModelRules] = Field(default_factory=dict)


class Policy:
    """The rules for one model. Later levels win: the file's top, the model, slices, the clip, the environment."""

    def __init__(self, tolerance: Tolerance, model: str, environment: Rules) -> None:
        self._levels = [tolerance, tolerance.models.get(model, ModelRules.model_construct())]
        self._environment = environment
        self.whole = _stacked(Rules.model_construct(), [*self._levels, environment])
        self._inherited: Rules = self.whole.model_copy(update=dict.fromkeys(_LIMITS))

    def for_slice(self, name: str) -> Rules:
        return self._narrowed(around=[], own=self._written_for_slices([name]))

    def for_clip(self, clip: str, slices: list[str]) -> Rules:
        return self._narrowed(around=self._written_for_slices(slices), own=[*self._written_for_clip(clip)])

    def binding_for_slice(self, name: str) -> set[str]:
        """The settings that are written for this very slice, and not merely inherited."""
        return {key for rules in self._written_for_slices([name]) for key in rules.written()}

    def names_slice(self, name: str) -> bool:
        return bool(self._written_for_slices([name]))

    def excuse(self, clip: str) -> str | None:
        return next((rules.excuse for rules in self._written_for_clip(clip)[::-1] if rules.excuse), None)

    def known_failure(self, clip: str) -> str | None:
        return next((rules.known_failure for rules in self._written_for_clip(clip)[::-1] if rules.known_failure), None)

    def _written_for_slices(self, names: list[str]) -> list[Rules]:
        return [rules for level in self._levels for name, rules in level.slices.items() if name in names]

    def _written_for_clip(self, clip: str) -> list[ClipRules]:
        return [level.clips[clip] for level in self._levels if clip in level.clips]

    def _narrowed(self, *, around: list[Rules], own: list[Rules]) -> Rules:
        """The rules for a slice or a clip, given those written for it and for the slices around it."""
        if not around and not own:
            return self._inherited
        rules = _stacked(self._inherited, around, with_limits=False)
        rules = _stacked(rules, own)
        is_singled_out = rules.is_strict and any(level.is_strict for level in [*around, *own])
        rules = _stacked(rules, [self._environment], with_limits=False)
        # Asking whether a port is no worse does not take back that some words may not change at all.
        return _stacked(rules, [Rules(preset="strict")]) if is_singled_out and rules.is_no_worse else rules


def _stacked(base: Rules, levels: list[Rules], *, with_limits: bool = True) -> Rules:
    written: dict[str, Any] = {}
    for level in levels:
        written |= level.written()
    if not with_limits:
        written = {key: value for key, value in written.items() if key not in _LIMITS}
    stacked: Rules = base.model_copy(update=written)
    return stacked
