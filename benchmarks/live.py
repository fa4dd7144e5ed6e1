"""Whether the gate names each fault of a live recognizer, and passes it when nothing is wrong.

PocketSphinx decodes the clips once. Its real partial results are then replayed, with a fault or without one, both as a
`python` generator and behind a server in each dialect, since decoding again would not keep up with real time.
"""

import csv
import json
import multiprocessing
import os
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from functools import partial
from itertools import repeat
from pathlib import Path
from statistics import median_low

import numpy as np
from benchmarks.common import report
from click.testing import CliRunner

from asrsnap.audio.samples import RATE, decode, encode
from asrsnap.commands import commands
from asrsnap.gate.compare import compare
from asrsnap.judge.results import WHOLE
from asrsnap.project import Project
from asrsnap.wording import percent

ROOT = Path(__file__).parents[1]
SHARED_FILES = [
    ROOT / "benchmarks/live_faults.py",
    ROOT / "benchmarks/live_models.py",
    ROOT / "tests/sphinx_listener.py",
]
UNCHANGED_RUNS = 10  # in each dialect
RUNS_AT_ONCE = 5  # each mostly waits for its audio to be spoken
TRIES = 3  # of a run that says the machine was too busy
HELD_BACK = 2  # the last words that the server keeps to itself, since a delta cannot be taken back
SHORT_CLIPS = ["pharmacy/dose-1", "pharmacy/food", "bank/transfer-1", "bank/refusal", "bank/closed", "desk/time"]
SHORT_CLIPS += ["desk/floor", "home/lights-on", "pharmacy/crush", "home/stop", "home/no"]
JOINED_CLIPS = ["bank/transfer-2", "home/lights-off", "bank/rate", "pharmacy/allergy", "desk/name-1", "home/yes"]

LIVE_RULES = {"live", "stall", "falls_behind", "delay_rise", "taken_back_rise"}

# Each fault, and words of the finding that must name it.
FAULTS = {
    "last_words_lost": "last words are gone",
    "repeated_at_the_joins": "doubled",
    "growing_delay": "falls further behind",
    "steady_delay": "s later",
    "stall": "stalls",
    "flicker": "taken back",
    "far_worse_live": "error rate rose",
}
SESSION_FAULTS = {"copy_of_the_first": "earlier utterance repeated", "silence_repeats": "earlier utterance repeated"}


def live(root, _):
    sys.path += [str(ROOT / "benchmarks"), str(ROOT / "tests")]
    import live_models

    base = root / "base"
    recordings = [live_models.record(samples) for samples in make_project(base)]
    (base / "recordings.json").write_text(json.dumps(recordings))
    as_a_function(base, live_models.REAL_TRIALS)
    for dialect in ("vllm", "openai"):
        behind_a_server(base, dialect, recordings)
    live_against_offline(base)


def make_project(root):
    """Short clips, with silence third, and one long clip made of several. It gives their samples."""
    known = {clip.id: clip for clip in Project(ROOT).clips}

    def joined(names):
        samples = np.concatenate([decode(ROOT / "corpus" / known[name].audio) for name in names])
        return samples, " ".join(known[name].text for name in names)

    clips = [(name, *joined([name])) for name in SHORT_CLIPS]
    clips.insert(2, ("silence", np.zeros(2 * RATE, np.float32), "<silence>"))
    clips.append(("long", *joined(JOINED_CLIPS)))
    (root / "corpus").mkdir(parents=True)
    with (root / "clips.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["id", "audio", "text", "language"])
        for number, (name, samples, text) in enumerate(clips):
            (root / f"corpus/{number}.wav").write_bytes(encode(samples, "WAV"))
            table.writerow([name, f"{number}.wav", text, "en"])
    for path in SHARED_FILES:
        shutil.copy(path, root)
    print(f"{len(clips)} clips, {sum(len(samples) for _, samples, _ in clips) / RATE:.0f} s of audio")
    return [decode(root / "corpus" / clip.audio, *clip.part) for clip in Project(root).clips]


def function_model(trial):
    return {
        "engine": "python",
        "source": "live_models:live",
        "options": {"live": True, "cache": True, "arguments": {"trial": trial}},
    }


def server_model(url, trial):
    return {
        "engine": "openai",
        "source": url,
        "options": {"live": {"session": 3}, "concurrency": 5, "headers": {"X-Trial": trial}},
    }


def as_a_function(base, harmless):
    results = try_each(base, "function", function_model, [*harmless, *FAULTS], at_once=os.cpu_count())
    show("function", results, FAULTS)


def behind_a_server(base, dialect, recordings):
    import live_faults

    from live_server import live_server

    def listen(chunks, connection):
        fault = getattr(live_faults, connection.socket.request.headers["X-Trial"])
        previous = "".join(connection.transcripts[-1:])
        held_back = 0 if fault is live_faults.flicker else HELD_BACK  # a server flickers by sending its guesses
        text = ""
        for text in live_faults.replay((chunk / 32768 for chunk in chunks), recordings, fault, previous):
            words = text.split()
            yield " ".join(words[: max(0, len(words) - held_back)])
        yield text

    faults = FAULTS | SESSION_FAULTS
    with live_server(dialect, listen) as server:
        trials = [*faults, *["unchanged"] * UNCHANGED_RUNS]
        results = try_each(base, dialect, partial(server_model, server.url), trials, at_once=RUNS_AT_ONCE)
    show(f"{dialect} dialect", results, faults)
    print(f"  load average: {os.getloadavg()[1]:.1f} on {os.cpu_count()} cores", flush=True)


def try_each(base, name, model_for, trials, at_once):
    """Accept the unchanged model, and give each trial with the gate's result for it."""
    accepted = copy_with(base, name, {"main": model_for("unchanged")})
    with ProcessPoolExecutor(at_once, multiprocessing.get_context("spawn")) as workers:
        workers.submit(asrsnap, accepted, "run").result()
        workers.submit(asrsnap, accepted, "accept").result()
        folders = [copy_with(accepted, f"{name}-{n}", {"main": model_for(trial)}) for n, trial in enumerate(trials)]
        list(workers.map(asrsnap, folders, repeat("run")))
    return [(trial, compare(Project(folder)).models["main"]) for trial, folder in zip(trials, folders, strict=True)]


def copy_with(project, name, models):
    folder = shutil.copytree(project, project.with_name(name))
    (folder / "params.yaml").write_text(json.dumps({"models": models}))
    return folder


def asrsnap(folder, command):
    """Run a command in this process, which spares the machine a start-up in the middle of other runs."""
    with chdir(folder):
        for _ in range(TRIES):
            done = CliRunner().invoke(commands, [command])
            if "busy client" not in done.output:
                break
            print(f"  {folder.name}: this machine could not keep the pace, so the run is made again", flush=True)
    assert done.exit_code == 0, done.output


def show(place, results, faults):
    named = 0
    for trial, result in results:
        titles = list(dict.fromkeys(finding.title for finding in result.findings))
        named += trial in faults and any(faults[trial] in title for title in titles)
        if trial != "unchanged" or titles:
            print(f"  {trial}: {measures([result])}\n    {'; '.join(titles) or 'passes'}")
    report(f"live, {place}, faults named", named / len(faults), f"{named} of {len(faults)}", least=1)
    harmless = [result for trial, result in results if trial not in faults]
    quiet = sum(LIVE_RULES.isdisjoint(finding.rule for finding in result.findings) for result in harmless)
    passed = sum(result.passed for result in harmless)
    detail = f"{quiet} of {len(harmless)}, and {passed} pass the text rules too; at worst {measures(harmless)}"
    report(f"live, {place}, harmless runs within the live rules", quiet / len(harmless), detail, least=1)


def measures(results):
    """The worst of each thing that a live rule measures."""
    runs = [[clip.live for clip in result.clips.values()] for result in results]
    delay = max(median_low([seconds for change in run for seconds in change.later_by]) for run in runs)
    taken_back = max(sum(one.more_taken_back for one in run) / sum(len(one.new.words) for one in run) for run in runs)
    stall = max(change.longest_stall().seconds for run in runs for change in run)
    behind = max(change.trend().growth for run in runs for change in run)
    return f"delay {delay:+.2f} s, taken back {taken_back:+.0%}, stall {stall:.2f} s, falls behind {behind:.2f} s"


def live_against_offline(base):
    offline = {"engine": "python", "source": "live_models:offline", "options": {"cache": True}}
    models = {"offline": offline, "live": function_model("unchanged"), "pieces": function_model("far_worse_live")}
    folder = copy_with(base, "offline", models)
    asrsnap(folder, "run")
    for name in ("live", "pieces"):
        (result,) = compare(Project(folder), ["run:offline", f"run:{name}"], preset="no-worse").models.values()
        whole = result.sets[WHOLE]
        rates = f"{percent(whole.new.rate)} errors against {percent(whole.old.rate)}"
        print(f"{name} against offline: {rates}; {result.verdict}: {'; '.join(one.title for one in whole.findings)}")
