"""The result of `asrsnap stability`, for a terminal."""

from asrsnap.judge.repeats import Stability
from asrsnap.wording import percent, plural, printable, quoted, shortened

_MOST_CLIPS = 30


def render(result: Stability) -> str:
    runs = len(result.seeds)
    lines = [
        f"{result.model}: {len(result.flips):,} of {plural(result.clips, 'clip')} flip over {runs} runs "
        f"(seeds {result.seeds[0]} to {result.seeds[-1]}, batches shuffled)."
    ]
    for clip, texts in list(result.flips.items())[:_MOST_CLIPS]:
        lines.append(f"  {printable(clip)}{' (would fail the gate)' if clip in result.failing_clips else ''}")
        lines += [f"    {many}x {quoted(shortened(text, 200))}" for text, many in texts.items()]
    if len(result.flips) > _MOST_CLIPS:
        lines.append(f"  and {len(result.flips) - _MOST_CLIPS:,} more (--format json)")
    lines.append(
        f"Noise floor: up to {percent(result.changed_tokens)} of tokens and {100 * result.error_swing:.1f} points of "
        f"error rate. The gate would have failed {result.false_alarms} of {plural(runs - 1, 'repeat')}."
    )
    if result.suggested:
        lines += ["Suggested for params.yaml:", "  tolerance:", "    models:", f"      {result.model}:"]
        lines += [f"        {rule}: {value:g}" for rule, value in result.suggested.items()]
    elif not result.false_alarms:
        lines.append("The tolerances already cover that.")
    if result.failing_clips:
        lines.append(f"Accept the flips with: asrsnap stability {result.model} --record")
    return "\n".join(lines)
