"""Edits to the gate itself between two sides, so that a loosened gate cannot slip through a review."""

from collections.abc import Iterator

from asrsnap.corpus.manifest import cells_of
from asrsnap.gate.sides import Source
from asrsnap.judge.results import Edit
from asrsnap.records.clip import Clip
from asrsnap.records.differences import differences
from asrsnap.wording import quoted

_SECTIONS = ("tolerance", "normalizer", "bench")  # of params.yaml: those that decide a verdict
# Settings that let a clip off are worth a topic of their own.
_TOPICS_BY_KEY = {"excuse": "excuse", "known_failure": "known failure"}


def gate_edits(old: Source, new: Source) -> list[Edit]:
    """What differs in the settings, the models, clips.csv and the accepted alternatives."""
    project_is_new = not old.params and not old.clips
    if project_is_new:
        return []
    return [*_settings(old, new), *_removed_models(old, new), *_clips(old, new), *_alternatives(old, new)]


def _settings(old: Source, new: Source) -> Iterator[Edit]:
    for section in _SECTIONS:
        before = {section: old.params.get(section) or {}}
        after = {section: new.params.get(section) or {}}
        for change in differences(before, after):
            topic = next((topic for key, topic in _TOPICS_BY_KEY.items() if f".{key} " in change), section)
            yield Edit(topic, change.removeprefix(f"{section}."))


def _removed_models(old: Source, new: Source) -> Iterator[Edit]:
    kept = new.params.get("models") or ()
    for model in old.params.get("models") or ():
        if model not in kept:
            yield Edit("removed model", str(model))


def _clips(old: Source, new: Source) -> Iterator[Edit]:
    new_clips = {clip.id: clip for clip in new.clips}
    for before in old.clips:
        after = new_clips.get(before.id)
        if not after:
            yield Edit("removed clip", before.id)
        elif after != before:
            yield from _edited_clip(before, after)


def _edited_clip(before: Clip, after: Clip) -> Iterator[Edit]:
    if after.text != before.text:
        yield Edit("reference", before.id, f"{quoted(before.text)} -> {quoted(after.text)}")
    other_cells = differences(cells_of(before) | {"text": ""}, cells_of(after) | {"text": ""})
    if other_cells:
        yield Edit("clips.csv", before.id, "; ".join(other_cells))


def _alternatives(old: Source, new: Source) -> Iterator[Edit]:
    """The transcripts that are newly accepted beside a snapshot's own."""
    for model, stored in new.sets.items():
        old_snapshots = old.sets[model].snapshots if model in old.sets else {}
        for clip, snapshot in stored.snapshots.items():
            already_accepted = old_snapshots[clip].also if clip in old_snapshots else ()
            for text in snapshot.also:
                if text not in already_accepted:
                    yield Edit("also accepted", f"{model}/{clip}", quoted(text))
