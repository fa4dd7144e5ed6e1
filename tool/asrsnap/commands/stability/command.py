"""`asrsnap stability`: how much a model disagrees with itself, and with `--record`, storing that."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

import click

from asrsnap.commands.shared import format_option, here, listening_models, say, slice_option
from asrsnap.commands.stability.floor import measure_floor, not_the_accepted_model, write_floor
from asrsnap.commands.stability.repeats import RepeatResult, accept_flips, repeat, unrepeated
from asrsnap.judge.noise_floor import FloorSummary, summarize
from asrsnap.project import Project
from asrsnap.records.clip import select
from asrsnap.records.snapshot import FLOOR
from asrsnap.run.runner import RunOptions
from asrsnap.wording import percent, plural, printable, quoted, shortened

DEFAULT_RUNS = 5

_MOST_CLIPS = 30


@click.command()
@click.argument("models", nargs=-1)
@click.option("--record", is_flag=True, help="Measure and store the noise floor, and accept a model's own flips.")
@click.option("--runs", type=click.IntRange(2, 100), help="How often to repeat the run.  [default: 5]")
@slice_option
@format_option("terminal", "json")
def stability(models: tuple[str, ...], record: bool, runs: int | None, slices: tuple[str, ...], form: str) -> None:
    """Measure a model's own noise, so that the gate can tell drift from it."""

    project, results = here(), {}
    for name in listening_models(project, models):
        if record:
            result = record_stability(project, name, slices=slices, runs=runs, say=say)
        else:
            result = check_stability(project, name, slices=slices, runs=runs)
        results[name] = asdict(result.repeats) | {"floor": result.floor and asdict(result.floor)}
        if form == "terminal":
            click.echo(stability_lines(result))
    if form == "json":
        click.echo(json.dumps({"models": results}, ensure_ascii=False))


@dataclass(frozen=True)
class StabilityReport:
    repeats: RepeatResult  # with no seeds, if the run was not repeated
    floor: FloorSummary | None = None


def check_stability(project: Project, name: str, *, slices: Sequence[str], runs: int | None) -> StabilityReport:
    clips = select(project.clips, slices)
    return StabilityReport(repeat(project, name, clips=clips, count=runs or DEFAULT_RUNS).stability)


def record_stability(
    project: Project, name: str, *, slices: Sequence[str], runs: int | None, say: Callable[[str], None]
) -> StabilityReport:
    """Store the noise floor, and accept the flips of a model that has them.

    Unless `runs` asks for repeats, they are made only if the floor's own run did not give the snapshots' words.
    """
    clips = select(project.clips, slices)
    measured = measure_floor(project, name, clips=clips, method=RunOptions(say=say))
    doubtful = [clip for clip in clips if clip.id in measured.differing]
    flips_by_itself = bool(doubtful and repeat(project, name, clips=doubtful, count=2).stability.flips)
    if measured.fails_the_gate and not flips_by_itself:
        # Something that no fingerprint covers has changed, such as a variable or a service.
        raise not_the_accepted_model(name)
    write_floor(project, name, measured.floor)
    summary = summarize(measured.floor)
    if not runs and not flips_by_itself:
        return StabilityReport(unrepeated(name, clips=len(clips)), summary)
    repeats = repeat(project, name, clips=clips, count=runs or DEFAULT_RUNS)
    if repeats.stability.flips:
        say("\n".join(accept_flips(project, repeats)))
    return StabilityReport(repeats.stability, summary)


def stability_lines(result: StabilityReport) -> str:
    lines = []
    if result.repeats.seeds:
        lines += _flips(result.repeats) + _spread(result.repeats)
    if result.floor:
        lines += _floor(result.repeats.model, result.floor)
    else:
        lines += _advice(result.repeats)
    return "\n".join(lines)


def _flips(repeats: RepeatResult) -> list[str]:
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


def _spread(repeats: RepeatResult) -> list[str]:
    return [
        f"Two runs differ by up to {percent(repeats.changed_tokens)} of tokens and {100 * repeats.error_swing:.1f} "
        "points of error rate.",
        f"The gate would have failed {repeats.false_alarms} of {plural(len(repeats.seeds) - 1, 'repeat')}.",
    ]


def _advice(repeats: RepeatResult) -> list[str]:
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
