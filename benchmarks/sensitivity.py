"""How often `asrsnap bench` catches a 30% slowdown, and how often it passes an unchanged model."""

import json
import subprocess

from benchmarks.common import ENV, command, report
from benchmarks.scale import project_with_audio

TRIALS = 20
# Real arithmetic and not a sleep, so that it feels the machine's noise as a model would.
MODEL = """
import os

def work(steps):
    return str(sum(step * step for step in range(steps)))

def usual(samples, **_):
    return work(200_000)

def tested(samples, **_):
    return work(260_000 if os.environ.get("SLOW") else 200_000)
"""


def sensitivity(root, _):
    project_with_audio(root, 4, 1)
    (root / "model.py").write_text(MODEL)
    models = {name: {"engine": "python", "source": f"model:{name}"} for name in ("usual", "tested")}
    (root / "params.yaml").write_text(json.dumps({"models": models}))
    command(root, "asrsnap", "bench", "tested", "--update")
    for how, words in (("its baseline", []), ("another model", ["--against", "usual"])):
        for what, slow, status in (("30% slower caught", "1", 1), ("unchanged passed", "", 0)):
            runs = (
                subprocess.run(
                    ["asrsnap", "bench", "tested", *words], cwd=root, env=ENV | {"SLOW": slow}, capture_output=True
                )
                for _ in range(TRIALS)
            )
            right = sum(run.returncode == status for run in runs)
            report(f"bench against {how}, {what}", right / TRIALS, f"{right} of {TRIALS}", least=0.95)
