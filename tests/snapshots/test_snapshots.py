import difflib
import random
from pathlib import PureWindowsPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asrsnap.bench.baselines import parse_baseline
from asrsnap.judge.sides import take_snapshot
from asrsnap.records.clip import Clip
from asrsnap.records.counts import Counts
from asrsnap.records.ids import canonical, file_stem, id_of_stem, id_problem
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.snapshot import Snapshot
from asrsnap.records.transcript import Transcript, Word
from asrsnap.snapshots.format import parse, render
from asrsnap.snapshots.store import parse_set

PIECES = st.lists(st.sampled_from(["word ", "end. ", "字", "。", "\n", '"', "\r", "\u2028", " "]), max_size=12)
TEXTS = st.text() | PIECES.map(lambda pieces: "".join(pieces) * 30)

# Format 1, as users have stored it. Never edit these: a new format gets its own, beside them.
SNAP_1 = """audio: 3f9a1c0b7e42
language: en
reference: "Send fifty dollars."
raw:
  "Send fifteen "
  "dollars."
normalized: "send fifteen dollars"
errors: 1/3 (sub 1, del 0, ins 0)
detected: "en"
flags: loop, truncated
also: "Send fifty dollars."
times:
  0.00 0.40 "Send"
"""
RECORD_1 = b"""{"device": "cpu", "engine": "qwen", "format": 1, "libraries": {"torch": "2.13.0"},
"options": {"dtype": "float32"}, "source": "Qwen/Qwen3-ASR-0.6B", "weights": "abc"}"""
BASELINE_1 = (
    b"""{"format": 1, "machine": "m", "hardware": {"cpu": "c"}, "provenance": %s,
"workload": {"a": "3f9a1c0b7e42"}, "figures": {"latency_median": [0.5, 0.6]}, "errors": {}}"""
    % RECORD_1
)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_format_1_still_opens(ending):
    stored = parse_set("m", [("a%3Ab.snap", SNAP_1.replace("\n", ending).encode()), ("model.json", RECORD_1)])
    said = Transcript("Send fifteen dollars.", "en", ("loop", "truncated"), (Word("Send", start=0, end=0.4),))
    reference = "Send fifty dollars."
    assert stored.snapshots == {
        "a:b": Snapshot(
            "3f9a1c0b7e42",
            "en",
            reference,
            said,
            "send fifteen dollars",
            Counts(tokens=3, substitutions=1),
            (reference,),
            edition=0,
        )
    }
    assert stored.provenance.options == {"dtype": "float32"}
    assert parse_baseline(BASELINE_1, "").figures == {"latency_median": [0.5, 0.6]}


@settings(max_examples=40)
@given(TEXTS, TEXTS)
def test_any_text_reads_back(reference, text):
    snapshot = take_snapshot(Clip("a", text=reference), Transcript(text), None, NormalizerOptions(), (reference,))
    assert parse(render(snapshot).encode().decode()) == snapshot


@pytest.mark.parametrize("full_stop", [".", ""])
def test_one_edit_in_an_hour_changes_a_line_or_two(full_stop):
    chance = random.Random(0)
    words = ["".join(chance.choices("abcdefgh", k=5)) + (full_stop if n % 12 == 0 else "") for n in range(9000)]
    before, after = (
        render(take_snapshot(Clip("a"), Transcript(" ".join(text)), None, NormalizerOptions())).splitlines()
        for text in (words, [*words[:100], "extra", *words[100:]])
    )
    assert 2 <= sum(line.startswith("+ ") for line in difflib.ndiff(before, after)) <= 5  # raw and normalized


@settings(max_examples=100)
@given(st.text(st.sampled_from('ab/. %:*"<会é'), min_size=1) | st.sampled_from(["con", "a/NUL.x", ".git/x"]))
def test_ids_map_to_portable_names_and_back(written):
    clip = canonical(written)
    if clip and not id_problem(clip):
        stem = file_stem(clip)
        assert id_of_stem(stem) == clip
        for part in stem.split("/"):
            assert not set(part) & set(':*"<')
            assert part == part.strip(". ")
            assert PureWindowsPath(part).stem.lower() not in ("con", "nul")
