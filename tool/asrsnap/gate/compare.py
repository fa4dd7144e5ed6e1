"""`asrsnap diff`: any two sides, into one Comparison."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from asrsnap.bench.rule import judge_figures, machine_drift
from asrsnap.bench.verdict import last_results
from asrsnap.corpus.manifest import cells_of
from asrsnap.corpus.tracking import uses_dvc
from asrsnap.errors import AsrsnapError
from asrsnap.gate.sides import RUN, SNAPSHOTS, Source, as_new_side, as_old_side, parse_side, parse_sides
from asrsnap.gate.state import ModelState, load_states, run_new_side, state_of
from asrsnap.judge.changes import errors_by_passage
from asrsnap.judge.ranking import Passages, Ranking, rank
from asrsnap.judge.results import Comparison, GateEdit, ModelResult
from asrsnap.judge.rules.words import Preset
from asrsnap.project import Project
from asrsnap.records.bench import BenchResult
from asrsnap.records.clip import Clip
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.provenance import changes_between, differences
from asrsnap.records.snapshot import SnapshotSet
from asrsnap.run.record import run_path
from asrsnap.run.staleness import REFRESH
from asrsnap.scoring.normalizer import normalizer_for, reference_tokens
from asrsnap.settings import Settings, environment_notes, parse_settings
from asrsnap.wording import quoted, suggestion

_SECTIONS = ("tolerance", "normalizer", "keyword_file", "bench")  # of params.yaml: those that decide a verdict
# Settings that let a clip off are worth a topic of their own.
_TOPICS_BY_KEY = {"excuse": "excuse", "known_failure": "known failure"}


class ModelPair(NamedTuple):
    """A model on the old side, and the one on the new side that it is compared with."""

    old: str
    new: str

    @property
    def name(self) -> str:
        return self.new if self.old == self.new else f"{self.old} -> {self.new}"


def compare(
    project: Project,
    sides: Sequence[str] = (),
    models: Sequence[str] = (),
    slices: Sequence[str] = (),
    *,
    preset: Preset | None = None,
) -> Comparison:
    """With no sides, the snapshots against the run. With one, that side against the working tree."""
    if tuple(sides) in ((), (SNAPSHOTS,), (SNAPSHOTS, RUN)):
        return _pending(project, models=models, slices=slices, preset=preset)
    if len(sides) > 1:
        old, new = parse_sides(project, *sides)
    else:
        old, new = parse_side(project, sides[0]), Source("working tree", project.root)
    comparison = _between(project, old=old, new=new, models=models, slices=slices, preset=preset)
    if len(sides) > 1 or old.is_run:
        return comparison
    # Tolerated changes are never written, so no two sets of snapshots can show them.
    fresh_run, notes = _fresh_run(project, new, [old.model] if old.model else models, slices=slices, preset=preset)
    return replace(comparison, fresh_run=fresh_run, notes=[*comparison.notes, *notes])


def _pending(project: Project, *, models: Sequence[str], slices: Sequence[str], preset: Preset | None) -> Comparison:
    states = load_states(project, models, slices or None)
    if preset:
        states = [replace(state, policy=project.settings.policy(state.name, preset)) for state in states]
    results = {state.name: state.result for state in states}
    return Comparison(
        old_label=SNAPSHOTS,
        new_label=RUN,
        models=results,
        style=project.settings.style,
        pending=True,
        uses_dvc=uses_dvc(project.root),
        notes=environment_notes(),
        ranking=_ranking(results, project.settings.style),
        benches=[bench for bench in last_results(project) if bench.model in results],
    )


def _between(
    project: Project, *, old: Source, new: Source, models: Sequence[str], slices: Sequence[str], preset: Preset | None
) -> Comparison:
    """Two sides, judged under the new side's normalizer and tolerances."""
    if new.is_run:
        project.check_overrides()
    params = new.text("params.yaml")
    settings = (
        parse_settings(params, new.place("params.yaml"), read=new.text, is_history=True) if params else project.settings
    )
    style = settings.style
    results = {}
    is_choice = False
    for pair in _pairs(project, old=old, new=new, wanted=models):
        policy = settings.policy(pair.new, preset)
        is_choice = pair.old != pair.new and not preset and not policy.whole.is_no_worse
        result = ModelState(
            name=pair.name,
            stored=as_old_side(project, old, pair.old, style),
            new_side=as_new_side(project, new, pair.new, slices),
            style=style,
            policy=policy,
        ).result
        results[pair.name] = replace(result, two_models=pair if pair.old != pair.new else None)
    has_same_files = old.root == new.root and old.commit == new.commit
    benches = [] if has_same_files else list(_baseline_changes(old, new, settings))
    if not new.commit and new.saved is None:
        benches += last_results(project)
    return Comparison(
        old_label=old.label,
        new_label=new.label,
        models=results,
        style=style,
        notes=environment_notes(),
        edits=[] if has_same_files else gate_edits(old, new),
        ranking=_ranking(results, style),
        is_choice=is_choice,
        uses_dvc=uses_dvc(project.root),
        benches=[bench for bench in benches if bench.model in results],
    )


def _ranking(models: Mapping[str, ModelResult], style: NormalizerOptions) -> Ranking:
    """The models' new transcripts side by side, if several models have any with a reference."""
    if len(models) < 2:
        return {}
    systems = {name: passages for name, model in models.items() if (passages := _passages(model, style))}
    if len(systems) < 2:
        return {}
    sets = models[next(iter(systems))].sets
    return rank(systems, {name: [clip.id for clip in one.members] for name, one in sets.items()})


def _passages(model: ModelResult, style: NormalizerOptions) -> Passages:
    passages = {}
    for result in model.clips.values():
        if result.new and result.new.counts:
            reference = reference_tokens(result.clip.text, normalizer_for(style, result.clip.language))
            passages[result.id] = errors_by_passage(reference, result.new.tokens)
    return passages


def _fresh_run(
    project: Project, working_tree: Source, wanted: Sequence[str], *, slices: Sequence[str], preset: Preset | None
) -> tuple[Comparison | None, list[str]]:
    """The working tree's snapshots against each last run that is fresh, and a note for each that is not."""
    results: dict[str, ModelResult] = {}
    notes = []
    for name in project.settings.models:
        if (wanted and name not in wanted) or not run_path(project, name).exists():
            continue
        try:
            new_side = run_new_side(project, name, slices or None)
        except AsrsnapError:
            new_side = None  # two sets of snapshots can be compared whatever is wrong with the model's entry
        if new_side and new_side.clips and not new_side.problems:
            project.check_overrides()
            stored = working_tree.sets.get(name, SnapshotSet())
            results[name] = state_of(project, name, stored, new_side, preset).result
        else:
            notes.append(f"The last run of {name} is stale or failed, so only its snapshots were compared.")
    return Comparison(SNAPSHOTS, RUN, results, pending=True) if results else None, notes


def _pairs(project: Project, *, old: Source, new: Source, wanted: Sequence[str]) -> list[ModelPair]:
    in_old, in_new = _models_in(project, old), _models_in(project, new)
    named = old.model or new.model
    if named:
        return [ModelPair(old.model or named, new.model or named)]
    # A saved run of one model says nothing about the others, so they do not count as added or removed.
    in_saved = [name for side in (new, old) for name in side.saved or ()]
    known = list(dict.fromkeys(in_saved or [*in_new, *in_old]))
    unknown = [name for name in wanted if name not in known]
    if unknown:
        raise AsrsnapError(f"Neither side has a model {quoted(unknown[0])}. {suggestion(unknown[0], known)}")
    if not known:
        raise AsrsnapError(f"Neither side has any snapshots. {REFRESH} Then accept with `pytest --snapshot-update`.")
    if in_saved and not wanted and len(in_old) == len(in_new) == 1:
        return [ModelPair(in_old[0], in_new[0])]
    return [ModelPair(name, name) for name in wanted or known]


def _models_in(project: Project, side: Source) -> list[str]:
    """The side's models. One that the side names has to be among them."""
    if side.saved is not None:
        models = list(side.saved)
    elif side.is_run:
        models = list(project.settings.models)
    else:
        models = list(side.sets)
    if side.model and side.model not in models:
        hint = suggestion(side.model, models)
        raise AsrsnapError(f"{side.label}: there is no model {quoted(side.model)} there. {hint}")
    return models


def _baseline_changes(old: Source, new: Source, settings: Settings) -> Iterator[BenchResult]:
    for (model, machine), now in new.baselines.items():
        then = old.baselines.get((model, machine))
        if then == now:
            continue
        comparable = then.figures if then and then.workload == now.workload else {}
        drift = machine_drift(now.yardstick, then.yardstick if then else [])
        figures = judge_figures(now.figures, comparable, allowed=settings.bench.worse_by, limits={}, drift=drift)
        against = "old baseline" if comparable else ""
        yield BenchResult(model=model, machine=machine, against=against, figures=figures, errors=now.errors)


def gate_edits(old: Source, new: Source) -> list[GateEdit]:
    """What differs in the settings, the models, clips.csv and the accepted alternatives."""
    project_is_new = not old.params and not old.clips
    if project_is_new:
        return []
    return [edit for find in (_settings, _keywords, _removed_models, _clips, _alternatives) for edit in find(old, new)]


def _settings(old: Source, new: Source) -> Iterator[GateEdit]:
    for section in _SECTIONS:
        before = {section: old.params.get(section) or {}}
        after = {section: new.params.get(section) or {}}
        for change in changes_between(before, after):
            keys = change.subject.split(".")
            topic = _TOPICS_BY_KEY.get(keys[-1], section)
            is_public = topic == "tolerance" and {"clips", "slices"}.isdisjoint(keys)
            yield GateEdit(topic, str(change).removeprefix(f"{section}."), is_public=is_public)


def _keywords(old: Source, new: Source) -> Iterator[GateEdit]:
    name = old.params.get("keyword_file")
    if isinstance(name, str) and name == new.params.get("keyword_file"):
        before, after = (set(map(str.strip, side.text(name).splitlines())) for side in (old, new))
        yield from (GateEdit("removed keyword", name, quoted(keyword)) for keyword in sorted(before - after - {""}))


def _removed_models(old: Source, new: Source) -> Iterator[GateEdit]:
    kept = new.params.get("models") or ()
    for model in old.params.get("models") or ():
        if model not in kept:
            yield GateEdit("removed model", str(model))


def _clips(old: Source, new: Source) -> Iterator[GateEdit]:
    new_clips = {clip.id: clip for clip in new.clips}
    for before in old.clips:
        after = new_clips.get(before.id)
        if not after:
            yield GateEdit("removed clip", before.id)
        elif after != before:
            yield from _edited_clip(before, after)


def _edited_clip(before: Clip, after: Clip) -> Iterator[GateEdit]:
    if after.text != before.text:
        yield GateEdit("reference", before.id, f"{quoted(before.text)} -> {quoted(after.text)}")
    other_cells = differences(cells_of(before) | {"text": ""}, cells_of(after) | {"text": ""})
    if other_cells:
        yield GateEdit("clips.csv", before.id, "; ".join(other_cells))


def _alternatives(old: Source, new: Source) -> Iterator[GateEdit]:
    """The transcripts that are newly accepted beside a snapshot's own."""
    for model, stored in new.sets.items():
        old_snapshots = old.sets[model].snapshots if model in old.sets else {}
        for clip, snapshot in stored.snapshots.items():
            already_accepted = old_snapshots[clip].also if clip in old_snapshots else ()
            for text in snapshot.also:
                if text not in already_accepted:
                    yield GateEdit("also accepted", f"{model}/{clip}", quoted(text))
