"""Updating snapshots: what the user chose, the snapshots that follow from it, writing them, and the receipt."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from asrsnap.errors import AsrsnapError
from asrsnap.gate.state import ModelState
from asrsnap.judge.cautions import coverage, record_command
from asrsnap.judge.noise_floor import current_floor, with_floor_in_step
from asrsnap.judge.results import WHOLE, ClipResult, Kind, ModelResult
from asrsnap.judge.sides import take_snapshot
from asrsnap.judge.symptoms import symptoms
from asrsnap.private import is_private, push_command
from asrsnap.programs import ignored
from asrsnap.project import Project
from asrsnap.records.normalizer import EDITION
from asrsnap.records.snapshot import Snapshot, SnapshotSet
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.snapshots import store
from asrsnap.transactions import transaction
from asrsnap.wording import listing, percent, plural, printable, quoted, suggestion

_MOST_LISTED = 50


@dataclass(frozen=True)
class Choice:
    """The clips and sets of one model that the user accepts. Of these, only what fails is written."""

    clips: Collection[str] = ()
    sets: Collection[str] = ()
    remove: Collection[str] = ()  # clips whose snapshots may be deleted, if they have left clips.csv
    refresh: bool = False  # write every chosen clip, failing or not, and the model's record
    rescore: bool = False  # also write each snapshot that another release scored
    also: bool = False  # keep the snapshot's transcript, and accept the new one beside it


def everything(state: ModelState, *, refresh: bool = False) -> Choice:
    clips = state.result.clips
    return Choice(clips=clips, sets=state.result.sets, remove=clips if state.is_whole else (), refresh=refresh)


def beside(state: ModelState, clips: Collection[str]) -> Choice:
    """The choice to accept these clips' new transcripts as alternatives."""
    unknown = [clip for clip in clips if clip not in state.result.clips]
    if unknown:
        hint = suggestion(unknown[0], state.result.clips)
        raise AsrsnapError(f"{state.name} has no clip {quoted(unknown[0])}. {hint}")
    return Choice(clips, also=True)


def refusal(state: ModelState, chosen: Collection[str] | None = None) -> str | None:
    """Why no transcript can be accepted with these clips chosen, or all of them; None if any can.

    A set of snapshots never blends two checkpoints, and an update never takes a clip that was not chosen. So the
    transcripts of other weights are accepted all together or not at all.
    """
    why = state.result.only_whole
    if not why:
        return None
    if not state.is_whole:
        return (
            f"{why}, so every clip goes together, and that needs a whole run with no failed clip and no slice chosen."
        )
    if chosen is not None and not state.new_side.outputs.keys() <= set(chosen):
        return f"{why}, so no clip can be accepted alone. To accept everything: pytest --snapshot-update"
    return None


def device_note(state: ModelState) -> str | None:
    """A warning, if the run was made on another kind of device than the snapshots."""
    old, new = state.stored.provenance, state.new_side.provenance
    if old and new and old.device and new.device and old.device != new.device:
        return f"{state.name}: the snapshots were made on {old.device}, and this run on {new.device}."
    return None


@dataclass(frozen=True)
class Update:
    state: ModelState
    after: SnapshotSet
    taken: Collection[str] = ()  # the clips whose new transcripts are accepted
    refused: str | None = None  # why the chosen transcripts are not


def plan_update(state: ModelState, choice: Choice) -> Update:
    if choice.also and choice.clips and state.other_weights:
        raise AsrsnapError(
            f"{state.name}: the {state.weights_noun} are not those that made the snapshots, so the new transcripts "
            "cannot join them. Accept everything first: asrsnap accept --refresh"
        )
    taken = _chosen_transcripts(state.result, choice)
    refused = refusal(state, choice.clips) if taken else None
    if refused:
        taken = set()
    elif taken and state.other_weights:
        # Every clip was chosen, and the passing ones go too, so that the snapshots never blend two checkpoints.
        taken = {clip.id for clip in state.result.clips.values() if clip.new}
    after = _accept(state, stored=_remove_and_rescore(state, choice), clips=taken, choice=choice)
    # What is left once the failures are accepted can tip a slice, or be too little to excuse a finding as scatter,
    # and an update must end green.
    while not choice.also and 0 < len(taken) < len(state.new_side.outputs):
        more = _chosen_transcripts(state.judge(after), choice) - taken
        if not more:
            break
        taken |= more
        after = _accept(state, stored=after, clips=more, choice=choice)
    return Update(state=state, after=after, taken=taken, refused=refused)


def _chosen_transcripts(result: ModelResult, choice: Choice) -> set[str]:
    """The clips whose new transcripts the choice asks for."""
    takes_passing = choice.refresh or choice.also
    chosen = (result.clips[clip] for clip in choice.clips if clip in result.clips)
    taken = {clip.id for clip in chosen if clip.new and (clip.drifted or takes_passing)}
    sets = (one for name, one in result.sets.items() if name in choice.sets)
    return taken | {clip for one in sets for finding in one.findings for clip in finding.clips}


def _remove_and_rescore(state: ModelState, choice: Choice) -> SnapshotSet:
    """The stored set, after the changes that take nothing from the run."""
    stored, results = state.stored, state.result.clips
    removed = {clip for clip in choice.remove if results[clip].kind == Kind.REMOVED}
    snapshots = {clip: snapshot for clip, snapshot in stored.snapshots.items() if clip not in removed}
    unreadable = {clip: why for clip, why in stored.unreadable.items() if clip not in removed}
    for clip in choice.clips:
        old = snapshots.get(clip)
        if old and (results[clip].rescored or (choice.rescore and old.edition != EDITION)):
            snapshots[clip] = take_snapshot(results[clip].clip, old.transcript, old.audio, state.style, also=old.also)
    if state.is_left_over and not snapshots and not unreadable:
        return SnapshotSet()
    return replace(stored, snapshots=snapshots, unreadable=unreadable)


def _accept(state: ModelState, *, stored: SnapshotSet, clips: set[str], choice: Choice) -> SnapshotSet:
    """A set with these clips' new transcripts in it, and the run's provenance."""
    if not clips:
        return stored
    snapshots = dict(stored.snapshots)
    for clip in sorted(clips):
        snapshots[clip] = _new_snapshot(state, state.result.clips[clip], choice)
    unreadable = {clip: why for clip, why in stored.unreadable.items() if clip not in clips}
    keeps_record = choice.also and stored.provenance
    provenance = stored.provenance if keeps_record else state.new_side.provenance
    after = replace(stored, snapshots=snapshots, unreadable=unreadable, provenance=provenance)
    return with_floor_in_step(after, accepted=() if choice.also else clips, outputs=state.new_side.outputs)


def _new_snapshot(state: ModelState, result: ClipResult, choice: Choice) -> Snapshot:
    assert result.new
    old, output = state.stored.snapshots.get(result.id), state.new_side.outputs[result.id]
    transcript = result.new.transcript
    # A model that samples must pass against all that it has just been seen to write.
    texts = [one.text for one in output.transcripts]
    if old and result.kind != Kind.AUDIO and not state.other_weights:
        is_alternative = choice.also or transcript.text in old.also
        is_replaced = result.drifted and not choice.refresh and transcript.text != old.transcript.text
        if is_alternative:
            texts = [old.transcript.text, *old.also, *texts]
        elif not is_replaced:
            texts = [*old.also, *texts]
        # Only an alternative's text is stored, so a transcript with a new flag or new times takes the first place.
        has_new_flag = not set(transcript.flags) <= set(old.transcript.flags)
        has_new_evidence = (transcript.live, transcript.turns) != (old.transcript.live, old.transcript.turns)
        times_came_or_went = bool(transcript.words) != bool(old.transcript.words)
        if is_alternative and not (has_new_flag or (has_new_evidence and not choice.also) or times_came_or_went):
            transcript = old.transcript
    alternatives = tuple(text for text in dict.fromkeys(texts) if text != transcript.text)
    audio = output.audio or (old.audio if old else None)
    return take_snapshot(result.clip, transcript, audio, state.style, also=alternatives)


def write_updates(project: Project, updates: Sequence[Update]) -> list[str]:
    """Write all of them or none. Returns the lines that tell the user what was done."""
    changes: store.FileChanges = {}
    effective = []
    for update in updates:
        own_changes = store.file_changes(project.snapshots / update.state.name, update.state.stored, update.after)
        if own_changes:
            changes |= own_changes
            effective.append(update)
    if not effective:
        return ["Nothing to accept; no snapshot was written."]
    with transaction(project.root) as files:
        for state in (update.state for update in effective):
            if store.read_folder(project.snapshots / state.name) != state.stored:  # by another command or a checkout
                raise AsrsnapError(f"snapshots/{state.name} changed meanwhile, so nothing was written. Try again.")
        store.write_changes(files, changes)
    lines = [line for update in effective for line in _receipt(update)]
    had_snapshots = any(update.state.stored for update in updates)
    review = "Review with `asrsnap diff HEAD`" if had_snapshots else "Look through snapshots/"
    if is_private(project.root):
        return [*lines, *project.exposure_notes(), f"{review}, then commit, and run `{push_command(project.root)}`."]
    return [*lines, *_ignored_notes(project, changes), f"{review}, then commit."]


def _ignored_notes(project: Project, written: Collection[Path]) -> list[str]:
    needed = {project.manifest, *written}
    ignored_files = ignored(project.root, "clips.csv", "snapshots")
    lost = [printable(name) for name in ignored_files if project.root / name in needed]
    if not lost:
        return []
    return [f"git ignores these, so a commit would leave them out. Edit .gitignore:\n{listing(lost)}"]


def _receipt(update: Update) -> Iterator[str]:
    state, written = update.state, store.rewritten_clips(update.state.stored, update.after)
    yield _tally(update, written)
    if update.taken and state.other_weights:
        yield f"{state.name}: the {state.weights_noun} are new, so every clip was refreshed."
    yield from _alternative_notes(update, written)
    yield from _symptom_notes(update, written)
    yield from _floor_notes(update)


def _tally(update: Update, written: list[str]) -> str:
    """Such as "main: 3 snapshots written (2 regressed, 1 new). The run's error rate is 4.0%." """
    state = update.state
    parts = []
    if written:
        kinds = Counter(state.result.clips[clip].kind if clip in update.taken else Kind.RESCORED for clip in written)
        by_kind = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
        parts.append(f"{plural(len(written), 'snapshot')} written ({by_kind})")
    deleted = store.deleted_clips(state.stored, update.after)
    if deleted:
        parts.append(f"{plural(len(deleted), 'snapshot')} deleted")
    if state.stored and update.after.provenance != state.stored.provenance:
        parts.append("the model's record changed")
    line = f"{state.name}: {', '.join(parts) or 'updated'}."
    whole = state.result.sets[WHOLE]
    if not update.taken or whole.now.rate is None:
        return line
    earlier = "" if whole.old.errors == whole.new.errors else f", and it was {percent(whole.old.rate)}"
    return f"{line} The run's error rate is {percent(whole.rate)}{earlier}{coverage(whole)}."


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
        found = [name for one in output.transcripts for name in symptoms(one, clip, normalizer, output.context)]
        if found:
            lines.append(f"{clip_id}: {', '.join(dict.fromkeys(found))}")
    if lines:
        yield f"{state.name}: these were accepted with a symptom, so look before you commit:\n{_listed(lines)}"


def _floor_notes(update: Update) -> Iterator[str]:
    """Suggest the noise floor at the first accept, and when other weights have put it out of date."""
    state, record = update.state, record_command(update.state.name)
    if current_floor(state.stored) and update.after.floor and not current_floor(update.after):
        yield f"{state.name}: the noise floor is now out of date, so the defaults apply. Measure it again: {record}"
    elif state.new_side.takes_audio and not state.stored:
        yield f"{state.name}: for a sharper verdict, measure the model's own noise once: {record}"


def _listed(lines: list[str]) -> str:
    return listing([printable(line) for line in lines], _MOST_LISTED)
