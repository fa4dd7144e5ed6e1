"""Judging one clip: is its snapshot sound, is it the same audio, and has the transcript drifted?"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from asrsnap.judge.clip_rules import Pair, drift_findings
from asrsnap.judge.comparison import NO_SHARE, ClipResult, Finding, Kind, Side
from asrsnap.judge.new_side import Output
from asrsnap.judge.symptoms import symptoms
from asrsnap.records.clip import Clip
from asrsnap.records.counts import Counts, Share
from asrsnap.records.snapshot import Snapshot
from asrsnap.records.tolerance import Rules
from asrsnap.records.transcript import Transcript
from asrsnap.scoring.align import count
from asrsnap.scoring.measures import keyword_recall, reference_tokens
from asrsnap.scoring.normalizer import Normalizer
from asrsnap.scoring.tokens import is_chinese, join, simplified
from asrsnap.wording import percent

_FLIP_SHARE = 0.1  # of a text's characters turning traditional, or back; most characters have only one form


def judge_clip(
    clip: Clip,
    snapshot: Snapshot | None,
    heard: Output | None,
    normalizer: Normalizer,
    rules: Rules,
    excuse: str | None,
) -> ClipResult:
    """With nothing heard, only the snapshot's own soundness is judged."""
    old = score_side(clip, snapshot.transcript, normalizer) if snapshot else None
    stale = tuple(_rescoring(clip, snapshot, old, normalizer)) if snapshot and old else ()
    if not heard:
        return ClipResult(clip, Kind.UNJUDGED, stale, old, rescored=bool(stale))
    transcript = typical(heard, normalizer)
    if old and len(heard.transcripts) == 1 and _is_unchanged(old.transcript, transcript):
        new = Side(transcript, old.counts, old.length, old.keywords, old.language)
    else:
        new = score_side(clip, transcript, normalizer)
    new = replace(new, telemetry=heard.recognitions[heard.transcripts.index(transcript)].telemetry)
    limits = () if excuse else tuple(_limit_findings(clip, new, heard, normalizer, rules))
    if not snapshot or not old:
        return ClipResult(
            clip, Kind.NEW, (Finding("new", "a new clip, with no snapshot"), *limits), new=new, drifted=True
        )
    if snapshot.audio and heard.audio and not heard.audio.startswith(snapshot.audio):
        finding = Finding("audio", "the audio changed", heard.audio[: len(snapshot.audio)], snapshot.audio)
        change = Pair(clip, old.transcript, transcript, normalizer).change()
        return ClipResult(clip, Kind.AUDIO, (finding, *limits), old, new, change, drifted=True, rescored=bool(stale))
    if all(_is_unchanged(old.transcript, one) for one in heard.transcripts):
        kind, flip = Kind.RESCORED if stale else Kind.SAME, _script_flip(transcript.text, transcript.text)
        return ClipResult(
            clip, kind, (*stale, *limits), old, new, script_flip=flip, excuse=excuse, rescored=bool(stale)
        )
    result = _judge_drift(clip, snapshot, old, new, heard, normalizer, rules)
    if excuse and result.drifted:
        result = replace(result, kind=Kind.EXCUSED, findings=(), waived=result.findings, drifted=False)
    kind = Kind.RESCORED if stale and not result.drifted else result.kind
    return replace(result, kind=kind, findings=(*result.findings, *stale, *limits), excuse=excuse, rescored=bool(stale))


def typical(heard: Output, normalizer: Normalizer) -> Transcript:
    """Of several runs, the first that has the commonest words."""
    if len(heard.transcripts) == 1:
        return heard.transcripts[0]
    votes = Counter(normalizer.tokens(one.text) for one in heard.transcripts)
    return max(heard.transcripts, key=lambda one: votes[normalizer.tokens(one.text)])


def score_side(clip: Clip, transcript: Transcript, normalizer: Normalizer) -> Side:
    said, tokens = reference_tokens(clip.text, normalizer), reference_tokens(transcript.text, normalizer)
    heard = normalizer.respell(said, tokens)
    return Side(
        transcript,
        count(said, heard) if clip.text else None,
        len(heard),
        keyword_recall(said, heard, clip.keywords, normalizer),
        Share(int(transcript.language == clip.language), 1) if transcript.language and clip.language else NO_SHARE,
    )


def _is_unchanged(old: Transcript, new: Transcript) -> bool:
    return old.text == new.text and old.flags == new.flags and old.words == new.words and old.language == new.language


def _judge_drift(
    clip: Clip, snapshot: Snapshot, old: Side, new: Side, heard: Output, normalizer: Normalizer, rules: Rules
) -> ClipResult:
    def against_snapshot(transcript: Transcript) -> Pair:
        # Only the text of another accepted transcript is stored, so its flags and times are taken as they come.
        accepted = [old.transcript, *(replace(transcript, text=text) for text in snapshot.also)]
        pairs = [Pair(clip, one, transcript, normalizer, heard.context, new.telemetry.duration) for one in accepted]
        # Only an exact match counts for another accepted transcript, so that the tolerances do not stack.
        return min(pairs, key=lambda pair: (bool(pair.changed), pair.old.text != transcript.text))

    pair = against_snapshot(new.transcript)
    findings = drift_findings(pair, rules)
    if (runs := len(heard.transcripts)) > 1:
        each = [drift_findings(against_snapshot(one), rules) for one in heard.transcripts]
        within, needed = each.count([]), math.ceil(rules.passing_runs * runs - 1e-9)
        verdict = Finding(
            "passing_runs", "too few runs are within tolerance", f"{within} of {runs}", f"{needed} or more"
        )
        findings = [] if within >= needed else [verdict, *dict.fromkeys(f for found in each for f in found)]
    if pair.old is not old.transcript:
        old = score_side(clip, pair.old, normalizer)
    if findings:
        added = pair.errors_after - pair.errors_before if clip.text else 0
        kind = Kind.REGRESSED if added > 0 else Kind.IMPROVED if added < 0 else Kind.CHANGED
    else:
        kind = Kind.TOLERATED if pair.changed else Kind.SAME if pair.old.text == pair.new.text else Kind.FORMATTING
    flip = _script_flip(pair.old.text, pair.new.text)
    return ClipResult(clip, kind, tuple(findings), old, new, pair.change(), flip, drifted=bool(findings))


def _script_flip(old: str, new: str) -> bool | None:
    if not (is_chinese(old) and is_chinese(new)):
        return None
    if old == new:
        return False
    before, after = (
        sum(a != b for a, b in zip(text, simplified(text), strict=False)) / len(text) for text in (old, new)
    )
    return abs(after - before) >= _FLIP_SHARE


def _rescoring(clip: Clip, snapshot: Snapshot, today: Side, normalizer: Normalizer) -> Iterator[Finding]:
    def shown(counts: Counts | None) -> str:
        # Not by kind of error: where two alignments tie, that is the aligning library's choice.
        return f"{counts.errors}/{counts.tokens}" if counts else "no reference"

    if snapshot.reference != clip.text:
        why = "the reference was edited"
    elif snapshot.language != clip.language:
        why = "the language was edited"
    elif snapshot.normalized != join(reference_tokens(snapshot.transcript.text, normalizer)) or shown(
        snapshot.counts
    ) != shown(today.counts):
        why = "the stored score no longer follows from the raw text"
    else:
        return
    yield Finding("rescored", why, f"errors {shown(today.counts)}", f"{shown(snapshot.counts)}, as stored")


def _limit_findings(clip: Clip, new: Side, heard: Output, normalizer: Normalizer, rules: Rules) -> Iterator[Finding]:
    if rules.no_symptoms:
        for name in symptoms(new.transcript, clip, normalizer, heard.context):
            yield Finding("no_symptoms", f"a symptom: {name}", "1", "0", limit=True)
    yield from limit_findings(new.counts, new.keywords, new.language, rules)


def limit_findings(counts: Counts | None, keywords: Share, language: Share, rules: Rules) -> Iterator[Finding]:
    """A limit on something that cannot be measured fails, or it would be a check that never can."""
    if (most := rules.max_error_rate) is not None and (not counts or counts.errors > most * counts.tokens + 1e-9):
        measured = (
            "no reference to measure by" if not counts else percent(counts.rate) if counts.tokens else "text on silence"
        )
        yield Finding("max_error_rate", "the error rate is over its limit", measured, percent(most), limit=True)
    for rule, name, share in (
        ("min_keyword_recall", "keyword recall", keywords),
        ("min_language_accuracy", "language accuracy", language),
    ):
        if (least := getattr(rules, rule)) is not None and (share.rate is None or share.rate < least):
            measured = percent(share.rate) if share.of else "nothing to measure"
            yield Finding(rule, f"{name} is under its limit", measured, f"{percent(least)} or more", limit=True)
