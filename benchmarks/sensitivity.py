"""How often the speed gate passes an unchanged model, and how often it fails one that does 30% more work.

Each trial times both models as `asrsnap bench` does, in new processes: each alone, and then in turns with the accepted
model. The unchanged model's figures from one trial are a baseline for the others, so that the result does not hang on
the luck of a single baseline.
"""

import json
from itertools import pairwise, permutations
from typing import NamedTuple

from benchmarks.common import report
from benchmarks.scale import project_with_audio

from asrsnap.bench.benching import workload
from asrsnap.bench.laps import Figures
from asrsnap.bench.rule import judge_figures
from asrsnap.bench.timing import measure
from asrsnap.engines.registry import make_engine
from asrsnap.project import Project

TRIALS = 20
TARGET = 19 / 20
# Real arithmetic and not a sleep, so that it feels the machine's noise as a model would.
MODEL = "def hear(samples, steps, **_):\n    return str(sum(step * step for step in range(steps)))\n"
STEPS = {"accepted": 100_000, "unchanged": 100_000, "slower": 130_000}


class Trial(NamedTuple):
    accepted: Figures
    unchanged: Figures
    slower: Figures


def sensitivity(root, _):
    project = three_models(root)
    alone = [timed_alone(project)]  # the first trial's baseline
    in_turns = []
    for _ in range(TRIALS):
        alone.append(timed_alone(project))
        in_turns.append(Trial(*timed(project, *STEPS)))
    report_verdicts(project, "another model", in_turns, paired=True)
    report_verdicts(project, "the baseline of the trial before", against_baselines(pairwise(alone)), paired=False)
    report_verdicts(project, "every other trial's baseline", against_baselines(permutations(alone, 2)), paired=False)


def three_models(root):
    project_with_audio(root, 2, 1)
    (root / "model.py").write_text(MODEL)
    models = {
        name: {"engine": "python", "source": "model:hear", "options": {"arguments": {"steps": steps}}}
        for name, steps in STEPS.items()
    }
    (root / "params.yaml").write_text(json.dumps({"models": models}))
    return Project(root)


def timed(project, *names):
    engines = [make_engine(name, project.settings.models[name], project.root) for name in names]
    return [measured.figures for measured in measure(project, engines, workload(project, "accepted"))]


def timed_alone(project):
    return {name: timed(project, name)[0] for name in ("unchanged", "slower")}


def against_baselines(old_and_new):
    return [Trial(accepted=old["unchanged"], **new) for old, new in old_and_new]


def report_verdicts(project, against, trials, *, paired):
    """The gate's verdicts, over every figure and with the default settings."""

    def fails(new, old):
        figures = judge_figures(new, old, allowed=project.settings.bench.worse_by, limits={}, paired=paired)
        return any(figure.failure for figure in figures)

    passed = sum(not fails(trial.unchanged, trial.accepted) for trial in trials)
    caught = sum(fails(trial.slower, trial.accepted) for trial in trials)
    for what, count in (("unchanged passed", passed), ("30% slower caught", caught)):
        report(f"bench against {against}, {what}", count / len(trials), f"{count} of {len(trials)}", least=TARGET)
