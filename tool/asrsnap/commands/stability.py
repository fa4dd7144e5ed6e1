"""`asrsnap stability`: how much a model disagrees with itself, and with `--record`, storing its noise floor."""

import json
import math
import random
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import click

from asrsnap.audio.effects import NUDGES
from asrsnap.audio.samples import estimate_seconds
from asrsnap.commands.shared import format_option, here, listening_models, say, slice_option
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.gate.state import ModelState, state_of
from asrsnap.gate.update import Choice, plan_update, write_updates
from asrsnap.judge.noise_floor import NAN_PROBLEM, FloorSummary, current_floor, has_nan, measure_clip, summarize
from asrsnap.judge.pair import Pair
from asrsnap.judge.results import WHOLE, Kind
from asrsnap.judge.rules.registry import RULES, Scope, findings_of
from asrsnap.judge.sides import NewSide, Output, take_snapshot
from asrsnap.judge.tolerances import Rules
from asrsnap.private import is_private, push_command
from asrsnap.project import Project
from asrsnap.records.clip import SMOKE, Clip, select
from asrsnap.records.run import Run
from asrsnap.records.snapshot import FLOOR, NoiseFloor, SnapshotSet
from asrsnap.run.runner import RunOptions, Task, open_runner
from asrsnap.run.staleness import REFRESH
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.snapshots.format import render_floor
from asrsnap.snapshots.store import read_folder
from asrsnap.transactions import transaction
from asrsnap.wording import percent, plural, printable, quoted, shortened

# The noise floor is measured on no more than this.
MOST_CLIPS = 300
MOST_SECONDS = 3600

_DEFAULT_RUNS = 5
_HEADROOM = 1.5  # a few repeats have not seen the worst one
_RUINS = frozenset({"symptoms", "rewritten", "dropped_run", "added_run"})  # rules
_MOST_LISTED = 30


@dataclass(frozen=True, kw_only=True)
class RepeatResult:
    """It has no seeds if the run was not repeated."""

    model: str
    clips: int
    seeds: Sequence[int] = ()
    flips: dict[str, dict[str, int]] = field(default_factory=dict)  # by clip whose words vary, each transcript's count
    changed_tokens: float = 0.0  # the most between the first run and another
    error_swing: float = 0.0
    false_alarms: int = 0  # repeats that the gate would have failed
    failing_clips: Sequence[str] = ()
    suggested: dict[str, float] = field(default_factory=dict)  # tolerances that are too tight as they stand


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
        clips = select(project.clips, slices)
        floor, flips_by_itself = _record_floor(project, name, clips) if record else (None, False)
        repeats = RepeatResult(model=name, clips=len(clips))
        if runs or flips_by_itself or not record:
            repeats, new_side = _repeat(project, name, clips, count=runs or _DEFAULT_RUNS)
            if record and repeats.flips:
                _accept_flips(project, repeats, new_side)
        results[name] = asdict(repeats) | {"floor": floor and asdict(floor)}
        if form == "terminal":
            closing = _floor_lines(project.root, name, floor) if floor else _advice(repeats)
            click.echo("\n".join([*_repeat_lines(repeats), *closing]))
    if form == "json":
        click.echo(json.dumps({"models": results}, ensure_ascii=False))


def _repeat(project: Project, name: str, clips: Sequence[Clip], *, count: int) -> tuple[RepeatResult, NewSide]:
    """Run a model several times, each with its own seed and its own batches, and nothing from the cache.

    Returns how each repeat compares with the first, and a side that has the transcripts of them all.
    """
    engine = make_engine(name, project.settings.models[name], project.root)
    seeds = [engine.listening_options.seed + number for number in range(count)]
    runs = []
    with open_runner(project, engine, RunOptions(cached=False, confirm=False)) as runner:
        for number, seed in enumerate(seeds, 1):
            shuffled = random.Random(seed).sample(clips, len(clips))
            label = f"{name}, run {number} of {count}"
            # A task that may stop is done in its own order, and not sorted into the same batches each time.
            runs.append(runner.run(Task(shuffled, seeds=[seed], label=label, stop_when=lambda run: bool(run.failures))))
            _require_no_failure(runs[-1])

    every_run, style = _side_of(project, clips, *runs), project.settings.style
    transcripts = {clip: output.transcripts for clip, output in every_run.outputs.items()}
    snapshots = {clip.id: take_snapshot(clip, transcripts[clip.id][0], None, style) for clip in clips}
    first = SnapshotSet(snapshots, provenance=runs[0].provenance)
    results = [state_of(project, name, first, _side_of(project, clips, run)).result for run in runs[1:]]
    differing = [clip for result in results for clip in result.differing]
    flipping = sorted({clip.id for clip in differing if clip.change or clip.drifted})
    changed = max(result.sets[WHOLE].changed.rate or 0.0 for result in results)
    swing = max(abs(result.sets[WHOLE].rise or 0.0) for result in results)
    measured = {"changed_tokens": changed, "error_rise": swing, "error_fall": swing}
    repeats = RepeatResult(
        model=name,
        clips=len(clips),
        seeds=seeds,
        flips={clip: dict(Counter(one.text for one in transcripts[clip]).most_common()) for clip in flipping},
        changed_tokens=changed,
        error_swing=swing,
        false_alarms=sum(any(not finding.limit for finding in result.findings) for result in results),
        failing_clips=sorted({clip.id for clip in differing if clip.drifted}),
        suggested=_suggested(measured, project.settings.policy(name).whole),
    )
    return repeats, every_run


def _side_of(project: Project, clips: Sequence[Clip], *runs: Run) -> NewSide:
    """These clips, each with its recognition from every run."""
    outputs = {}
    for clip in clips:
        entries = [run.entries[clip.id] for run in runs]
        outputs[clip.id] = Output(tuple(entry.recognitions[0] for entry in entries), audio=entries[0].audio)
    left_out = [clip for clip in project.clips if clip.id not in outputs]
    return NewSide(clips, outputs, provenance=runs[0].provenance, left_out=left_out)


def _require_no_failure(run: Run) -> None:
    if run.failures:
        clip, reason = next(iter(run.failures.items()))
        raise AsrsnapError(printable(f"{run.model} / {clip}: {reason}."))


def _suggested(measured: dict[str, float], rules: Rules) -> dict[str, float]:
    """For each setting that is under what was measured, a value with headroom, to a tenth of a point."""
    suggested = {}
    for setting, value in measured.items():
        wanted = min(1.0, math.ceil(1000 * _HEADROOM * value) / 1000)
        current = getattr(rules, setting)
        if current is not None and wanted > current:
            suggested[setting] = wanted
    return suggested


def _accept_flips(project: Project, repeats: RepeatResult, new_side: NewSide) -> None:
    """Accept each flip beside its snapshot's transcript."""
    state = state_of(project, repeats.model, read_folder(project.snapshots / repeats.model), new_side)
    objections = {clip: _objection_to_flips(state, clip) for clip in repeats.flips}
    chosen = [clip for clip, why in objections.items() if not why]
    say("\n".join(write_updates(project, [plan_update(state, Choice(chosen, also=True))])))
    for why, count in Counter(filter(None, objections.values())).items():
        say(f"Not recorded: {plural(count, 'clip')} {why}.")


def _objection_to_flips(state: ModelState, clip_id: str) -> str | None:
    result, snapshot = state.result.clips[clip_id], state.stored.snapshots.get(clip_id)
    normalizer = normalizer_for(state.style, result.clip.language)
    transcripts = state.new_side.outputs[clip_id].transcripts
    written = [normalizer.tokens(transcript.text) for transcript in transcripts]
    # If no run wrote what the snapshot has, the clip has drifted as well, and that needs accepting first.
    if not snapshot or result.kind == Kind.AUDIO or normalizer.tokens(snapshot.transcript.text) not in written:
        return "whose snapshot no run agreed with"
    # A run that came back empty, looped or lost a passage shows a fault, which no later model may have for free.
    for transcript in transcripts:
        pair = Pair(clip=result.clip, old=snapshot.transcript, new=transcript, normalizer=normalizer)
        if any(finding.rule in _RUINS for finding in findings_of(Scope.CLIP, pair, Rules())):
            return "that a run ruined"
    return None


def _record_floor(project: Project, name: str, asked: Sequence[Clip]) -> tuple[FloorSummary, bool]:
    """Measure the floor on a sample of the clips, and store it. Also returns whether the model flips with no nudge."""
    stored = read_folder(project.snapshots / name)
    clips = _sample(project, [clip for clip in asked if clip.id in stored.snapshots])
    plain, nudged = _run_nudged(project, name, clips, stored)
    earlier = current_floor(stored)
    others = stored.snapshots.keys() - {clip.id for clip in asked}  # recording a slice keeps what is known of them
    lines = {clip: line for clip, line in earlier.clips.items() if clip in others} if earlier else {}
    differing = []
    for clip in clips:
        snapshot, heard = stored.snapshots[clip.id], plain.entries[clip.id].recognitions[0]
        if has_nan(heard.telemetry):
            raise AsrsnapError(printable(f"{name} / {clip.id}: {NAN_PROBLEM}"))
        normalizer = normalizer_for(project.settings.style, clip.language)
        by_nudge = {nudge: run.entries[clip.id].recognitions[0] for nudge, run in nudged.items()}
        lines[clip.id] = measure_clip(clip, snapshot, plain=heard, nudged=by_nudge, normalizer=normalizer)
        if normalizer.tokens(heard.transcript.text) != normalizer.tokens(snapshot.transcript.text):
            differing.append(clip)
    flips_by_itself = bool(differing and _repeat(project, name, differing, count=2)[0].flips)
    # It is judged by its words alone, since a floor is recorded again when its log-probabilities are out of date.
    without_floor = replace(stored, floor=None, floor_damage=None)
    findings = state_of(project, name, without_floor, _side_of(project, clips, plain)).result.findings
    if not flips_by_itself and any(finding.rule in RULES and not finding.limit for finding in findings):
        raise _not_the_accepted_model(name)  # something that no fingerprint covers has changed, such as a service
    assert stored.provenance
    floor = NoiseFloor(stored.provenance, lines)
    with transaction(project.root) as files:
        files.write(project.snapshots / name / FLOOR, render_floor(floor).encode())
    return summarize(floor), flips_by_itself


def _sample(project: Project, clips: Sequence[Clip]) -> list[Clip]:
    """The smoke clips, and then others in an order that their ids decide, so that a growing suite keeps its sample."""
    sample: list[Clip] = []
    seconds_left = float(MOST_SECONDS)
    for clip in sorted(clips, key=lambda clip: (SMOKE not in clip.tags, zlib.crc32(clip.id.encode()))):
        if len(sample) == MOST_CLIPS:
            break
        seconds = estimate_seconds(project.corpus, clip)
        if seconds <= seconds_left or not sample:
            sample.append(clip)
            seconds_left -= seconds
    return sample


def _run_nudged(project: Project, name: str, clips: list[Clip], stored: SnapshotSet) -> tuple[Run, dict[str, Run]]:
    """The accepted model's run on the audio as it is, and its run under each nudge."""
    engine = make_engine(name, project.settings.models[name], project.root)
    # A seed that the model has not had, so that one that samples shows it. One that confirms never samples.
    seed = engine.listening_options.seed + (0 if engine.confirms else engine.listening_options.runs)
    if not stored.provenance or not clips:
        raise AsrsnapError(
            f"The noise floor belongs to an accepted model, and {name} has no snapshots of these clips. "
            f"{REFRESH} Then accept with `pytest --snapshot-update`."
        )
    accepted = {clip.id: stored.snapshots[clip.id].transcript for clip in clips}
    task = Task(clips, accepted=lambda: stored, texts_to_score=accepted, seeds=[seed])
    runs = []
    with open_runner(project, engine, RunOptions(say=say)) as runner:
        old, new = stored.provenance, runner.run(Task([])).provenance
        if old.source != new.source or not old.same_weights(new) or not old.decodes_like(new):
            raise _not_the_accepted_model(name)
        for number, nudge in enumerate([None, *NUDGES], 1):
            label = f"{name}, {nudge or 'as it is'} ({number} of {len(NUDGES) + 1})"
            runs.append(runner.run(replace(task, nudge=nudge, label=label)))
            _require_no_failure(runs[-1])
            for clip, entry in runs[-1].entries.items():
                if not (entry.audio or "").startswith(stored.snapshots[clip].audio or ""):
                    problem = "the audio is not the snapshot's. Run `dvc pull`, or accept it first."
                    raise AsrsnapError(printable(f"{name} / {clip}: {problem}"))
    return runs[0], dict(zip(NUDGES, runs[1:], strict=True))


def _not_the_accepted_model(name: str) -> AsrsnapError:
    """A new model's own noise must never widen the floor by which it is judged."""
    return AsrsnapError(
        f"The noise floor belongs to the accepted model, and {name} is not as its snapshots record it. "
        "Undo the change, or accept it first: asrsnap run && pytest --snapshot-update --asrsnap-refresh"
    )


def _repeat_lines(repeats: RepeatResult) -> Iterator[str]:
    seeds = repeats.seeds
    if not seeds:
        return
    runs = f"{len(seeds)} runs (seeds {seeds[0]} to {seeds[-1]}, batches shuffled)"
    yield f"{repeats.model}: {len(repeats.flips):,} of {plural(repeats.clips, 'clip')} flip over {runs}."
    for clip, texts in list(repeats.flips.items())[:_MOST_LISTED]:
        yield f"  {printable(clip)}{' (would fail the gate)' if clip in repeats.failing_clips else ''}"
        yield from (f"    {count}x {quoted(shortened(text, 200))}" for text, count in texts.items())
    if len(repeats.flips) > _MOST_LISTED:
        yield f"  and {len(repeats.flips) - _MOST_LISTED:,} more (--format json)"
    swing = f"{100 * repeats.error_swing:.1f} points of error rate"
    yield f"Two runs differ by up to {percent(repeats.changed_tokens)} of tokens and {swing}."
    yield f"The gate would have failed {repeats.false_alarms} of {plural(len(seeds) - 1, 'repeat')}."


def _advice(repeats: RepeatResult) -> Iterator[str]:
    if repeats.suggested:
        yield from ["Suggested for params.yaml:", "  tolerance:", "    models:", f"      {repeats.model}:"]
        yield from (f"        {setting}: {value:g}" for setting, value in repeats.suggested.items())
    also = ", and accept these flips" if repeats.flips else ""
    yield f"Record the noise floor{also}: asrsnap stability {repeats.model} --record"


def _floor_lines(root: Path, model: str, floor: FloorSummary) -> Iterator[str]:
    yield f"{model}: recorded the noise floor on {plural(floor.clips, 'clip')}."
    flips = f"words flip in {plural(floor.unsteady_clips, 'clip')}"
    yield f"  A nudge that nobody could hear changes up to {percent(floor.changed_tokens)} of its tokens, and {flips}."
    if floor.log_prob_shift is not None:
        yield f"  It moves the log-probabilities by {floor.log_prob_shift:.3f}. Each run now compares them too."
    yield (
        f"Commit snapshots.dvc, and run `{push_command(root)}`."
        if is_private(root)
        else f"Commit snapshots/{model}/{FLOOR}."
    )
