"""Absolute limits, which no update clears. A limit with nothing to measure fails, or it would never fail."""

from collections.abc import Callable, Iterator, Sequence

from asrsnap.judge.clip_result import NO_SHARE, ClipResult, Side
from asrsnap.judge.findings import Finding, Rule
from asrsnap.judge.live_limits import max_delay, max_first_word
from asrsnap.judge.symptoms import symptoms
from asrsnap.records.counts import Share, total
from asrsnap.records.tolerance import Rules
from asrsnap.scoring.normalizer import Normalizer
from asrsnap.wording import percent

_NOTHING = "nothing to measure"


def _max_error_rate(sides: Sequence[Side], rules: Rules) -> Iterator[Finding]:
    if rules.max_error_rate is None:
        return
    scored = [side.counts for side in sides if side.counts]
    counts = total(scored)
    if not scored:
        measured = "no reference to measure by" if sides else _NOTHING
    elif counts.errors <= rules.max_error_rate * counts.tokens + 1e-9:
        return
    else:
        measured = percent(counts.rate) if counts.tokens else "text on silence"
    title = "the error rate is over its limit"
    yield Finding(Rule.MAX_ERROR_RATE, title, measured=measured, allowed=percent(rules.max_error_rate), limit=True)


def _min_keyword_recall(sides: Sequence[Side], rules: Rules) -> Iterator[Finding]:
    if rules.min_keyword_recall is not None:
        recall = sum((side.keywords for side in sides), NO_SHARE)
        yield from _at_least(Rule.MIN_KEYWORD_RECALL, "keyword recall", share=recall, least=rules.min_keyword_recall)


def _min_language_accuracy(sides: Sequence[Side], rules: Rules) -> Iterator[Finding]:
    least = rules.min_language_accuracy
    if least is not None:
        accuracy = sum((side.language for side in sides), NO_SHARE)
        yield from _at_least(Rule.MIN_LANGUAGE_ACCURACY, "language accuracy", share=accuracy, least=least)


def _at_least(rule: Rule, name: str, *, share: Share, least: float) -> Iterator[Finding]:
    if share.rate is None or share.rate < least:
        measured = percent(share.rate) if share.of else _NOTHING
        allowed = f"{percent(least)} or more"
        yield Finding(rule, f"{name} is under its limit", measured=measured, allowed=allowed, limit=True)


# Each is given the new side of one clip, or of every clip in a set.
LIMITS: list[Callable[[Sequence[Side], Rules], Iterator[Finding]]] = [
    _max_error_rate,
    _min_keyword_recall,
    _min_language_accuracy,
    max_first_word,
    max_delay,
]


def clip_limit_findings(result: ClipResult, *, context: str, normalizer: Normalizer, rules: Rules) -> list[Finding]:
    if not result.new:
        return []
    findings = [finding for limit in LIMITS for finding in limit([result.new], rules)]
    if rules.no_symptoms:
        for name in symptoms(result.new.transcript, result.clip, normalizer, context):
            findings.append(Finding(Rule.NO_SYMPTOMS, f"a symptom: {name}", measured="1", allowed="0", limit=True))
    return findings


def set_limit_findings(members: Sequence[ClipResult], rules: Rules, *, checks_symptoms: bool) -> list[Finding]:
    """`checks_symptoms` says that `no_symptoms` is written for this set, and not merely inherited."""
    sides = [clip.new for clip in members if clip.new and clip.is_bound_by_limits]
    findings = [finding for limit in LIMITS for finding in limit(sides, rules)]
    if checks_symptoms and not sides:
        title = "no clip is checked for symptoms"
        findings.append(Finding(Rule.NO_SYMPTOMS, title, measured=_NOTHING, allowed="0", limit=True))
    return findings
