"""How often the speed gate is right, wrong or unproven, for an unchanged model and for one that does 30% more work.

Each trial starts new processes for three models and times them in turns. The unchanged model and the slower one are
each judged against the first, as with --against. They are also judged against the first model's figures from each of
the other trials, as against a baseline, so that the result does not hang on the luck of a single one.
"""

import json
import os
from collections import Counter
from itertools import permutations
from typing import NamedTuple

from benchmarks.common import report
from benchmarks.scale import project_with_audio

from asrsnap.bench.rule import judge_figures, machine_drift
from asrsnap.bench.timing import Measurements, measure
from asrsnap.bench.verdict import workload
from asrsnap.engines.registry import make_engine
from asrsnap.project import Project
from asrsnap.records.bench import BenchResult
from asrsnap.settings import BenchSettings

TRIALS = 10  # of each function
MOST_WRONG = 1 / 20
STEPS = {"accepted": 10, "unchanged": 10, "slower": 13}
# Real arithmetic and not a sleep, so that they feel the machine's noise as a model would.
MODELS = """
import numpy

LAYER = numpy.random.default_rng(0).random((512, 512), dtype="float32")

def matrix_products(samples, steps, **_):
    return str([(LAYER @ LAYER).sum() for _ in range(steps)])

def python_loop(samples, steps, **_):
    return str(sum(number * number for number in range(10_000 * steps)))
"""


class Trial(NamedTuple):
    accepted: Measurements
    unchanged: Measurements
    slower: Measurements


def sensitivity(root, arguments):
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle threads would spin through the next model's turn
    in_turns, against_baselines = [], []
    for function in ("matrix_products", "python_loop"):
        project = three_models(root / function, function, seconds=arguments.seconds)
        trials = [trial(project) for _ in range(TRIALS)]
        in_turns += trials
        against_baselines += [new._replace(accepted=old.accepted) for old, new in permutations(trials, 2)]
    report_trials(in_turns, in_turns=True)
    report_trials(against_baselines, in_turns=False)


def three_models(root, function, *, seconds):
    project_with_audio(root, 2, 1)
    (root / "model.py").write_text(MODELS)
    models = {
        name: {"engine": "python", "source": f"model:{function}", "options": {"arguments": {"steps": steps}}}
        for name, steps in STEPS.items()
    }
    (root / "params.yaml").write_text(json.dumps({"models": models, "bench": {"seconds": seconds}}))
    return Project(root)


def trial(project):
    engines = [make_engine(name, project.settings.models[name], project.root) for name in Trial._fields]
    return Trial(*measure(project, engines, workload(project, "accepted")))


def report_trials(trials, *, in_turns):
    for model, right, wrong in (("unchanged", "pass", "fail"), ("slower", "fail", "pass")):
        verdicts = Counter(verdict(one, model, in_turns=in_turns) for one in trials)
        title = f"bench {'in turns' if in_turns else 'against a baseline'}, {model} model, share of wrong verdicts"
        detail = f"of {len(trials)}: {verdicts[right]} right, {verdicts['unproven']} unproven, {verdicts[wrong]} wrong"
        report(title, verdicts[wrong] / len(trials), detail, most=MOST_WRONG)


def verdict(trial, model, *, in_turns):
    """The gate's, over every figure."""
    new, old = getattr(trial, model), trial.accepted
    drift = None if in_turns else machine_drift(new.yardstick, old.yardstick)
    figures = judge_figures(new.figures, old.figures, allowed=BenchSettings().worse_by, limits={}, drift=drift)
    return BenchResult(model, machine="", against="", figures=figures, errors={}).verdict
