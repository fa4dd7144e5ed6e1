"""What the judge finds. Every report renders these and nothing else."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from asrsnap.records.bench import BenchResult
from asrsnap.records.clip import Clip
from asrsnap.records.counts import Counts, Share
from asrsnap.records.transcript import NO_TELEMETRY, Telemetry, Transcript

WHOLE = "all clips"  # the name of the set that every clip is in
FRAGILE_MARGIN = 0.02  # logits; a lead this thin can be lost to other hardware
NO_SHARE = Share()


class Kind(StrEnum):
    SAME = "same"
    FORMATTING = "formatting only"
    TOLERATED = "tolerated"
    EXCUSED = "excused"
    REGRESSED = "regressed"
    IMPROVED = "improved"
    CHANGED = "changed"
    NEW = "new"
    REMOVED = "removed"
    AUDIO = "audio changed"
    RESCORED = "rescored"
    UNREADABLE = "unreadable"
    UNJUDGED = "not judged"


@dataclass(frozen=True, slots=True)
class Finding:
    rule: str  # its key under `tolerance`, where it has one
    title: str  # never holds a transcript's words, so it is safe in a counts-only report
    measured: str = ""
    allowed: str = ""
    limit: bool = False  # an absolute limit, which no update clears


@dataclass(frozen=True, slots=True)
class Side:
    """A transcript, scored against today's reference with today's normalizer."""

    transcript: Transcript
    counts: Counts | None  # None with no reference
    length: int  # in tokens
    keywords: Share = NO_SHARE
    language: Share = NO_SHARE
    telemetry: Telemetry = NO_TELEMETRY


class Column(NamedTuple):
    old: str
    new: str
    reference: str = ""


@dataclass(frozen=True, slots=True)
class Change:
    """How a clip's words differ."""

    tokens: int
    columns: tuple[Column, ...]
    swaps: tuple[tuple[str, str], ...]  # ("fifty", "fifteen")
    passages: tuple[tuple[int, int], ...]  # (errors added, reference tokens); several for a long clip


@dataclass(frozen=True, slots=True)
class ClipResult:
    clip: Clip
    kind: Kind
    findings: tuple[Finding, ...] = ()
    old: Side | None = None
    new: Side | None = None
    change: Change | None = None
    script_flip: bool | None = None  # between simplified and traditional; None if it is not Chinese
    excuse: str | None = None
    waived: tuple[Finding, ...] = ()  # what the excuse covers
    problem: str | None = None  # why it could not be judged
    drifted: bool = False  # the new transcript, and not only the derived lines, needs accepting
    rescored: bool = False
    audio: str | None = None  # the new side's digest, or the start of it

    @property
    def id(self) -> str:
        return self.clip.id

    @property
    def passed(self) -> bool:
        return not self.findings and not self.problem

    @property
    def fragile(self) -> bool:
        return bool(self.new and self.new.telemetry.margin is not None and self.new.telemetry.margin < FRAGILE_MARGIN)

    @property
    def errors_added(self) -> int:
        return (
            self.new.counts.errors - self.old.counts.errors
            if self.old and self.new and self.old.counts and self.new.counts
            else 0
        )

    @property
    def severity(self) -> tuple[bool, bool, int, int]:
        """Sorts the worst first."""
        return self.passed, self.kind == Kind.IMPROVED, -self.errors_added, -(self.change.tokens if self.change else 0)


@dataclass(frozen=True)
class SetResult:
    """A slice, or the whole set. `old` and `new` cover the clips that are on both sides."""

    name: str
    members: list[ClipResult]
    old: Counts
    new: Counts
    now: Counts  # every clip on the new side
    keywords: Share
    language: Share
    changed: Share  # tokens
    interval: tuple[float, float] | None = None  # 95%, of the change in error rate
    p_value: float | None = None
    findings: tuple[Finding, ...] = ()
    problem: str | None = None

    @property
    def passed(self) -> bool:
        return not self.findings and not self.problem

    @property
    def rise(self) -> float | None:
        return (self.new.errors - self.old.errors) / self.old.tokens if self.old.tokens else None

    @property
    def improved(self) -> bool:
        return any(finding.rule == "error_fall" for finding in self.findings)


@dataclass(frozen=True)
class ModelResult:
    name: str
    clips: dict[str, ClipResult]
    sets: dict[str, SetResult]  # WHOLE first
    causes: list[str] = field(default_factory=list)  # how the two sides' records differ
    notes: list[str] = field(default_factory=list)

    @cached_property
    def passed(self) -> bool:
        return all(clip.passed for clip in self.clips.values()) and all(one.passed for one in self.sets.values())

    @property
    def over_a_limit(self) -> bool:
        found = [*(clip.findings for clip in self.notable), *(one.findings for one in self.sets.values())]
        return any(finding.limit for findings in found for finding in findings)

    @cached_property
    def kinds(self) -> dict[Kind, int]:
        seen = Counter(clip.kind for clip in self.clips.values())
        return {kind: seen[kind] for kind in Kind if seen[kind]}

    @cached_property
    def problems(self) -> dict[str, list[str]]:
        """Clip ids by why they could not be judged."""
        problems: dict[str, list[str]] = {}
        for clip in self.clips.values():
            if clip.problem:
                problems.setdefault(clip.problem, []).append(clip.id)
        return problems

    @cached_property
    def notable(self) -> list[ClipResult]:
        """Every clip that is not simply the same, worst first."""
        differing = (
            clip for clip in self.clips.values() if clip.kind not in (Kind.SAME, Kind.UNJUDGED) or clip.findings
        )
        return sorted(differing, key=lambda clip: clip.severity)

    @cached_property
    def swaps(self) -> list[tuple[tuple[str, str], int]]:
        """Word changes, with the number of clips that have each, commonest first."""
        return Counter(swap for c in self.notable if c.change for swap in dict.fromkeys(c.change.swaps)).most_common()


class Edit(NamedTuple):
    """A change to the gate itself."""

    topic: str
    subject: str
    detail: str = ""  # may quote speech


class Cell(NamedTuple):
    rate: float | None
    best: bool  # lower than every other model's, and not by chance


@dataclass(frozen=True)
class Comparison:
    old_label: str
    new_label: str
    models: dict[str, ModelResult]
    pending: bool = False  # the snapshots against the run, so that an update would accept it
    notes: list[str] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    matrix: dict[str, dict[str, Cell]] = field(default_factory=dict)  # by slice, then model
    benches: list[BenchResult] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return all(model.passed for model in self.models.values())

    @property
    def judged(self) -> bool:
        return not any(model.problems for model in self.models.values())
