"""What a rule is: one function, which its decorator gives a title and makes known.

    @clip_rule("a run of words is gone", excusable=True)
    def dropped_run(pair: Pair, fewest: Count = 6) -> Iterator[Finding]: ...

The function's name is the rule's name, and its key under `tolerance`. Its second parameter is that setting, with the
type and the default; with no default, the rule is off until it is written. With no such parameter, the setting is true
or false. `null` and `false` turn a rule off. Keyword-only parameters are further settings, each under its own name.
"""

import inspect
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property, partial
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field

from asrsnap.judge.changes import Change
from asrsnap.judge.results import WHOLE, ClipResult, Finding, SetResult
from asrsnap.records.snapshot import NoiseFloor
from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.tokens import Tokens

Fraction = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=1)]

Function = TypeVar("Function", bound=Callable[..., Iterator[Finding]])
WordFinder = Callable[[Tokens, Lexicon], dict[int, str]]  # the words of one kind in a text, by their places


class Scope(Enum):
    """What a rule's function is given."""

    CLIP = auto()  # a Pair, if a clip's transcript differs from its snapshot
    SET = auto()  # the Evidence of a slice or of the whole set
    LIMIT = auto()  # a list with the new Side of one clip, or of every clip in a set


@dataclass(frozen=True)
class Rule:
    scope: Scope
    check: Callable[..., Iterator[Finding]]
    title: str
    excusable: bool = False  # noise can make it fire, so the rest of the run may excuse it
    always: bool = False  # it has no setting of its own
    same_model_only: bool = False  # it asks whether the model is still the same, which no-worse does not
    beyond_words: bool = False  # it fires on more than which words changed, so a flip of words does not explain it
    words: WordFinder | None = None  # finds the words that it guards, if it guards only one kind

    @property
    def name(self) -> str:
        return self.check.__name__

    @cached_property
    def settings(self) -> dict[str, tuple[Any, Any]]:
        """The type and the default of each setting, by its key under `tolerance`."""
        settings: dict[str, tuple[Any, Any]] = {} if self.always else {self.name: (bool | None, True)}
        for key, parameter in self._parameters.items():
            default = None if parameter.default is parameter.empty else parameter.default
            annotation = parameter.annotation
            if annotation is bool:
                annotation = bool | None
            elif parameter.kind != parameter.KEYWORD_ONLY:
                annotation = Annotated[annotation | None, switch(default)]
            elif isinstance(default, int | float):
                annotation = Annotated[annotation, switch(default)]
            settings[key] = (annotation, default)
        return settings

    def findings(self, subject: object, settings: object) -> Iterator[Finding]:
        own_setting = True if self.always else getattr(settings, self.name)
        if own_setting is None or own_setting is False:
            return
        arguments = {parameter.name: getattr(settings, key) for key, parameter in self._parameters.items()}
        for finding in self.check(subject, **arguments):
            yield replace(
                finding,
                rule=finding.rule or self.name,
                title=finding.title or self.title,
                limit=self.scope == Scope.LIMIT,
                excusable=finding.excusable or self.excusable,
            )

    @cached_property
    def _parameters(self) -> dict[str, inspect.Parameter]:
        _subject, *parameters = inspect.signature(self.check).parameters.values()
        return {one.name if one.kind == one.KEYWORD_ONLY else self.name: one for one in parameters}


def switch(default: float | None) -> BeforeValidator:
    """For a setting that is a number, `false` is off and `true` is the default. pydantic would read them as 0 and 1."""

    def read(written: Any) -> Any:
        if written is True and default is None:
            raise ValueError("Give a number")
        return (default if written else None) if isinstance(written, bool) else written

    return BeforeValidator(read)


RULES: dict[str, Rule] = {}  # by name, in the order in which a report gives their findings


def _register(scope: Scope, title: str, **traits: Any) -> Callable[[Function], Function]:
    def decorate(check: Function) -> Function:
        RULES[check.__name__] = Rule(scope, check, title, **traits)
        return check

    return decorate


# Each takes the title, and any of the other fields of Rule.
clip_rule = partial(_register, Scope.CLIP)
set_rule = partial(_register, Scope.SET)
limit = partial(_register, Scope.LIMIT)


def rules_of(scope: Scope) -> list[Rule]:
    return [rule for rule in RULES.values() if rule.scope == scope]


def findings_of(scope: Scope, subject: object, settings: object) -> list[Finding]:
    return [finding for rule in rules_of(scope) for finding in rule.findings(subject, settings)]


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """All that a set rule is given."""

    measured: SetResult
    rules: Any  # the Rules of tolerances.py that hold for it; that class is made from this registry
    binding: Collection[str] = ()  # the settings that are written for this very set
    floor: NoiseFloor | None = None
    slice_count: int = 1  # how many slices share the chance of a false alarm; 1 for the whole set
    inside_no_worse: bool = False  # whether it is a slice of a whole set that is judged by no-worse

    @property
    def is_whole(self) -> bool:
        return self.measured.name == WHOLE

    @property
    def written(self) -> set[str]:
        """The settings that the user wrote for this set, or for one around it."""
        return set(self.rules.model_fields_set)

    @property
    def level(self) -> float:
        """The largest p-value that counts as not by chance. With `significance: null`, any does."""
        return 1.0 if self.rules.significance is None else self.rules.significance / self.slice_count

    @cached_property
    def paired(self) -> list[ClipResult]:
        """The clips that count towards drift."""
        return [clip for clip in self.measured.members if clip.is_paired]

    @cached_property
    def changes(self) -> dict[str, Change]:
        """By clip id, for those of them whose tokens changed."""
        return {clip.id: clip.change for clip in self.paired if clip.change}

    @property
    def changed_ids(self) -> tuple[str, ...]:
        return tuple(self.changes)

    @property
    def changed_places(self) -> int:
        return sum(len(change.swaps) for change in self.changes.values())
