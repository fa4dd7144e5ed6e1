"""Why `asrsnap run --fail-fast` knows that the gate will fail."""

from collections.abc import Sequence

from asrsnap.judge.results import ClipResult, SetResult
from asrsnap.report.terminal import clip_lines, set_lines

_MOST_SHOWN = 3


def render(model: str, *, clips: Sequence[ClipResult], sets: Sequence[SetResult], stopped_early: bool) -> str:
    worst = sorted(clips, key=lambda clip: clip.rank)[:_MOST_SHOWN]
    blocks = [clip_lines(model, clip) for clip in worst] + [set_lines(model, one) for one in sets[:1]]
    if stopped_early:
        blocks.append(
            ["Stopped, since the gate is certain to fail. What was done is cached: `asrsnap run` does the rest."]
        )
    else:
        blocks.append(["The gate fails. `pytest` gives every failure."])
    return "\n\n".join("\n".join(block) for block in blocks)
