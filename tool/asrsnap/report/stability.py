"""The result of `asrsnap stability`, for a terminal."""

from asrsnap.gate.stability import Steadiness
from asrsnap.judge.noise_floor import FloorSummary
from asrsnap.judge.repeats import Stability
from asrsnap.records.noise_floor import FLOOR
from asrsnap.wording import percent, plural, printable, quoted, shortened

_MOST_CLIPS = 30


def render(result: Steadiness) -> str:
    lines = []
    if result.repeats.seeds:
        lines += _flips(result.repeats) + _spread(result.repeats)
    if result.floor:
        lines += _floor(result.repeats.model, result.floor)
    else:
        lines += _advice(result.repeats)
    return "\n".join(lines)


def _flips(repeats: Stability) -> list[str]:
    seeds = repeats.seeds
    lines = [
        f"{repeats.model}: {len(repeats.flips):,} of {plural(repeats.clips, 'clip')} flip over {len(seeds)} runs "
        f"(seeds {seeds[0]} to {seeds[-1]}, batches shuffled)."
    ]
    for clip, texts in list(repeats.flips.items())[:_MOST_CLIPS]:
        warning = " (would fail the gate)" if clip in repeats.failing_clips else ""
        lines.append(f"  {printable(clip)}{warning}")
        lines += [f"    {count}x {quoted(shortened(text, 200))}" for text, count in texts.items()]
    if len(repeats.flips) > _MOST_CLIPS:
        lines.append(f"  and {len(repeats.flips) - _MOST_CLIPS:,} more (--format json)")
    return lines


def _spread(repeats: Stability) -> list[str]:
    return [
        f"Two runs differ by up to {percent(repeats.changed_tokens)} of tokens and {100 * repeats.error_swing:.1f} "
        "points of error rate.",
        f"The gate would have failed {repeats.false_alarms} of {plural(len(repeats.seeds) - 1, 'repeat')}.",
    ]


def _advice(repeats: Stability) -> list[str]:
    lines = []
    if repeats.suggested:
        lines += ["Suggested for params.yaml:", "  tolerance:", "    models:", f"      {repeats.model}:"]
        lines += [f"        {setting}: {value:g}" for setting, value in repeats.suggested.items()]
    also = ", and accept these flips" if repeats.flips else ""
    return [*lines, f"Record the noise floor{also}: asrsnap stability {repeats.model} --record"]


def _floor(model: str, floor: FloorSummary) -> list[str]:
    lines = [
        f"{model}: recorded the noise floor on {plural(floor.clips, 'clip')}.",
        f"  A nudge that nobody could hear changes up to {percent(floor.changed_tokens)} of its tokens, and "
        f"words flip in {plural(floor.unsteady_clips, 'clip')}.",
    ]
    if floor.log_prob_shift is not None:
        lines.append(f"  It moves the log-probabilities by {floor.log_prob_shift:.3f}. Each run now compares them too.")
    return [*lines, f"Commit snapshots/{model}/{FLOOR}."]
