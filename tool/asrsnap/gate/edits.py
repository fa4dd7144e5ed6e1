"""Edits to the gate itself between two sides, so that a loosened gate cannot slip through a review."""

from collections.abc import Iterator

from asrsnap.corpus.manifest import cells_of
from asrsnap.gate.sides import Source
from asrsnap.judge.comparison import Edit
from asrsnap.records.differences import differences
from asrsnap.wording import quoted


def gate_edits(old: Source, new: Source) -> Iterator[Edit]:
    if not old.params and not old.clips:
        return  # the project did not exist yet
    for section in ("tolerance", "normalizer", "bench"):
        for change in differences({section: old.params.get(section) or {}}, {section: new.params.get(section) or {}}):
            yield Edit("excuse" if ".excuse " in change else section, change.removeprefix(f"{section}."))
    for model in sorted(set(old.params.get("models") or ()) - set(new.params.get("models") or ())):
        yield Edit("removed model", str(model))
    now = {clip.id: clip for clip in new.clips}
    for before in old.clips:
        after = now.get(before.id)
        if not after:
            yield Edit("removed clip", before.id)
        elif after != before:
            if after.text != before.text:
                yield Edit("reference", before.id, f"{quoted(before.text)} -> {quoted(after.text)}")
            if changes := differences(cells_of(before) | {"text": ""}, cells_of(after) | {"text": ""}):
                yield Edit("clips.csv", before.id, "; ".join(changes))
    for model, stored in new.sets.items():
        earlier = old.sets[model].snapshots if model in old.sets else {}
        for clip, snapshot in stored.snapshots.items():
            for text in snapshot.also:
                if clip not in earlier or text not in earlier[clip].also:
                    yield Edit("also accepted", f"{model}/{clip}", quoted(text))
