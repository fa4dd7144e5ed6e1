"""The verdict benchmark: does the gate pass harmless changes to real models, and fail harmful ones?

    python -m benchmarks.verdicts SPEECH OUT [--clips 120]

SPEECH is a folder with manifest.csv. What the models write is kept in OUT, so that a second run only judges.
"""

import argparse
from pathlib import Path

from benchmarks.verdicts.changes import SUBJECTS
from benchmarks.verdicts.judging import Recordings
from benchmarks.verdicts.recording import record
from benchmarks.verdicts.small_suites import print_failing_fast, print_picks, print_small_suites
from benchmarks.verdicts.whole_suites import print_verdicts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("speech", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--clips", type=int, default=120, help="record this many first; 0 judges what is there")
    arguments = parser.parse_args()
    if arguments.clips:
        record(arguments.speech, arguments.out, SUBJECTS, arguments.clips)
    every = [Recordings(subject, arguments.speech, arguments.out) for subject in SUBJECTS]
    recorded = [recordings for recordings in every if recordings.clips]
    for print_table in (print_verdicts, print_small_suites, print_picks, print_failing_fast):
        print_table(recorded)
        print()


if __name__ == "__main__":
    main()
