"""Accepting changes. pytest's update, `review`, `accept` and `stability --record` all write through here."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from asrsnap.errors import AsrsnapError
from asrsnap.gate.state import ModelState
from asrsnap.judge.comparison import ClipResult, Kind, ModelResult, SetResult
from asrsnap.judge.snapshotting import take_snapshot
from asrsnap.judge.symptoms import symptoms
from asrsnap.project import Project
from asrsnap.records.snapshot import Snapshot, SnapshotSet
from asrsnap.revisions import ignored
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.snapshots.sets import SUFFIX, read_folder
from asrsnap.snapshots.writing import file_changes, write_changes
from asrsnap.transactions.changing import transaction
from asrsnap.wording import listing, plural, printable, quoted, suggestion


@dataclass(frozen=True)
class Choice:
    """What the user accepts. Of these, only what fails is written."""

    clips: Collection[str] = ()
    sets: Collection[str] = ()
    remove: Collection[str] = ()  # the snapshots of removed clips
    refresh: bool = False  # every chosen clip, failing or not, and the record
    also: bool = False  # keep the snapshot's transcript, and accept the new one beside it


@dataclass(frozen=True)
class Update:
    state: ModelState
    after: SnapshotSet
    notes: list[str] = field(default_factory=list)


def everything(state: ModelState, *, refresh: bool = False) -> Choice:
    clips = state.result.clips
    return Choice(clips, state.result.sets, clips if state.is_whole else (), refresh)


def beside(state: ModelState, clips: Collection[str]) -> Choice:
    for clip in set(clips) - state.result.clips.keys():
        raise AsrsnapError(f"{state.name} has no clip {quoted(clip)}. {suggestion(clip, state.result.clips)}")
    return Choice(clips, also=True)


def refusal(state: ModelState) -> str | None:
    """Why no transcript of this model can be accepted now."""
    if state.other_weights and not state.is_whole:
        return (
            "the weights are not the snapshots', so accepting one clip refreshes them all, and that needs a whole run "
            "with no failed clip and no slice chosen."
        )
    return None


def needs_accepting(result: ClipResult | SetResult) -> bool:
    return any(not finding.limit for finding in result.findings)


def plan_update(state: ModelState, choice: Choice) -> Update:
    result = state.result
    chosen = [result.clips[clip] for clip in choice.clips]
    taken = {clip.id for clip in chosen if clip.new and (clip.drifted or choice.refresh or choice.also)}
    taken |= _of_failed_sets(result, choice.sets)
    if choice.also and choice.clips and state.other_weights:
        raise AsrsnapError(
            f"{state.name}: the weights are not the snapshots', so its transcripts cannot join them. "
            "Accept the new weights first: asrsnap accept --refresh"
        )
    if refusal(state):
        taken = set()
    notes = []
    if taken and state.other_weights:
        unasked = [printable(clip.id) for clip in result.notable if clip.new and clip.drifted and clip.id not in taken]
        taken = {clip.id for clip in result.clips.values() if clip.new}
        notes.append(f"{state.name}: the weights are new, so every clip was refreshed.")
        if unasked:
            notes.append(
                f"That also accepted {plural(len(unasked), 'failing clip')} that you did not choose:\n"
                f"{listing(unasked, 50)}"
            )
    after = _apply(state, state.stored, taken, choice)
    # What is left once the failures are accepted can tip a slice, and an update must end green.
    while taken and choice.sets and not choice.also and len(taken) < len(state.new_side.outputs):
        if not (more := _of_failed_sets(state.judge(after), choice.sets) - taken):
            break
        taken |= more
        after = _apply(state, after, more, choice)
    return Update(state, after, notes + list(_symptom_notes(state, after, taken)))


def _of_failed_sets(result: ModelResult, names: Collection[str]) -> set[str]:
    taken = set()
    for failed in (one for name, one in result.sets.items() if name in names and needs_accepting(one)):
        lost_record = any(finding.rule == "record" for finding in failed.findings)
        taken |= {
            c.id for c in failed.members if c.new and (lost_record or (not c.excuse and (c.change or c.script_flip)))
        }
    return taken


def _apply(state: ModelState, base: SnapshotSet, taken: set[str], choice: Choice) -> SnapshotSet:
    results, snapshots = state.result.clips, dict(base.snapshots)
    for clip in (results[name] for name in choice.clips if results[name].rescored and name not in taken):
        old = snapshots[clip.id]
        snapshots[clip.id] = take_snapshot(clip.clip, old.transcript, old.audio, state.style, old.also)
    # The failing clips go last, so that an update killed halfway is still red and is finished by the next.
    for name in sorted(taken, key=lambda name: (results[name].drifted, name)):
        snapshots[name] = _accepted(state, results[name], snapshots.pop(name, None), also=choice.also)
    removed = {name for name in choice.remove if results[name].kind == Kind.REMOVED}
    snapshots = {name: snapshot for name, snapshot in snapshots.items() if name not in removed}
    unreadable = {name: why for name, why in base.unreadable.items() if name not in removed and name not in taken}
    provenance = state.new_side.provenance if taken and not (choice.also and base.provenance) else base.provenance
    is_left = state.new_side.clips or snapshots or unreadable
    return replace(base, snapshots=snapshots, unreadable=unreadable, provenance=provenance if is_left else None)


def _accepted(state: ModelState, result: ClipResult, old: Snapshot | None, *, also: bool) -> Snapshot:
    assert result.new
    heard, transcript = state.new_side.outputs[result.id], result.new.transcript
    # A model that samples must pass against what it has just been seen to say.
    texts = [one.text for one in heard.transcripts]
    same_source = old and result.kind != Kind.AUDIO and not state.other_weights
    if old and same_source and (also or transcript.text in old.also):
        transcript, texts = old.transcript, [*old.also, *texts]
    elif old and same_source and transcript.text == old.transcript.text:
        texts = [*old.also, *texts]
    others = tuple(text for text in dict.fromkeys(texts) if text != transcript.text)
    return take_snapshot(result.clip, transcript, heard.audio or (old.audio if old else None), state.style, others)


def _symptom_notes(state: ModelState, after: SnapshotSet, taken: set[str]) -> Iterator[str]:
    lines = []
    for name in sorted(taken):
        clip, heard = state.result.clips[name].clip, state.new_side.outputs[name]
        normalizer = normalizer_for(state.style, clip.language)
        found = dict.fromkeys(
            symptom for one in heard.transcripts for symptom in symptoms(one, clip, normalizer, heard.context)
        )
        if found and after.snapshots[name] != state.stored.snapshots.get(name):
            lines.append(f"{printable(name)}: {', '.join(found)}")
    if lines:
        yield f"{state.name}: now golden with a symptom, so look before you commit:\n{listing(lines, 50)}"


def device_note(state: ModelState) -> str | None:
    then, now = state.stored.provenance, state.new_side.provenance
    if then and now and then.device and now.device and then.device != now.device:
        return f"{state.name}: the snapshots were made on {then.device}, and this run on {now.device}."
    return None


def write_updates(project: Project, updates: Sequence[Update]) -> list[str]:
    """Write all of them or none, and say what was done."""
    planned = [(one, file_changes(project.snapshots / one.state.name, one.state.stored, one.after)) for one in updates]
    planned = [(update, changes) for update, changes in planned if changes]
    with transaction(project.root) as files:
        for update, _ in planned:
            if read_folder(project.snapshots / update.state.name) != update.state.stored:
                raise AsrsnapError(
                    f"snapshots/{update.state.name} changed meanwhile, so nothing was written. Try again."
                )
        write_changes(files, {path: data for _, changes in planned for path, data in changes.items()})
    lines = [line for update, changes in planned for line in [_tally(update.state.name, changes), *update.notes]]
    if not lines:
        return ["Nothing to accept; no snapshot was written."]
    needed = {project.root / "clips.csv", *(path for _, changes in planned for path in changes)}
    if lost := [name for name in ignored(project.root, "clips.csv", "snapshots") if project.root / name in needed]:
        lines.append(f"git ignores these, so a commit would leave them out. Edit .gitignore:\n{listing(lost)}")
    return [*lines, "Review with `asrsnap diff HEAD`, then commit."]


def _tally(model: str, changes: Mapping[Path, bytes | None]) -> str:
    snapshots = [data for path, data in changes.items() if path.suffix == SUFFIX]
    deleted = snapshots.count(None)
    parts = [f"{plural(len(snapshots) - deleted, 'snapshot')} written", f"{deleted:,} deleted" if deleted else ""]
    parts.append("the model's record changed" if len(changes) > len(snapshots) else "")
    return f"{model}: {', '.join(filter(None, parts))}."
