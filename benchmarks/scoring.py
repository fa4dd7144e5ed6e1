"""`asrsnap score` beside the usual way to get a word error rate: jiwer, with Whisper's normalizer."""

from benchmarks.common import medians_in_turns, report
from benchmarks.scale import sentences, write_texts

PAIRS = 100_000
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
    report(f"score on {PAIRS:,} pairs, times as fast as jiwer", peer / ours, detail, least=8)
