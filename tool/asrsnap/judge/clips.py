"""Judging one clip: is its snapshot sound, is it the same audio, and has the transcript drifted?"""

from collections import Counter
from dataclasses import replace

from asrsnap.judge.changes import describe_change
from asrsnap.judge.clip_result import ClipResult, Kind, Side
from asrsnap.judge.drift import judge_drift
from asrsnap.judge.findings import Finding, Rule
from asrsnap.judge.limits import clip_limit_findings
from asrsnap.judge.live_measures import LiveChange
from asrsnap.judge.new_side import Output
from asrsnap.judge.noise_floor import log_prob_shift, nudged_transcripts
from asrsnap.judge.pair import Pair
from asrsnap.judge.scripts import flipped_chinese_script
from asrsnap.judge.sides import rescoring, score_side
from asrsnap.records.clip import Clip
from asrsnap.records.noise_floor import ClipNoise
from asrsnap.records.snapshot import Snapshot
from asrsnap.records.tolerance import Rules
from asrsnap.records.transcript import Recognition, Transcript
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
        finding = Finding(Rule.NEW, "a new clip, with no snapshot")
        result = ClipResult(clip, Kind.NEW, findings=(finding,), new=new, drifted=True)
    elif snapshot.audio and output.audio and not output.audio.startswith(snapshot.audio):
        finding = Finding(Rule.AUDIO, "the audio changed", output.audio[: len(snapshot.audio)], snapshot.audio)
        pair = Pair(clip=clip, old=old.transcript, new=new.transcript, normalizer=normalizer)
        change = describe_change(pair.tokens, errors_added=0)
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

    if snapshot and noise and result.kind != Kind.AUDIO:
        result = replace(result, log_prob_shift=log_prob_shift(snapshot, noise, new.telemetry))
    result = _with_rescoring(result, rescored)
    over_limits = clip_limit_findings(result, context=output.context, normalizer=normalizer, rules=rules)
    return replace(result, findings=(*result.findings, *over_limits)) if over_limits else result


def typical(output: Output, normalizer: Normalizer) -> Recognition:
    """Of several runs, the first that has the commonest words."""
    if len(output.recognitions) == 1:
        return output.recognitions[0]
    votes = Counter(normalizer.tokens(transcript.text) for transcript in output.transcripts)
    return max(output.recognitions, key=lambda one: votes[normalizer.tokens(one.transcript.text)])


def _score_output(clip: Clip, output: Output, old: Side | None, normalizer: Normalizer) -> Side:
    recognition = typical(output, normalizer)
    is_scored_already = old is not None and _is_unchanged(old.transcript, recognition.transcript)
    side = old if old and is_scored_already else score_side(clip, recognition.transcript, normalizer)
    return Side(
        transcript=recognition.transcript,
        counts=side.counts,
        tokens=side.tokens,
        keywords=side.keywords,
        language=side.language,
        telemetry=recognition.telemetry,
    )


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
