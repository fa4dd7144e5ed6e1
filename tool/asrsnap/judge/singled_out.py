"""The clips that params.yaml singles out: those that are excused, and known failures."""

from dataclasses import replace

from asrsnap.judge.clip_result import ClipResult, Kind, Waiver
from asrsnap.judge.findings import Rule
from asrsnap.judge.symptoms import symptoms
from asrsnap.scoring.normalizer import Normalizer

_DRIFT = (Kind.REGRESSED, Kind.IMPROVED, Kind.CHANGED)


def excused(result: ClipResult, reason: str) -> ClipResult:
    """The result with its drift waived. A snapshot that is missing, stale or of other audio still fails."""
    result = replace(_without_limits(result), excuse=reason)
    if result.kind not in _DRIFT:
        return result
    return replace(
        result,
        kind=Kind.RESCORED if result.rescored else Kind.EXCUSED,
        findings=tuple(finding for finding in result.findings if finding.rule == Rule.RESCORED),
        waived=tuple(finding for finding in result.findings if finding.rule != Rule.RESCORED),
        waiver=Waiver.EXCUSE,
        drifted=False,
    )


def as_known_failure(result: ClipResult, reason: str, normalizer: Normalizer) -> ClipResult:
    """The result outside the absolute limits. Its drift is judged as any other, so it cannot get worse unseen."""
    result = replace(_without_limits(result), known_failure=reason)
    if not result.clip.text and not result.clip.keywords:
        return replace(result, problem="a known failure needs a reference or a keyword, or it could never pass.")
    new = result.new
    if not new:
        return result
    has_errors = new.counts is not None and new.counts.errors > 0
    misses_a_keyword = new.keywords.right < new.keywords.of
    has_symptoms = bool(symptoms(new.transcript, result.clip, normalizer))
    return replace(result, starts_to_pass=not (has_errors or misses_a_keyword or has_symptoms))


def _without_limits(result: ClipResult) -> ClipResult:
    return replace(result, findings=tuple(finding for finding in result.findings if not finding.limit))
