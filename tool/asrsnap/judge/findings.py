"""A finding: a rule that fired, with what was measured and what was allowed."""

from dataclasses import dataclass
from enum import StrEnum, auto


class Rule(StrEnum):
    """The name of a rule, which is its key under `tolerance` where it has one."""

    # A snapshot that no longer fits its clip
    NEW = auto()
    REMOVED = auto()
    AUDIO = auto()
    RESCORED = auto()
    UNREADABLE = auto()
    RECORD = auto()

    # One clip's drift
    SYMPTOMS = auto()
    NUMBERS = auto()
    NEGATIONS = auto()
    KEYWORDS = auto()
    PRESET = auto()
    SHORT_CLIP = auto()
    REWRITTEN = auto()
    DROPPED_RUN = auto()
    ADDED_RUN = auto()
    REPLACED_RUN = auto()
    CUT_END = auto()
    ADDED_END = auto()
    DOUBLED = auto()
    FORMATTING = auto()
    TIMESTAMPS = auto()
    SHIFT = auto()
    MISTIMED = auto()
    LIVE = auto()
    STALL = auto()
    FALLS_BEHIND = auto()
    PASSING_RUNS = auto()

    # A set's drift
    ERROR_RISE = auto()
    ERROR_FALL = auto()
    CHANGED_TOKENS = auto()
    REPEATED_FAULT = auto()
    LOG_PROB_SHIFT = auto()
    SCRIPT_FLIPS = auto()
    DELAY_RISE = auto()
    TAKEN_BACK_RISE = auto()
    UNPROVEN = auto()

    # Absolute limits
    MAX_ERROR_RATE = auto()
    MIN_KEYWORD_RECALL = auto()
    MIN_LANGUAGE_ACCURACY = auto()
    MAX_FIRST_WORD = auto()
    MAX_DELAY = auto()
    NO_SYMPTOMS = auto()


@dataclass(frozen=True, slots=True)
class Finding:
    rule: Rule
    title: str  # never holds a transcript's words, so it is safe in a counts-only report
    measured: str = ""
    allowed: str = ""
    limit: bool = False  # an absolute limit, which no update clears
    good_news: bool = False  # a gain, which an update locks in
    detail: str = ""  # may quote speech
    clips: tuple[str, ...] = ()  # the ids behind a set's finding; accepting it accepts them
