"""`make bench`: each of asrsnap's speed targets, beside its peer in the same run."""

import argparse
import importlib
import tempfile
from pathlib import Path

NAMES = [
    "qwen_logits",
    "whisper",
    "qwen",
    "idle_run",
    "gate",
    "red_gate",
    "score",
    "diff",
    "diff_of_files",
    "memory",
    "live_revisions",
    "sensitivity",
    "live",
]
MODULES = {
    "whisper": "whisper",
    "qwen": "qwen",
    "score": "scoring",
    "sensitivity": "sensitivity",
    "live": "live",
    "qwen_logits": "qwen",
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--speech", type=Path, default=Path("clips.csv"), help="a manifest of speech for Whisper")
    parser.add_argument("--clips", type=int, default=40, help="for each model")
    parser.add_argument("--dtype", action="append", help="float32 and bfloat16 by default")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--batch", type=int, action="append", help="a batch size to try for a model's library")
    parser.add_argument("--repeats", type=int, default=3, help="of a model's run; the median counts")
    parser.add_argument("--cpu-time", action="store_true", help="time a model by CPU time, on a busy machine")
    parser.add_argument("--seconds", type=float, default=30, help="of laps, in each trial of the speed gate")
    arguments = parser.parse_args()
    for name in arguments.only or NAMES:
        with tempfile.TemporaryDirectory() as folder:
            getattr(importlib.import_module(f"benchmarks.{MODULES.get(name, 'scale')}"), name)(Path(folder), arguments)
