"""Large suites, of generated sentences with about 6% errors and now and then a number."""

import json
import random
import time
from statistics import median

import numpy as np
import soundfile
from benchmarks.common import best_in_turns, command, medians_in_turns, report

from asrsnap.engines.live import Display

COMMIT = ["git", "-c", "user.name=b", "-c", "user.email=b@example.com", "-c", "gc.auto=0", "commit", "-qm", "c"]
PYTEST = ["pytest", "-q"]
EMPTY_TESTS = "import pytest\n@pytest.mark.parametrize('n', range({count}))\ndef test(n): pass\n"
JIWER_ON_BOTH = """
import json, jiwer
from whisper_normalizer.english import EnglishTextNormalizer
normalize = EnglishTextNormalizer()
names = ("ref.jsonl", "old.jsonl", "new.jsonl")
said, old, new = ([normalize(json.loads(line)["text"]) for line in open(name)] for name in names)
print(jiwer.wer(said, old), jiwer.wer(said, new))
"""


def sentences(count, changed=0.0):
    """(id, reference, transcript); a share of the transcripts then gets one more change."""
    chance, later = random.Random(0), random.Random(1)
    words = ["the", "and", "it's", "of", "not", "to"]
    words += ["".join(chance.choices("abcdefghilmnoprstu", k=chance.randint(3, 9))) for _ in range(20_000)]
    weights = list(np.cumsum([1 / rank for rank in range(1, len(words) + 1)]))
    for at in range(count):
        reference = chance.choices(words, cum_weights=weights, k=chance.randint(8, 30))
        transcript = [word if chance.random() > 0.06 else chance.choice(words) for word in reference]
        if at % 10 == 0:
            reference, transcript = [*reference, "twenty", "five"], [*transcript, "25"]
        if later.random() < changed:
            transcript[3] = later.choice(words)
        yield f"s{at // 500}/c{at}", " ".join(reference), " ".join(transcript).capitalize() + "."


def write_texts(path, texts):
    path.write_text("".join(json.dumps({"id": clip, "text": text}) + "\n" for clip, text in texts))


def project(root, count, entry=None):
    root.mkdir(exist_ok=True)
    command(root, "git", "init", "-q")
    command(root, "asrsnap", "init")
    rows = list(sentences(count))
    lines = (
        f"{clip},{f'{clip}.wav' if entry else ''},{reference},en,p{at % 20}\n"
        for at, (clip, reference, _) in enumerate(rows)
    )
    (root / "clips.csv").write_text("id,audio,text,language,speaker\n" + "".join(lines))
    (root / "params.yaml").write_text(
        json.dumps({"models": {"main": entry or {"engine": "file", "source": "main.jsonl"}}})
    )
    write_texts(root / "main.jsonl", ((clip, transcript) for clip, _, transcript in rows))
    return rows


def project_with_audio(root, count, seconds):
    rows = project(root, count, {"engine": "python", "source": "model:hear", "options": {"cache": True}})
    # Each clip's first samples spell its number.
    lines = ["import json", "TEXTS = [json.loads(line)['text'] for line in open('main.jsonl')]"]
    lines.append("def hear(samples, **_): return TEXTS[round(samples[0] * 32768)]")
    (root / "model.py").write_text("\n".join(lines))
    for at, (clip, _, _) in enumerate(rows):
        (root / "corpus" / clip).parent.mkdir(exist_ok=True)
        soundfile.write(root / "corpus" / f"{clip}.wav", np.full(round(16_000 * seconds), at, np.int16), 16_000)


def idle_run(root, _):
    project_with_audio(root, 10_000, 0.25)
    command(root, "dvc", "add", "corpus")
    command(root, "asrsnap", "run")
    (root / "peer").mkdir()
    (root / "peer/dvc.yaml").write_text(json.dumps({"stages": {"peer": {"cmd": "true", "deps": ["../corpus"]}}}))
    command(root, "dvc", "repro", "peer/dvc.yaml")
    ours, repro, status = best_in_turns(
        3, (root, "asrsnap", "run"), (root, "dvc", "repro", "peer/dvc.yaml"), (root, "dvc", "status", "corpus.dvc")
    )
    detail = f"{ours:.2f} s against {repro:.2f} s for `dvc repro` of an unchanged stage (`dvc status`: {status:.2f} s)"
    report("idle run on 10,000 clips, over DVC's no-op", ours / repro, detail, most=1)


def gate(root, _):
    for count, repeats, target in ((50, 41, 1.5), (10_000, 5, 1.4)):
        ours, peer = root / f"ours-{count}", root / f"peer-{count}"
        project_with_audio(ours, count, 0.25)
        command(ours, "asrsnap", "run")
        command(ours, "asrsnap", "accept")
        peer.mkdir()
        (peer / "test_empty.py").write_text(EMPTY_TESTS.format(count=count))
        gate_seconds, peer_seconds = medians_in_turns(repeats, (ours, *PYTEST), (peer, *PYTEST))
        report(
            f"gate on {count:,} clips, over {count:,} empty tests",
            gate_seconds / peer_seconds,
            f"{gate_seconds:.2f} s against {peer_seconds:.2f} s, medians of {repeats}",
            most=target,
        )


def red_gate(root, _):
    small, medium, large = (drifted_project(root / str(count), count) for count in (50, 2000, 20_000))
    (root / "peer").mkdir()
    (root / "peer/test_empty.py").write_text(EMPTY_TESTS.format(count=50))
    rounds = [(command(small, *PYTEST, expect=1)[0], command(root / "peer", *PYTEST)[0]) for _ in range(41)]
    ours, peer = map(median, zip(*rounds, strict=True))
    detail = f"{ours:.2f} s against {peer:.2f} s, medians of 41"
    report("red gate on 50 clips, over 50 empty tests", ours / peer, detail, most=1.5)
    rounds = [[command(folder, *PYTEST, expect=1)[0] for folder in (medium, large)] for _ in range(3)]
    medium_seconds, large_seconds = map(median, zip(*rounds, strict=True))
    detail = f"{large_seconds:.1f} s against {medium_seconds:.1f} s, medians of 3, with 5% of words changed"
    report("red gate, 20,000 clips over 2,000", large_seconds / medium_seconds, detail, most=11)


def drifted_project(root, count):
    """Accepted snapshots, and a run in which one word in twenty has become another."""
    rows = project(root, count)
    command(root, "asrsnap", "run")
    command(root, "asrsnap", "accept")
    chance = random.Random(2)
    words = [word for _, reference, _ in rows[:500] for word in reference.split()]

    def changed(text):
        return " ".join(chance.choice(words) if chance.random() < 0.05 else word for word in text.split())

    write_texts(root / "main.jsonl", ((clip, changed(transcript)) for clip, _, transcript in rows))
    command(root, "asrsnap", "run")
    return root


def diff(root, _):
    small, large = (changed_project(root / str(count), count) for count in (10_000, 100_000))
    for side, sides in (("a folder", []), ("a revision", ["HEAD", "run"])):
        words = ["asrsnap", "diff", *sides, "--format", "markdown"]
        small_seconds, large_seconds = medians_in_turns(3, (small, *words), (large, *words), warm_up=False)
        report(
            f"diff from {side}, 100,000 clips over 10,000",
            large_seconds / small_seconds,
            f"{large_seconds:.1f} s against {small_seconds:.1f} s, medians of 3",
            most=11,
        )
        _, megabytes = command(large, *words)
        report(f"diff from {side}, GB at 100,000 clips", megabytes / 1024, "a tenth of the clips changed", most=1)


def diff_of_files(root, _):
    rows = list(sentences(3000))
    write_texts(root / "ref.jsonl", ((clip, reference) for clip, reference, _ in rows))
    write_texts(root / "old.jsonl", ((clip, transcript) for clip, _, transcript in rows))
    write_texts(root / "new.jsonl", ((clip, transcript) for clip, _, transcript in sentences(3000, changed=0.1)))
    judging = ["asrsnap", "diff", "old.jsonl", "new.jsonl", "--references", "ref.jsonl", "--language", "en"]
    ours, peer = medians_in_turns(5, (root, *judging), (root, "python", "-c", JIWER_ON_BOTH))
    detail = f"{ours:.2f} s against {peer:.2f} s, medians of 5, with a tenth of the clips changed"
    report("diff of two files of 3,000 clips, over a jiwer script", ours / peer, detail, most=1)


def changed_project(root, count):
    """Committed snapshots, and a run in which a tenth of the transcripts have changed."""
    project(root, count)
    for words in (["asrsnap", "run"], ["asrsnap", "accept"], ["git", "add", "-A"], COMMIT):
        command(root, *words)
    write_texts(root / "main.jsonl", ((clip, transcript) for clip, _, transcript in sentences(count, changed=0.1)))
    command(root, "asrsnap", "run")
    return root


def live_revisions(*_):
    """An hour of live text, with ten updates a second that each recase one word."""
    words = " ".join(reference for _, reference, _ in sentences(1000)).split()
    seconds = []
    for place in (0, -1):
        display, spent = Display(), 0.0
        for update in range(36_000):
            shown = words[: 1 + update // 3]
            shown[place] = shown[place].upper() if update % 2 else shown[place]
            text, began = " ".join(shown), time.perf_counter()
            display.show(update / 10, text)
            spent += time.perf_counter() - began
        seconds.append(spent)
    early, late = seconds
    report("revising the first live word, over the last", early / late, f"{early:.1f} s against {late:.1f} s", most=1)


def memory(root, _):
    peaks = []
    for hours in (1, 10):
        project_with_audio(root / str(hours), 120 * hours, 30)
        peaks.append(command(root / str(hours), "asrsnap", "run")[1])
    report(
        "a run's memory, 10 hours of audio over 1",
        peaks[1] / peaks[0],
        f"{peaks[1]:.0f} MB against {peaks[0]:.0f} MB",
        most=1.1,
    )
