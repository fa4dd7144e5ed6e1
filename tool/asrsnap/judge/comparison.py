"""What the judge finds for a set, a model and a whole comparison. Every report renders these and nothing else."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import cached_property
from typing import NamedTuple

from asrsnap.judge.clip_result import ClipResult, Kind
from asrsnap.judge.findings import Finding, Rule
from asrsnap.judge.statistics import Interval
from asrsnap.records.bench import BenchResult
from asrsnap.records.counts import Counts, Share

WHOLE = "all clips"  # the name of the set that every clip is in


class Verdict(StrEnum):
    PASS = auto()
    FAIL = auto()
    UNPROVEN = auto()  # under no-worse, when the clips are too few to tell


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
    interval: Interval | None = None  # 95%, of the change in error rate
    p_value: float | None = None
    findings: tuple[Finding, ...] = ()
    problem: str | None = None

    @property
    def passed(self) -> bool:
        return not self.findings and not self.problem

    @property
    def rise(self) -> float | None:
        """The change in error rate."""
        return (self.new.errors - self.old.errors) / self.old.tokens if self.old.tokens else None

    @property
    def improved(self) -> bool:
        return any(finding.rule == Rule.ERROR_FALL for finding in self.findings)


@dataclass(frozen=True)
class ModelResult:
    name: str
    clips: dict[str, ClipResult]
    sets: dict[str, SetResult]  # WHOLE first
    causes: list[str] = field(default_factory=list)  # how the two sides' records differ
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)  # what the verdict does not show; they quote no speech
    is_partial: bool = False  # some of the clips were left out, as in a run of one slice
    only_whole: str = ""  # why its transcripts can be accepted only all together, if that is so

    @cached_property
    def passed(self) -> bool:
        return all(clip.passed for clip in self.clips.values()) and all(one.passed for one in self.sets.values())

    @property
    def judged(self) -> bool:
        """Whether every clip and every set could be judged."""
        return not self.problems and not any(one.problem for one in self.sets.values())

    @property
    def verdict(self) -> Verdict:
        if self.passed:
            return Verdict.PASS
        if self.judged and all(finding.rule == Rule.UNPROVEN for finding in self.findings):
            return Verdict.UNPROVEN
        return Verdict.FAIL

    @property
    def findings(self) -> list[Finding]:
        """Those of every clip and every set."""
        of_clips = [finding for clip in self.differing for finding in clip.findings]
        return of_clips + [finding for one in self.sets.values() for finding in one.findings]

    @property
    def over_a_limit(self) -> bool:
        return any(finding.limit for finding in self.findings)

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
    def known_failures(self) -> list[ClipResult]:
        return [clip for clip in self.clips.values() if clip.known_failure]

    @cached_property
    def differing(self) -> list[ClipResult]:
        """Every clip that is not simply the same."""
        return [clip for clip in self.clips.values() if clip.kind not in (Kind.SAME, Kind.UNJUDGED) or clip.findings]

    @cached_property
    def notable(self) -> list[ClipResult]:
        """The differing clips, worst first. Ranking them loads the word frequencies."""
        return sorted(self.differing, key=lambda clip: clip.rank)

    @cached_property
    def swaps(self) -> list[tuple[tuple[str, str], int]]:
        """Word changes, with the number of clips that have each, commonest first."""
        clips_with: Counter[tuple[str, str]] = Counter()
        for clip in self.differing:
            if clip.change:
                clips_with.update(list(dict.fromkeys(clip.change.swaps)))
        return clips_with.most_common()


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
    # When the new side is the working tree's snapshots: those against the run, for the models whose run is fresh.
    fresh_run: "Comparison | None" = None

    @property
    def passed(self) -> bool:
        return all(model.passed for model in self.models.values()) and (not self.fresh_run or self.fresh_run.passed)

    @property
    def judged(self) -> bool:
        return all(model.judged for model in self.models.values())
