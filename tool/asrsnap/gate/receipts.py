"""Telling the user what an update has written, and what in it deserves a look."""

from collections import Counter
from collections.abc import Iterator

from asrsnap.gate.planning import Update
from asrsnap.judge.cautions import record_command
from asrsnap.judge.noise_floor import current_floor
from asrsnap.judge.results import WHOLE, Kind
from asrsnap.judge.symptoms import symptoms
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.snapshots.writing import deleted_clips, rewritten_clips
from asrsnap.wording import listing, percent, plural, printable

_MOST_LISTED = 50


def receipt(update: Update) -> list[str]:
    written = rewritten_clips(update.state.stored, update.after)
    return [
        _tally(update, written),
        *_weights_notes(update),
        *_alternative_notes(update, written),
        *_symptom_notes(update, written),
        *_floor_notes(update),
    ]


def _tally(update: Update, written: list[str]) -> str:
    """Such as "main: 3 snapshots written (2 regressed, 1 new). The run's error rate is 4.0%." """
    state = update.state
    parts = []
    if written:
        kinds = Counter(state.result.clips[clip].kind if clip in update.taken else Kind.RESCORED for clip in written)
        by_kind = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
        parts.append(f"{plural(len(written), 'snapshot')} written ({by_kind})")
    deleted = deleted_clips(state.stored, update.after)
    if deleted:
        parts.append(f"{plural(len(deleted), 'snapshot')} deleted")
    if state.stored and update.after.provenance != state.stored.provenance:
        parts.append("the model's record changed")
    line = f"{state.name}: {', '.join(parts) or 'updated'}."
    whole = state.result.sets[WHOLE]
    if not update.taken or whole.now.rate is None:
        return line
    if whole.old.errors == whole.new.errors:
        return f"{line} The run's error rate is {percent(whole.now.rate)}."
    return f"{line} The run's error rate is {percent(whole.new.rate)}, and it was {percent(whole.old.rate)}."


def _weights_notes(update: Update) -> Iterator[str]:
    if update.taken and update.state.other_weights:
        yield f"{update.state.name}: the {update.state.weights_noun} are new, so every clip was refreshed."


def _alternative_notes(update: Update, written: list[str]) -> Iterator[str]:
    """An alternative goes when its clip gets other audio, other weights or another transcript altogether."""
    losers = []
    for clip in written:
        old, new = update.state.stored.snapshots.get(clip), update.after.snapshots[clip]
        if old and set(old.also) - {new.transcript.text, *new.also}:
            losers.append(clip)
    if losers:
        yield f"{update.state.name}: these no longer accept their earlier alternatives:\n{_listed(losers)}"


def _symptom_notes(update: Update, written: list[str]) -> Iterator[str]:
    state, lines = update.state, []
    for clip_id in sorted(set(written) & set(update.taken)):
        clip, output = state.result.clips[clip_id].clip, state.new_side.outputs[clip_id]
        normalizer = normalizer_for(state.style, clip.language)
        found: list[str] = []
        for transcript in output.transcripts:
            found += symptoms(transcript, clip, normalizer, output.context)
        if found:
            lines.append(f"{clip_id}: {', '.join(dict.fromkeys(found))}")
    if lines:
        yield f"{state.name}: these were accepted with a symptom, so look before you commit:\n{_listed(lines)}"


def _floor_notes(update: Update) -> Iterator[str]:
    """Suggest the noise floor at the first accept, and when other weights have put it out of date."""
    state, record = update.state, record_command(update.state.name)
    if current_floor(state.stored) and update.after.floor and not current_floor(update.after):
        yield f"{state.name}: the noise floor is now out of date, so the defaults apply. Measure it again: {record}"
    elif state.new_side.listens and not state.stored:
        yield f"{state.name}: for a sharper verdict, measure the model's own noise once: {record}"


def _listed(lines: list[str]) -> str:
    return listing([printable(line) for line in lines], _MOST_LISTED)
