"""How often the gate is wrong at each size of suite, on transcripts that others have published.

    python -m benchmarks.verdicts.sizes PUBLISHED

PUBLISHED has a folder for each recognizer, with clips.csv, baseline.jsonl, and a file for each change under pass/ or
fail/. Every change is judged both ways, since undoing a harmless change is harmless too.
"""

import random
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from benchmarks.verdicts.whole_suites import print_markdown

from asrsnap.corpus.manifest import clips_of, parse_manifest
from asrsnap.corpus.transcripts import read_transcripts
from asrsnap.judge.model import judge_transcripts
from asrsnap.judge.results import ModelResult
from asrsnap.judge.tolerances import Rules
from asrsnap.records.clip import Clip
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.transcript import Transcript

SIZES = (50, 200, 1000)  # clips
DRAWS = 10

Texts = Mapping[str, Transcript]


def judge(clips: Sequence[Clip], old: Texts, new: Texts) -> ModelResult:
    """By the words alone, since publishers tidy their output in different ways."""
    return judge_transcripts("main", clips, old=old, new=new, style=NormalizerOptions(), rules=Rules(formatting=False))


def _suites(clips: Sequence[Clip], size: int) -> list[Sequence[Clip]]:
    if len(clips) <= size:
        return [clips] if len(clips) == size else []
    chance = random.Random(0)
    return [chance.sample(clips, size) for _ in range(DRAWS)]


def _trials(published: Path) -> Iterator[tuple[str, bool, list[Clip], Texts, Texts]]:
    """Each change's name, whether it is harmless, its clips, and its two sides."""
    for path in sorted(published.glob("*/*/*.jsonl")):
        folder = path.parents[1]
        clips = clips_of(parse_manifest((folder / "clips.csv").read_text("utf-8")))
        old, new = (read_transcripts(file, file.name) for file in (folder / "baseline.jsonl", path))
        yield f"{folder.name}, {path.stem}", path.parent.name == "pass", clips, old, new


def print_sizes(published: Path) -> None:
    judged: Counter[tuple[object, bool]] = Counter()
    failed: Counter[tuple[object, bool]] = Counter()
    wrong: Counter[str] = Counter()
    for name, harmless, clips, old, new in _trials(published):
        suites = [(size, suite) for size in SIZES for suite in _suites(clips, size)]
        for size, suite in [*suites, ("all", clips)]:
            for sides in [(old, new), (new, old)] if harmless else [(old, new)]:
                passed = judge(suite, *sides).passed
                judged[size, harmless] += 1
                failed[size, harmless] += not passed
                wrong[f"{name}, {size} clips"] += passed != harmless

    def share(size: object, harmless: bool) -> str:
        return f"{failed[size, harmless]} of {judged[size, harmless]}"

    rows = [[str(size), share(size, harmless=True), share(size, harmless=False)] for size in (*SIZES, "all")]
    print_markdown(["Clips", "False alarms", "Harmful changes caught"], rows)
    print("\nWrong verdicts:", *(f"{name}: {count}" for name, count in (+wrong).items()), sep="\n  ")


if __name__ == "__main__":
    print_sizes(Path(sys.argv[1]))
