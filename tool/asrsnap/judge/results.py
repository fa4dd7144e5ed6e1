"""What the judge finds for a clip, a set, a model and a comparison. Reports render these and nothing else."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from functools import cached_property
from typing import NamedTuple

from asrsnap.judge.changes import Change, SpeakerChange, passage_lengths
from asrsnap.judge.live import LiveChange
from asrsnap.judge.pair import Cause
from asrsnap.judge.ranking import Ranking
from asrsnap.judge.statistics import Interval, Passage, chance_of_rise, interval
from asrsnap.records.bench import BenchResult
from asrsnap.records.clip import Clip
from asrsnap.records.counts import Counts, Share
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.provenance import SetupChange
from asrsnap.records.transcript import NO_TELEMETRY, Telemetry, Transcript
from asrsnap.scoring.formatting import Shift
from asrsnap.scoring.metrics import Shares
from asrsnap.scoring.severity import severity
from asrsnap.scoring.tokens import Tokens

FRAGILE_MARGIN = 0.02  # logits; a lead this thin can be lost to other hardware

WHOLE = "all clips"  # the name of the set that every clip is in


class Check(StrEnum):
    """The names of the findings that no rule's function gives."""

    # A snapshot that no longer fits its clip
    NEW = auto()
    REMOVED = auto()
    AUDIO = auto()
    RESCORED = auto()
    UNREADABLE = auto()
    RECORD = auto()

    PASSING_RUNS = auto()
    NO_SYMPTOMS = auto()
    UNPROVEN = auto()


@dataclass(frozen=True, slots=True)
class Finding:
    """A rule that fired. A rule's function leaves out the name and the title that its decorator gives."""

    title: str = ""  # never holds a transcript's words or a clip's id, so it is safe in a counts-only report
    measured: str = ""
    allowed: str = ""
    rule: str = ""
    limit: bool = False  # an absolute limit, which no update clears
    good_news: bool = False  # a gain, which an update locks in
    excusable: bool = False  # the rest of the run may excuse it
    detail: str = ""  # may quote speech
    causes: tuple[Cause, ...] = ()  # the words that fired it; those of a set's finding have no place
    clips: tuple[str, ...] = ()  # the ids behind a set's finding; accepting it accepts them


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


class Waiver(StrEnum):
    """Why a rule that fired does not fail its clip."""

    EXCUSE = "params.yaml excuses this clip"
    NOISE_FLOOR = "the accepted model makes this very change too when its audio is altered too slightly to hear"
    SCATTER = "small changes are scattered all over this run, and by chance a few land on words that matter"
    NO_WORSE = "under no-worse, such errors count only if they have become more common"


@dataclass(frozen=True, slots=True)
class Side:
    """A transcript, scored against today's reference with today's normalizer."""

    transcript: Transcript
    counts: Counts | None  # None with no reference
    tokens: Tokens  # in the reference's spelling
    misheard: int = 0  # the places where it has other words for the reference's, and not just more or fewer
    metrics: Shares = field(default_factory=Shares)
    telemetry: Telemetry = NO_TELEMETRY

    @property
    def length(self) -> int:
        return len(self.tokens)


class Judged:
    """A clip or a set."""

    __slots__ = ()
    findings: tuple[Finding, ...]
    problem: str | None

    @property
    def passed(self) -> bool:
        return not self.findings and not self.problem

    @property
    def over_a_limit(self) -> bool:
        return any(finding.limit for finding in self.findings)

    @property
    def needs_accepting(self) -> bool:
        """Whether it fails for a reason that an update clears. An absolute limit is not one."""
        return any(not finding.limit for finding in self.findings)


@dataclass(frozen=True, slots=True)
class ClipResult(Judged):
    clip: Clip
    kind: Kind
    findings: tuple[Finding, ...] = ()
    old: Side | None = None
    new: Side | None = None
    change: Change | None = None
    script_flip: bool | None = None  # between simplified and traditional; None if it is not Chinese
    log_prob_shift: float | None = None  # the mean distance that the accepted tokens' log-probabilities moved
    live: LiveChange | None = None  # if both sides were made live
    shifts: tuple[Shift, ...] = ()  # of its formatting, where that is judged over sets
    speakers: SpeakerChange | None = None
    is_seen_by_the_floor: bool = False  # a nudge made all that its findings object to
    waived: tuple[Finding, ...] = ()
    waiver: Waiver | None = None
    excuse: str | None = None
    known_failure: str | None = None  # its reason
    starts_to_pass: bool = False  # of a known failure
    problem: str | None = None  # why it could not be judged
    drifted: bool = False  # the new transcript, and not only the derived lines, needs accepting
    rescored: bool = False
    audio: str | None = None  # the new side's digest, or the start of it

    @property
    def id(self) -> str:
        return self.clip.id

    @property
    def good_news(self) -> bool:
        """Whether it fails only so that a gain is locked in."""
        return bool(self.findings) and all(finding.good_news for finding in self.findings)

    @property
    def drift(self) -> list[Finding]:
        """The findings about the change from the old transcript to the new."""
        return [finding for finding in self.findings if finding.rule != Check.RESCORED and not finding.limit]

    def with_drift_waived(self, waiver: Waiver) -> "ClipResult":
        passing = Kind.EXCUSED if waiver == Waiver.EXCUSE else Kind.TOLERATED
        return replace(
            self,
            kind=Kind.RESCORED if self.rescored else passing,
            findings=tuple(finding for finding in self.findings if finding not in self.drift),
            waived=tuple(self.drift),
            waiver=waiver,
            drifted=False,
        )

    @property
    def is_let_through(self) -> bool:
        """Whether a rule fired, and the run around the clip excused it."""
        return self.waiver not in (None, Waiver.EXCUSE)

    @property
    def is_paired(self) -> bool:
        """Whether the clip is the same question on both sides, and so counts towards a set's drift."""
        return self.old is not None and self.new is not None and self.kind != Kind.AUDIO and not self.excuse

    @property
    def is_bound_by_limits(self) -> bool:
        return not self.excuse and not self.known_failure

    @property
    def fragile(self) -> bool:
        margin = self.new.telemetry.margin if self.new else None
        return margin is not None and margin < FRAGILE_MARGIN

    @property
    def errors_added(self) -> int:
        if not (self.old and self.new and self.old.counts and self.new.counts):
            return 0
        return self.new.counts.errors - self.old.counts.errors

    @property
    def severity(self) -> float:
        """How much more a reader would mind the new transcript than the old. It decides no verdict."""
        if not self.change:
            return 0.0
        old = tuple(column.old for column in self.change.columns if column.old)
        new = tuple(column.new for column in self.change.columns if column.new)
        reference = tuple(column.reference for column in self.change.columns if column.reference)
        if not self.clip.text:
            return severity(old, new, self.clip.language)
        return severity(reference, new, self.clip.language) - severity(reference, old, self.clip.language)

    @property
    def rank(self) -> tuple[bool, bool, bool, float]:
        """A sort key that puts the worst clip first. Of those that pass, the ones that were let through lead."""
        return self.passed, self.good_news, not self.is_let_through, -self.severity


def count_passages(clips: Iterable[ClipResult]) -> int:
    """Of their old transcripts."""
    return sum(len(passage_lengths(clip.old.length)) for clip in clips if clip.old)


class Verdict(StrEnum):
    PASS = auto()
    FAIL = auto()
    UNPROVEN = auto()  # under no-worse, when the clips are too few to tell


@dataclass(frozen=True)
class SetResult(Judged):
    """A slice, or the whole set. `old` and `new` cover the clips that are on both sides."""

    name: str
    members: list[ClipResult]
    old: Counts
    new: Counts
    now: Counts  # every clip on the new side
    metrics: Shares  # of every clip on the new side
    old_metrics: Shares
    new_metrics: Shares
    changed: Share  # tokens
    passages: Counter[Passage]  # how many there are of each size and each number of errors added
    findings: tuple[Finding, ...] = ()
    problem: str | None = None

    @property
    def rate(self) -> float | None:
        """The new error rate: over the clips that are on both sides, or over the new ones if there are no others."""
        return self.new.rate if self.old.tokens else self.now.rate

    @property
    def rise(self) -> float | None:
        """The change in error rate."""
        return (self.new.errors - self.old.errors) / self.old.tokens if self.old.tokens else None

    @cached_property
    def interval(self) -> Interval | None:
        """95%, of that change."""
        return interval(self.passages)

    @cached_property
    def p_value(self) -> float | None:
        """The chance of a change this large, in the direction that it took."""
        added = [passage.errors for passage in self.passages.elements() if passage.errors]
        direction = 1 if sum(added) >= 0 else -1
        return chance_of_rise(direction * errors for errors in added) if self.passages else None

    @cached_property
    def rated(self) -> int:
        """The number of clips that `rate` covers."""
        scored = [clip for clip in self.members if clip.new and clip.new.counts and not clip.excuse]
        return sum(clip.is_paired for clip in scored) if self.old.tokens else len(scored)

    @property
    def improved(self) -> bool:
        return any(finding.rule == "error_fall" for finding in self.findings)


@dataclass(frozen=True)
class ModelResult:
    name: str
    clips: dict[str, ClipResult]
    sets: dict[str, SetResult]  # WHOLE first
    causes: list[SetupChange] = field(default_factory=list)  # how the two sides' records differ
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)  # what the verdict does not show; they quote no speech
    two_models: tuple[str, str] | None = None  # their names, if the old side and the new are different models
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
        if self.judged and all(finding.rule == Check.UNPROVEN for finding in self.findings):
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

    @property
    def let_through(self) -> list[ClipResult]:
        return [clip for clip in self.differing if clip.is_let_through]

    @cached_property
    def notable(self) -> list[ClipResult]:
        """The differing clips, worst first. Ranking them loads the word frequencies."""
        return sorted(self.differing, key=lambda clip: clip.rank)


class GateEdit(NamedTuple):
    """A change to the gate itself."""

    topic: str
    subject: str
    detail: str = ""  # may quote speech
    is_public: bool = False  # it names no clip or label, so a report with counts only may list it


@dataclass(frozen=True)
class Comparison:
    old_label: str
    new_label: str
    models: dict[str, ModelResult]
    style: NormalizerOptions = field(default_factory=NormalizerOptions)  # what both sides were normalized by
    pending: bool = False  # the snapshots against the run, so that an update would accept it
    notes: list[str] = field(default_factory=list)
    edits: list[GateEdit] = field(default_factory=list)
    ranking: Ranking = field(default_factory=dict)  # of the models on the new side, if there are several
    is_choice: bool = False  # two models are compared, and nobody asked whether one of them passes
    uses_dvc: bool = True  # which decides the commands that a reader is given
    benches: list[BenchResult] = field(default_factory=list)
    # When the new side is the working tree's snapshots: those against the run, for the models whose run is fresh.
    fresh_run: "Comparison | None" = None

    @property
    def passed(self) -> bool:
        return all(model.passed for model in self.models.values()) and (not self.fresh_run or self.fresh_run.passed)

    @property
    def judged(self) -> bool:
        return all(model.judged for model in self.models.values())

    @property
    def rests_on_damage(self) -> bool:
        """Whether a file that cannot be read is among the reasons for a failure. That is bad input, and not drift."""
        of_run = self.fresh_run.models.values() if self.fresh_run else ()
        return any(
            not model.judged or any(finding.rule in (Check.UNREADABLE, Check.RECORD) for finding in model.findings)
            for model in (*self.models.values(), *of_run)
        )
