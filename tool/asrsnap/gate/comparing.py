"""`asrsnap diff`: any two sides, into one Comparison."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from asrsnap.bench.benching import last_results
from asrsnap.bench.rule import judge_figures
from asrsnap.errors import AsrsnapError
from asrsnap.gate.edits import gate_edits
from asrsnap.gate.last_run import run_new_side
from asrsnap.gate.sides import RUN, SNAPSHOTS, Source, parse_side
from asrsnap.gate.state import environment_notes, load_states, partial_notes
from asrsnap.judge.comparison import Comparison
from asrsnap.judge.matrix import build_matrix
from asrsnap.judge.models import judge_model
from asrsnap.judge.new_side import NewSide, Output
from asrsnap.judge.snapshotting import take_snapshot
from asrsnap.project import Project
from asrsnap.records.bench import BenchResult
from asrsnap.records.clip import Clip, select
from asrsnap.records.snapshot import SnapshotSet
from asrsnap.records.transcript import Recognition
from asrsnap.settings.params import Settings, parse_settings
from asrsnap.wording import quoted, suggestion


def compare(
    project: Project, sides: Sequence[str] = (), models: Sequence[str] = (), slices: Sequence[str] = ()
) -> Comparison:
    if tuple(sides) in ((), (SNAPSHOTS,), (SNAPSHOTS, RUN)):
        return _pending(project, models, slices)
    old = parse_side(project, sides[0])
    new = parse_side(project, sides[1] if sides[1:] else SNAPSHOTS)
    params, place = new.text("params.yaml")
    settings = parse_settings(params, place) if params else project.settings
    results = {}
    for one, other in _pairs(project, old, new, models):
        name = other if one == other else f"{one} -> {other}"
        stored, new_side = _as_snapshots(project, old, one, settings), _as_new_side(project, new, other, slices)
        result = judge_model(name, stored, new_side, settings.normalizer.style, settings.policy(other))
        results[name] = replace(result, notes=partial_notes(new_side))
    benches = [*_baseline_changes(old, new, settings), *([] if new.commit else last_results(project))]
    return Comparison(
        old.label,
        new.label if sides[1:] else "working tree",
        results,
        notes=environment_notes(),
        edits=list(gate_edits(old, new)) if (old.root, old.commit) != (new.root, new.commit) else [],
        matrix=build_matrix(results),
        benches=[bench for bench in benches if bench.model in results],
    )


def _pending(project: Project, models: Sequence[str], slices: Sequence[str]) -> Comparison:
    results = {state.name: state.result for state in load_states(project, models, slices or None)}
    benches = [bench for bench in last_results(project) if bench.model in results]
    return Comparison(SNAPSHOTS, RUN, results, True, environment_notes(), matrix=build_matrix(results), benches=benches)


def _pairs(project: Project, old: Source, new: Source, wanted: Sequence[str]) -> list[tuple[str, str]]:
    in_old, in_new = (list(project.settings.models if side.is_run else side.sets) for side in (old, new))
    for side, known in ((old, in_old), (new, in_new)):
        if side.model and side.model not in known:
            raise AsrsnapError(
                f"{side.label}: there is no model {quoted(side.model)} there. {suggestion(side.model, known)}"
            )
    if either := old.model or new.model:
        return [(old.model or either, new.model or either)]
    known = list(dict.fromkeys([*in_new, *in_old]))
    for name in set(wanted) - set(known):
        raise AsrsnapError(f"Neither side has a model {quoted(name)}. {suggestion(name, known)}")
    if not known:
        raise AsrsnapError("Neither side has any snapshots. Make them with `dvc repro` and `pytest --snapshot-update`.")
    return [(name, name) for name in wanted or known]


def _as_snapshots(project: Project, side: Source, model: str, settings: Settings) -> SnapshotSet:
    if not side.is_run:
        return side.sets.get(model, SnapshotSet())
    run, style = _as_new_side(project, side, model, ()), settings.normalizer.style
    for clip, problem in run.problems.items():
        raise AsrsnapError(f"{model} / {clip}: {problem}")
    snapshots = {
        c.id: take_snapshot(c, run.outputs[c.id].transcripts[0], run.outputs[c.id].audio, style) for c in run.clips
    }
    return SnapshotSet(snapshots, provenance=run.provenance)


def _as_new_side(project: Project, side: Source, model: str, slices: Sequence[str]) -> NewSide:
    if side.is_run:
        return run_new_side(project, model, slices or None) if model in project.settings.models else NewSide([])
    stored, listed = side.sets.get(model, SnapshotSet()), {clip.id: clip for clip in side.clips}
    clips = [
        listed.get(name) or Clip(name, text=s.reference, language=s.language) for name, s in stored.snapshots.items()
    ]
    clips += [listed.get(name) or Clip(name) for name in stored.unreadable]
    chosen = {clip.id: clip for clip in select(clips, slices)} if clips else {}
    heard = {
        name: Output((Recognition(s.transcript),), s.audio) for name, s in stored.snapshots.items() if name in chosen
    }
    return NewSide(
        list(chosen.values()), heard, stored.unreadable, stored.provenance, [c for c in clips if c.id not in chosen]
    )


def _baseline_changes(old: Source, new: Source, settings: Settings) -> Iterator[BenchResult]:
    for (model, machine), now in new.baselines.items():
        if (then := old.baselines.get((model, machine))) != now:
            comparable = then.figures if then and then.workload == now.workload else {}
            figures = judge_figures(now.figures, comparable, allowed=settings.bench.worse_by, limits={})
            yield BenchResult(model, machine, "old baseline" if comparable else "", figures, now.errors)
