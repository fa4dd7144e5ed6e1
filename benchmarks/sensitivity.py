"""How often the speed gate passes an unchanged model, and how often it fails one that does 30% more work.

Each trial starts new processes for three models and times them in turns, as `asrsnap bench` does. The unchanged model
and the slower one are each judged against a baseline, and against the first model as with --against. The baseline is
the first model's figures from the trial before, so that the result does not hang on the luck of a single one.
"""

import json
from collections import Counter

from benchmarks.common import command, report
from benchmarks.scale import project_with_audio

from asrsnap.bench.baselines import baselines_in
from asrsnap.bench.benching import workload
from asrsnap.bench.rule import judge_figures
from asrsnap.bench.timing import measure
from asrsnap.engines.registry import make_engine
from asrsnap.project import Project

TRIALS = 20
# Real arithmetic and not a sleep, so that it feels the machine's noise as a model would.
MODEL = "def hear(samples, steps, **_):\n    return str(sum(step * step for step in range(steps)))\n"
STEPS = {"accepted": 100_000, "unchanged": 100_000, "slower": 130_000}


def sensitivity(root, _, trials=TRIALS):
    project = project_with_baseline(root)
    (baseline,) = baselines_in(project.snapshots).values()
    engines = [make_engine(name, model, root) for name, model in project.settings.models.items()]
    failures = Counter()
    for _ in range(trials):
        accepted, unchanged, slower = measure(project, engines, workload(project, "accepted"))
        for name, new in (("unchanged", unchanged), ("slower", slower)):
            failures["its baseline", name] += fails(project, new, baseline, paired=False)
            failures["another model", name] += fails(project, new, accepted, paired=True)
        baseline = accepted
    for old in ("its baseline", "another model"):
        passed, caught = trials - failures[old, "unchanged"], failures[old, "slower"]
        report(f"bench against {old}, unchanged passed", passed / trials, f"{passed} of {trials}", least=0.95)
        report(f"bench against {old}, 30% slower caught", caught / trials, f"{caught} of {trials}", least=0.95)


def project_with_baseline(root):
    project_with_audio(root, 2, 1)
    (root / "model.py").write_text(MODEL)
    models = {
        name: {"engine": "python", "source": "model:hear", "options": {"arguments": {"steps": steps}}}
        for name, steps in STEPS.items()
    }
    (root / "params.yaml").write_text(json.dumps({"models": models}))
    command(root, "asrsnap", "bench", "accepted", "--update")
    return Project(root)


def fails(project, new, old, *, paired):
    """The gate's verdict, over every figure and with the default settings."""
    figures = judge_figures(new.figures, old.figures, allowed=project.settings.bench.worse_by, limits={}, paired=paired)
    return any(figure.failure for figure in figures)
