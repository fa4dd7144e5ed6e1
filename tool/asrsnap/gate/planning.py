"""Planning an update: the snapshots that a model will have once a choice is accepted. Nothing is written here."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from asrsnap.errors import AsrsnapError
from asrsnap.gate.choices import Choice, refusal
from asrsnap.gate.state import ModelState
from asrsnap.judge.noise_floor import with_floor_in_step
from asrsnap.judge.results import ClipResult, Kind, ModelResult
from asrsnap.judge.sides import take_snapshot
from asrsnap.records.normalizer import EDITION
from asrsnap.records.snapshot import Snapshot, SnapshotSet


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
    # What is left once the failures are accepted can tip a slice, and an update must end green.
    while choice.sets and not choice.also and 0 < len(taken) < len(state.new_side.outputs):
        more = _clips_of_failed_sets(state.judge(after), choice.sets) - taken
        if not more:
            break
        taken |= more
        after = _accept(state, stored=after, clips=more, choice=choice)
    return Update(state=state, after=after, taken=taken, refused=refused)


def _chosen_transcripts(result: ModelResult, choice: Choice) -> set[str]:
    """The clips whose new transcripts the choice asks for."""
    takes_passing = choice.refresh or choice.also
    chosen = (result.clips[clip] for clip in choice.clips)
    taken = {clip.id for clip in chosen if clip.new and (clip.drifted or takes_passing)}
    return taken | _clips_of_failed_sets(result, choice.sets)


def _clips_of_failed_sets(result: ModelResult, names: Collection[str]) -> set[str]:
    chosen = [one for name, one in result.sets.items() if name in names]
    return {clip for one in chosen for finding in one.findings for clip in finding.clips}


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
        has_new_timeline = transcript.live != old.transcript.live and not choice.also
        times_came_or_went = bool(transcript.words) != bool(old.transcript.words)
        if is_alternative and not (has_new_flag or has_new_timeline or times_came_or_went):
            transcript = old.transcript
    alternatives = tuple(text for text in dict.fromkeys(texts) if text != transcript.text)
    audio = output.audio or (old.audio if old else None)
    return take_snapshot(result.clip, transcript, audio, state.style, also=alternatives)
