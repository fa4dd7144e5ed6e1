"""The settings under `tolerance` in params.yaml. docs/tolerances.md explains each, and None turns a rule off."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from asrsnap.records.validation import Section

Fraction = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=1)]
Reason = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Preset = Literal["default", "strict", "no-worse"]


class ClipSettings(Section):
    """The settings of the rules that judge one clip. Lengths are in tokens, and times in seconds."""

    formatting: bool = False
    numbers: bool = True
    negations: bool = True
    keywords: bool = True
    symptoms: bool = True
    short_clip: Count | None = 8
    rewritten: Fraction | None = 0.5
    rewritten_tokens: Count | None = 4
    dropped_run: Count | None = 6
    added_run: Count | None = 6
    replaced_run: Count | None = 5
    cut_end: Count | None = 3
    added_end: Count | None = 2
    doubled: Count | None = 2
    passing_runs: Fraction | None = 0.8

    collar: Amount = 0.3
    mistimed: Fraction | None = 0.2
    shift: Amount | None = 0.1

    stall: Amount | None = 1.0
    falls_behind: Amount | None = 0.4


class SetSettings(Section):
    """The settings of the rules that judge a slice or the whole set."""

    error_rise: Fraction | None = 0.005
    error_fall: Fraction | None = 0.005
    significance: Fraction | None = 0.01
    changed_tokens: Fraction | None = 0.045  # unless it is written, this serves only where nothing better is known
    repeated_fault: Annotated[int, Field(ge=5)] | None = 5  # fewer times than five may always be chance
    log_prob_shift: Amount | None = 1.5
    script_flips: Fraction | None = 0.25
    delay_rise: Amount | None = 0.25
    taken_back_rise: Amount | None = 0.1


class Limits(Section):
    """Absolute limits. Each binds only where it is written: 10% for the whole set says nothing about one slice."""

    max_error_rate: Fraction | None = None
    min_keyword_recall: Fraction | None = None
    min_language_accuracy: Fraction | None = None
    max_first_word: Amount | None = None
    max_delay: Amount | None = None


class Rules(ClipSettings, SetSettings, Limits):
    """Every setting that can be written at one level of `tolerance`."""

    preset: Preset = "default"
    no_symptoms: bool = False  # also an absolute limit, but one that reaches each clip below it

    @property
    def is_strict(self) -> bool:
        return self.preset == "strict"

    @property
    def is_no_worse(self) -> bool:
        return self.preset == "no-worse"

    def written(self) -> dict[str, Any]:
        """The settings that the user wrote, as against the defaults."""
        return {key: getattr(self, key) for key in sorted(self.model_fields_set) if key in Rules.model_fields}

    def limits(self) -> list[str]:
        """The names of the absolute limits that are set."""
        names = [name for name in Limits.model_fields if getattr(self, name) is not None]
        if self.no_symptoms:
            names.append("no_symptoms")
        return names


class ClipRules(Rules):
    """What can be written under one clip."""

    excuse: Reason | None = None
    known_failure: Reason | None = None

    @model_validator(mode="after")
    def _refuse_what_could_never_fail(self) -> Self:
        set_rules = [key for key in self.written() if key in SetSettings.model_fields]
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
        self._inherited = self.whole.model_copy(update=dict.fromkeys(Limits.model_fields))

    def for_slice(self, name: str) -> Rules:
        return self._narrowed(around=[], own=self._written_for_slices([name]))

    def for_clip(self, clip: str, slices: list[str]) -> Rules:
        return self._narrowed(around=self._written_for_slices(slices), own=[*self._written_for_clip(clip)])

    def names_slice(self, name: str) -> bool:
        return bool(self._written_for_slices([name]))

    def excuse(self, clip: str) -> str | None:
        return _last([rules.excuse for rules in self._written_for_clip(clip)])

    def known_failure(self, clip: str) -> str | None:
        return _last([rules.known_failure for rules in self._written_for_clip(clip)])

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
        return _stacked(rules, [self._environment], with_limits=False)


def _stacked(base: Rules, levels: list[Rules], *, with_limits: bool = True) -> Rules:
    written: dict[str, Any] = {}
    for level in levels:
        written |= level.written()
    if not with_limits:
        written = {key: value for key, value in written.items() if key not in Limits.model_fields}
    return base.model_copy(update=written)


def _last(reasons: list[str | None]) -> str | None:
    given = [reason for reason in reasons if reason]
    return given[-1] if given else None
