"""Judging one clip: is its snapshot sound, is it the same audio, and has the transcript drifted?"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from asrsnap.judge.changes import describe_change, speaker_change
from asrsnap.judge.live import LiveChange
from asrsnap.judge.noise_floor import NAN_PROBLEM, has_nan, log_prob_shift, nudged_transcripts
from asrsnap.judge.pair import Pair
from asrsnap.judge.results import Check, ClipResult, Finding, Kind, Side, Waiver
from asrsnap.judge.rules.registry import RULES, Scope, findings_of
from asrsnap.judge.sides import Output, rescoring, score_side
from asrsnap.judge.symptoms import flipped_chinese_script, symptoms
from asrsnap.judge.tolerances import Rules
from asrsnap.records.clip import Clip
from asrsnap.records.snapshot import ClipNoise, Snapshot
from asrsnap.records.transcript import Transcript
from asrsnap.scoring.formatting import shifts
from asrsnap.scoring.normalizer import Normalizer


def judge_clip(
    clip: Clip,
    *,
    snapshot: Snapshot | None,
    output: Output | None,
    normalizer: Normalizer,
    rules: Rules,
    noise: ClipNoise | None = None,
) -> ClipResult:
    """With no output, only the snapshot's own soundness is judged."""
    old = score_side(clip, snapshot.transcript, normalizer) if snapshot else None
    rescored = rescoring(clip, snapshot, old, normalizer) if snapshot and old else None
    if not output:
        return _with_rescoring(ClipResult(clip, Kind.UNJUDGED, old=old), rescored)

    new = _score_output(clip, output, old, normalizer)
    if not snapshot or not old:
        finding = Finding("a new clip, with no snapshot", rule=Check.NEW)
        result = ClipResult(clip, Kind.NEW, findings=(finding,), new=new, drifted=True)
    elif snapshot.audio and output.audio and not output.audio.startswith(snapshot.audio):
        finding = Finding("the audio changed", output.audio[: len(snapshot.audio)], snapshot.audio, rule=Check.AUDIO)
        pair = Pair(clip=clip, old=old.transcript, new=new.transcript, normalizer=normalizer)
        change = describe_change(pair, errors_added=0)
        result = ClipResult(clip, Kind.AUDIO, findings=(finding,), old=old, new=new, change=change, drifted=True)
    elif all(_is_unchanged(old.transcript, transcript) for transcript in output.transcripts):
        # It is compared with itself, since a set's rules count the Chinese and the live clips that held still too.
        script_flip = flipped_chinese_script(new.transcript.text, new.transcript.text)
        timeline = new.transcript.live
        live = LiveChange(timeline, timeline, normalizer) if timeline else None
        result = ClipResult(clip, Kind.SAME, old=old, new=new, script_flip=script_flip, live=live)
    else:
        pair = Pair(
            clip=clip,
            old=old.transcript,
            new=new.transcript,
            normalizer=normalizer,
            context=output.context,
            duration=new.telemetry.duration,
            nudged=nudged_transcripts(snapshot, noise),
        )
        result = judge_drift(pair, old=old, new=new, also=snapshot.also, runs=output.transcripts, rules=rules)

    if has_nan(new.telemetry, noise):
        result = replace(result, problem=NAN_PROBLEM)
    elif snapshot and noise and result.kind != Kind.AUDIO:
        result = replace(result, log_prob_shift=log_prob_shift(snapshot, noise, new.telemetry))
    result = _with_rescoring(result, rescored)
    over_limits = findings_of(Scope.LIMIT, [new], rules)
    for name in symptoms(new.transcript, clip, normalizer, output.context) if rules.no_symptoms else ():
        over_limits.append(Finding(f"a symptom: {name}", measured="1", allowed="0", rule=Check.NO_SYMPTOMS, limit=True))
    return replace(result, findings=(*result.findings, *over_limits)) if over_limits else result


def _score_output(clip: Clip, output: Output, old: Side | None, normalizer: Normalizer) -> Side:
    """Of several runs, the first that has the commonest words counts."""
    typical = output.recognitions[0]
    if len(output.recognitions) > 1:
        votes = Counter(normalizer.tokens(transcript.text) for transcript in output.transcripts)
        typical = max(output.recognitions, key=lambda one: votes[normalizer.tokens(one.transcript.text)])
    is_scored_already = old is not None and _is_unchanged(old.transcript, typical.transcript)
    side = old if old and is_scored_already else score_side(clip, typical.transcript, normalizer)
    return replace(side, transcript=typical.transcript, telemetry=typical.telemetry)


def _is_unchanged(old: Transcript, new: Transcript) -> bool:
    """Space around the text is no change."""
    if old.text == new.text:
        return old == new
    return old.text.strip() == new.text.strip() and replace(old, text=new.text) == new


def _with_rescoring(result: ClipResult, finding: Finding | None) -> ClipResult:
    if not finding:
        return result
    if result.kind == Kind.AUDIO:
        return replace(result, rescored=True)  # accepting the audio writes the whole snapshot again
    kind = result.kind if result.drifted or result.kind == Kind.UNJUDGED else Kind.RESCORED
    return replace(result, kind=kind, findings=(*result.findings, finding), rescored=True)


def judge_drift(
    pair: Pair, *, old: Side, new: Side, also: Sequence[str], runs: Sequence[Transcript], rules: Rules
) -> ClipResult:
    """`also` are the snapshot's other accepted texts, and `runs` the transcripts of each of the model's runs."""
    nearest = _nearest(pair, also)
    if nearest is not pair:
        old = score_side(pair.clip, nearest.old, pair.normalizer)
    if len(runs) > 1 and rules.passing_runs is not None:
        by_run = [_findings(_nearest(replace(pair, new=run), also), rules) for run in runs]
        findings = _findings_of_runs(by_run, rules)
    else:
        findings = _findings(nearest, rules)

    errors_added = new.counts.errors - old.counts.errors if old.counts and new.counts else 0
    texts = nearest.old.text, nearest.new.text
    # Turning `speakers` off does the same to the rule for sets, unless that one is written.
    judges_speakers = rules.speakers is not None or "speaker_drift" in rules.model_fields_set
    result = ClipResult(
        pair.clip,
        Kind.SAME,
        old=old,
        new=new,
        change=describe_change(nearest, errors_added=errors_added),
        script_flip=flipped_chinese_script(*texts),
        live=nearest.live,
        shifts=() if "formatting" in rules.model_fields_set else tuple(shifts(*texts, pair.normalizer)),
        speakers=speaker_change(nearest) if judges_speakers else None,
    )
    if not findings:
        return replace(result, kind=_kind_within_tolerance(result))
    return replace(
        result,
        kind=_kind_of_failure(findings, errors_added),
        findings=tuple(findings),
        drifted=True,
        is_seen_by_the_floor=_is_seen_by_the_floor(nearest, findings, rules),
    )


def _is_seen_by_the_floor(pair: Pair, findings: list[Finding], rules: Rules) -> bool:
    """Whether a nudge made every edit that a rule objects to, and brought on every other kind of finding too."""
    if not pair.seen_edits or not all(finding.causes for finding in findings):
        return False
    unseen = [cause.place for cause in pair.causes(set(pair.words.edits) - pair.seen_edits)]
    places = [cause.place for finding in findings for cause in finding.causes]
    if any(_covers(place, edit) for place in places for edit in unseen):
        return False
    others = {finding.title for finding in findings if finding.rule in RULES and RULES[finding.rule].beyond_words}
    under_nudges = (finding.title for nudged in pair.nudged for finding in _findings(replace(pair, new=nudged), rules))
    return not others or others.issubset(under_nudges)


def _covers(place: range, edit: range) -> bool:
    """A mark such as "[music]" has an empty place, which lies in the edit that wrote it."""
    return place.start in edit or (place.start <= edit.start and edit.stop <= place.stop)


def _findings(pair: Pair, rules: Rules) -> list[Finding]:
    """What the user wrote binds, so nothing excuses a rule that has a written setting, or any under `strict`."""
    findings = []
    for finding in findings_of(Scope.CLIP, pair, rules):
        if finding.good_news and rules.is_no_worse:
            continue
        is_written = not rules.model_fields_set.isdisjoint(RULES[finding.rule].settings)
        findings.append(replace(finding, excusable=False) if is_written or rules.is_strict else finding)
    return findings


def _nearest(pair: Pair, also: Sequence[str]) -> Pair:
    """The pair with another accepted text as its old side, if the new transcript has that text's very words.

    Nothing less than that counts, so that the tolerances do not stack.
    """
    others = [replace(pair, old=_alternative(pair, text), nudged=()) for text in also]
    same_words = [one for one in (pair, *others) if not one.tokens.changed]
    same_text = [one for one in same_words if one.old.text == one.new.text]
    return next(iter(same_text + same_words), pair)


def _alternative(pair: Pair, text: str) -> Transcript:
    """Only an alternative's text is stored. It has the snapshot's flags and timeline, and any word times will do."""
    both_have_times = pair.old.words and pair.new.words
    words = pair.new.words if both_have_times else pair.old.words
    return replace(pair.old, text=text, language=pair.new.language, words=words)


def _findings_of_runs(by_run: list[list[Finding]], rules: Rules) -> list[Finding]:
    passing = by_run.count([])
    needed = math.ceil((rules.passing_runs or 0) * len(by_run) - 1e-9)
    if passing >= needed:
        return []
    too_few = Finding(
        "too few runs are within tolerance",
        measured=f"{passing} of {len(by_run)}",
        allowed=f"{needed} or more",
        rule=Check.PASSING_RUNS,
        excusable="passing_runs" not in rules.model_fields_set,
    )
    return [too_few, *dict.fromkeys(finding for findings in by_run for finding in findings)]


def _kind_within_tolerance(result: ClipResult) -> Kind:
    is_regrouped = result.speakers and result.speakers.grouping.handovers
    if result.change or is_regrouped or (result.live and result.live.is_noticeable):
        return Kind.TOLERATED
    assert result.old and result.new
    return Kind.SAME if result.old.transcript.text.strip() == result.new.transcript.text.strip() else Kind.FORMATTING


def _kind_of_failure(findings: list[Finding], errors_added: int) -> Kind:
    if errors_added < 0 or all(finding.good_news for finding in findings):
        return Kind.IMPROVED
    return Kind.REGRESSED if errors_added > 0 else Kind.CHANGED


def excused(result: ClipResult, reason: str) -> ClipResult:
    """The result with its drift waived. A snapshot that is missing, stale or of other audio still fails."""
    result = replace(_without_limits(result), excuse=reason)
    has_drifted = result.kind in (Kind.REGRESSED, Kind.IMPROVED, Kind.CHANGED)
    return result.with_drift_waived(Waiver.EXCUSE) if has_drifted else result


def as_known_failure(result: ClipResult, reason: str, normalizer: Normalizer) -> ClipResult:
    """The result outside the absolute limits. Its drift is judged as any other, so it cannot get worse unseen."""
    result = replace(_without_limits(result), known_failure=reason)
    if not result.clip.text and not result.clip.keywords:
        return replace(result, problem="a known failure needs a reference or a keyword, or it could never pass.")
    new = result.new
    if not new:
        return result
    has_errors = new.counts is not None and new.counts.errors > 0
    misses_a_keyword = new.metrics["keyword_recall"].rate not in (None, 1)
    has_symptoms = bool(symptoms(new.transcript, result.clip, normalizer))
    return replace(result, starts_to_pass=not (has_errors or misses_a_keyword or has_symptoms))


def _without_limits(result: ClipResult) -> ClipResult:
    return replace(result, findings=tuple(finding for finding in result.findings if not finding.limit))
