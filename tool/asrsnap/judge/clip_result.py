"""What the judge finds for one clip."""

from dataclasses import dataclass
from enum import StrEnum

from asrsnap.judge.changes import Change
from asrsnap.judge.findings import Finding, Rule
from asrsnap.judge.live_measures import LiveChange
from asrsnap.records.clip import Clip
from asrsnap.records.counts import Counts, Share
from asrsnap.records.transcript import NO_TELEMETRY, Telemetry, Transcript
from asrsnap.scoring.severity import severity
from asrsnap.scoring.tokens import Tokens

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


class Waiver(StrEnum):
    """Why a rule that fired does not fail its clip."""

    EXCUSE = "params.yaml excuses this clip"
    NOISE_FLOOR = "the accepted model changes these words too, under a nudge that nobody could hear"
    NO_WORSE = "under no-worse, such errors count only if they have become more common"


@dataclass(frozen=True, slots=True)
class Side:
    """A transcript, scored against today's reference with today's normalizer."""

    transcript: Transcript
    counts: Counts | None  # None with no reference
    tokens: Tokens  # in the reference's spelling
    keywords: Share = NO_SHARE
    language: Share = NO_SHARE
    telemetry: Telemetry = NO_TELEMETRY

    @property
    def length(self) -> int:
        return len(self.tokens)


@dataclass(frozen=True, slots=True)
class ClipResult:
    clip: Clip
    kind: Kind
    findings: tuple[Finding, ...] = ()
    old: Side | None = None
    new: Side | None = None
    change: Change | None = None
    script_flip: bool | None = None  # between simplified and traditional; None if it is not Chinese
    log_prob_shift: float | None = None  # the mean distance that the accepted tokens' log-probabilities moved
    live: LiveChange | None = None  # if both sides were made live
    waived: tuple[Finding, ...] = ()
    waiver: Waiver | None = None
    repaired: tuple[Rule, ...] = ()  # under no-worse, the rules that would fire if old and new changed places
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
    def passed(self) -> bool:
        return not self.findings and not self.problem

    @property
    def good_news(self) -> bool:
        """Whether it fails only so that a gain is locked in."""
        return bool(self.findings) and all(finding.good_news for finding in self.findings)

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
    def rank(self) -> tuple[bool, bool, float]:
        """A sort key that puts the worst clip first."""
        return self.passed, self.good_news, -self.severity
