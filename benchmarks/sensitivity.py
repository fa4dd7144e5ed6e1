"""How often the speed gate passes an unchanged model, and how often it fails one that does 30% more work.

Each trial starts new processes for three models and times them in turns. The unchanged model and the slower one are
each judged against the first, as with --against. They are also judged against the first model's figures from each of
the other trials, as against a baseline, so that the result does not hang on the luck of a single one.
"""

import json
import os
from itertools import permutations
from typing import NamedTuple

from benchmarks.common import report
from benchmarks.scale import project_with_audio

from asrsnap.bench.timing import measure
from asrsnap.bench.verdict import Figures, judge_figures, workload
from asrsnap.engines.registry import make_engine
from asrsnap.project import Project

TRIALS = 20
TARGET = 19 / 20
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
    accepted: Figures
    unchanged: Figures
    slower: Figures


def sensitivity(root, _):
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle threads would spin through the next model's turn
    for function in ("matrix_products", "python_loop"):
        project = three_models(root / function, function)
        trials = [trial(project) for _ in range(TRIALS)]
        against_baselines = [new._replace(accepted=old.accepted) for old, new in permutations(trials, 2)]
        report_verdicts(f"{function} against another model", project, trials, paired=True)
        report_verdicts(f"{function} against a baseline", project, against_baselines, paired=False)


def three_models(root, function):
    project_with_audio(root, 2, 1)
    (root / "model.py").write_text(MODELS)
    models = {
        name: {"engine": "python", "source": f"model:{function}", "options": {"arguments": {"steps": steps}}}
        for name, steps in STEPS.items()
    }
    (root / "params.yaml").write_text(json.dumps({"models": models}))
    return Project(root)


def trial(project):
    engines = [make_engine(name, project.settings.models[name], project.root) for name in Trial._fields]
    measurements = measure(project, engines, workload(project, "accepted"))
    return Trial(*(measured.figures for measured in measurements))


def report_verdicts(title, project, trials, *, paired):
    """The gate's verdicts, over every figure and with the default settings."""

    def fails(new, old):
        figures = judge_figures(new, old, allowed=project.settings.bench.worse_by, limits={}, paired=paired)
        return any(figure.failure for figure in figures)

    passed = sum(not fails(one.unchanged, one.accepted) for one in trials)
    caught = sum(fails(one.slower, one.accepted) for one in trials)
    for what, count in (("unchanged passed", passed), ("30% slower caught", caught)):
        report(f"bench of {title}, {what}", count / len(trials), f"{count} of {len(trials)}", least=TARGET)
