"""The fixtures for users' own tests."""

import pytest

USERS_TESTS = """
import os
import numpy as np

def test_text(asr_recognizer, transcript_snapshot):
    transcript_snapshot(asr_recognizer("corpus/c1.wav"), reference="take 15 mg", language="en")

def test_signal(waveform_snapshot):
    signal = np.sin(np.arange(16000) / 5) / 2
    signal[8000:] *= float(os.environ.get("GAIN", 1))
    waveform_snapshot(signal)
"""


def test_they_tolerate_noise_and_fail_on_drift(quick):
    quick.listening(["take 15 mg"]).write("tests/test_mine.py", USERS_TESTS)
    assert "There is no snapshot yet" in quick("pytest tests/test_mine.py", status=1)
    quick("pytest tests/test_mine.py --snapshot-update")
    stored = {path: path.read_bytes() for path in quick.root.glob("tests/__snapshots__/*/*")}
    quick.hears(["Take fifteen milligrams."])
    quick("pytest tests/test_mine.py --snapshot-update", GAIN="0.99")
    assert len(stored) == 2
    assert stored == {path: path.read_bytes() for path in stored}
    quick.hears(["take 50 mg"])
    output = quick("pytest tests/test_mine.py", status=1, GAIN="0.5")
    assert "2 failed" in output
    assert "a number changed" in output
    assert "the signals part at 0.50 s" in output


@pytest.mark.parametrize(
    ("signal", "message"), [("[1, 2]", "Give floats from -1 to 1"), ("[0.0, float('nan')]", "NaN or infinity")]
)
def test_a_signal_that_is_no_audio_is_never_accepted(quick, signal, message):
    quick.write("tests/test_mine.py", f"def test(waveform_snapshot):\n    waveform_snapshot({signal})\n")
    assert message in quick("pytest tests/test_mine.py --snapshot-update", status=1)


def test_a_transcript_of_a_newer_format_is_never_overwritten(quick):
    quick.write("tests/test_mine.py", "def test(transcript_snapshot):\n    transcript_snapshot('yes')\n")
    quick("pytest tests/test_mine.py --snapshot-update")
    (path,) = quick.root.glob("tests/__snapshots__/*/*")
    path.write_text(path.read_text() + "tone: 3\n")
    assert "Upgrade asrsnap" in quick("pytest tests/test_mine.py --snapshot-update", status=1)
    assert path.read_text().endswith("tone: 3\n")
