"""What a user chooses to accept, and what stands in the way."""

from collections.abc import Collection
from dataclasses import dataclass

from asrsnap.errors import AsrsnapError
from asrsnap.gate.state import ModelState
from asrsnap.judge.results import ClipResult, SetResult
from asrsnap.wording import quoted, suggestion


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


def needs_accepting(result: ClipResult | SetResult) -> bool:
    """Whether it fails for a reason that an update clears. An absolute limit is not one."""
    return any(not finding.limit for finding in result.findings)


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
