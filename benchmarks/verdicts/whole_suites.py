"""The verdict on each change, over all the clips that were recorded."""

from collections.abc import Sequence

from benchmarks.verdicts.judging import Evidence, Recordings, Trial

from asrsnap.judge.results import WHOLE
from asrsnap.wording import percent, points


def print_markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(f"| {' | '.join(header)} |")
    print("|---" * len(header) + "|")
    for row in rows:
        print(f"| {' | '.join(row)} |")


def title_of(recordings: Recordings) -> str:
    return f"{recordings.subject.name}, {len(recordings.clips)} clips"


def print_verdicts(subjects: Sequence[Recordings]) -> None:
    """A wrong verdict is in bold, and a change that was held out from fitting has a star."""
    for recordings in subjects:
        print(f"{title_of(recordings)}:\n")
        header = ["Change", "Tokens changed", "Error rate, points", "Should", *(one.value for one in Evidence)]
        print_markdown(header, [_row(recordings, trial) for trial in recordings.trials])
        print()


def _row(recordings: Recordings, trial: Trial) -> list[str]:
    results = [recordings.judge(trial, evidence) for evidence in Evidence]
    whole = results[0].sets[WHOLE]
    verdicts = [result.verdict if result.passed == trial.harmless else f"**{result.verdict}**" for result in results]
    name = f"{trial.name} *" if trial.held_out else trial.name
    return [name, percent(whole.changed.rate), points(whole.rise), "pass" if trial.harmless else "fail", *verdicts]
