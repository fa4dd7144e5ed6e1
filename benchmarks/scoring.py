"""`asrsnap score` beside the usual way to get a word error rate: jiwer, with Whisper's normalizer."""

import random
import resource
import statistics

from benchmarks.common import command, medians_in_turns, report
from benchmarks.scale import sentences, write_texts

PAIRS = 100_000
NAMES = 10_000
PEER_SCORER = """
import json, jiwer
from whisper_normalizer.english import EnglishTextNormalizer
normalize = EnglishTextNormalizer()
sides = ([normalize(json.loads(line)["text"]) for line in open(name)] for name in ("ref.jsonl", "main.jsonl"))
print(jiwer.wer(*sides))
"""


def score(root, arguments):
    rows = list(sentences(PAIRS))
    write_texts(root / "ref.jsonl", ((clip, reference) for clip, reference, _ in rows))
    write_texts(root / "main.jsonl", ((clip, transcript) for clip, _, transcript in rows))
    scoring = ["asrsnap", "score", "ref.jsonl", "main.jsonl", "--language", "en", "--format", "json"]
    ours, peer = medians_in_turns(
        arguments.repeats, (root, *scoring), (root, "python", "-c", PEER_SCORER), warm_up=False
    )
    detail = f"{ours:.1f} s against {peer:.1f} s, medians of {arguments.repeats}"
    report(f"score on {PAIRS:,} pairs, times as fast as jiwer", peer / ours, detail, least=10)

    (root / "names.txt").write_text("\n".join(names(rows)))
    with_names = [*scoring, "--keyword-file", "names.txt"]
    rounds = [(cpu_seconds(root, scoring), cpu_seconds(root, with_names)) for _ in range(arguments.repeats)]
    plain, listed = map(statistics.median, zip(*rounds, strict=True))
    detail = f"{listed:.1f} s of CPU against {plain:.1f} s, medians of {arguments.repeats}"
    report(f"score with {NAMES:,} keywords, over without", listed / plain, detail, most=1.2)


def names(rows):
    """A tenth are rare words of the references, so about one clip in three has a name. A fifth have two words."""
    chance = random.Random(2)
    spoken = list(dict.fromkeys(word for _, reference, _ in rows for word in reference.split()))
    listed = chance.sample(spoken[1000:], NAMES // 10)
    while len(listed) < NAMES:
        words = ("".join(chance.choices("abcdefghilmnoprstu", k=8)) for _ in range(1 + (len(listed) % 5 == 0)))
        listed.append(" ".join(words).title())
    return listed


def cpu_seconds(root, words):
    """Of a command and its workers."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command(root, *words)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
