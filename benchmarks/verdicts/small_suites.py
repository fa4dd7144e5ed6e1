"""How much a few clips can tell: random small suites, `pick`, and `--fail-fast`."""

import random
from collections.abc import Sequence
from statistics import fmean, median

from benchmarks.verdicts.judging import Evidence, Recordings, Trial
from benchmarks.verdicts.whole_suites import print_markdown, title_of

from asrsnap.commands.pick import pick_clips
from asrsnap.commands.run.fail_fast import covering_order, failing_clips, failing_sets
from asrsnap.gate.state import ModelState
from asrsnap.judge.sides import NewSide
from asrsnap.judge.tolerances import Policy, Rules, Tolerance
from asrsnap.records.normalizer import NormalizerOptions

SUITE = 10  # clips
PICKED = 12
DRAWS = 30


def print_small_suites(subjects: Sequence[Recordings]) -> None:
    rows = []
    for recordings in subjects:
        chance = random.Random(0)
        suites = [chance.sample(recordings.clips, SUITE) for _ in range(DRAWS)]
        for evidence in Evidence:
            failures = {True: [], False: []}  # by whether the change is harmless
            for trial in recordings.trials:
                results = [recordings.judge_small_suite(trial, evidence, suite) for suite in suites]
                failures[trial.harmless] += [not result.passed for result in results]
            caught, false_alarms = fmean(failures[False]), fmean(failures[True])
            rows.append([title_of(recordings), evidence.value, f"{caught:.0%}", f"{false_alarms:.0%}"])
    print(f"{DRAWS} random suites of {SUITE} clips:\n")
    print_markdown(["Drawn from", "Evidence", "Harmful changes caught", "False alarms"], rows)


def print_picks(subjects: Sequence[Recordings]) -> None:
    rows = []
    for recordings in subjects:
        seconds = _durations(recordings)
        picked, _ = pick_clips(recordings.clips, count=PICKED, kept=[], seconds=seconds)
        chance = random.Random(0)
        drawn = [chance.sample(list(seconds), PICKED) for _ in range(DRAWS)]
        trials = [*recordings.trials, *recordings.narrow_trials()]
        harmless = [trial for trial in trials if trial.harmless]
        caught_by_all = [
            one for one in trials if not one.harmless and not recordings.judge(one, Evidence.LOG_PROBS).passed
        ]
        for how, slices in (("picked", [picked]), ("random", drawn)):
            caught = _mean_failures(recordings, caught_by_all, slices)
            false_alarms = _mean_failures(recordings, harmless, slices)
            time = fmean(_share_of_time(recordings, ids) for ids in slices)
            figures = [f"{caught:.3g} of {len(caught_by_all)}", f"{false_alarms:.2g} of {len(harmless)}", f"{time:.0%}"]
            rows.append([title_of(recordings), how, *figures])
    print(f"A slice of {PICKED} clips, against the harmful changes that all the clips catch:\n")
    print_markdown(["From", "Slice", "Caught", "False alarms", "Time"], rows)


def print_failing_fast(subjects: Sequence[Recordings]) -> None:
    rows = []
    for recordings in subjects:
        shares = {one.name: _share_until_certain(recordings, one) for one in recordings.trials if not one.harmless}
        slowest = max(shares, key=shares.get)
        figures = [
            f"{shares['weights-4-bit']:.0%}",
            f"{median(shares.values()):.0%}",
            f"{shares[slowest]:.0%} ({slowest})",
        ]
        rows.append([title_of(recordings), *figures])
    print("The share of a run that `--fail-fast` takes to stop, a clip at a time:\n")
    print_markdown(["Model", "Weights in 4 bits", "The median harmful change", "The slowest"], rows)


def _durations(recordings: Recordings) -> dict[str, float]:
    return {clip: line["duration"] for clip, line in recordings.baseline.items()}


def _share_of_time(recordings: Recordings, ids: Sequence[str]) -> float:
    seconds = {clip: line["seconds"] for clip, line in recordings.baseline.items()}
    return sum(seconds[clip] for clip in ids) / sum(seconds.values())


def _mean_failures(recordings: Recordings, trials: Sequence[Trial], slices: Sequence[Sequence[str]]) -> float:
    return fmean(sum(not recordings.judge_slice(trial, ids).passed for trial in trials) for ids in slices)


def _share_until_certain(recordings: Recordings, trial: Trial) -> float:
    outputs = {}
    policy = Policy(Tolerance(), "", Rules())
    state = ModelState("", recordings.stored, NewSide(recordings.clips, outputs), NormalizerOptions(), policy)
    for clip in covering_order(recordings.clips, _durations(recordings)):
        outputs[clip.id] = trial.outputs[clip.id]
        if failing_clips(state, [clip.id]) or failing_sets(state):
            break
    return _share_of_time(recordings, list(outputs))
