import numpy as np

from asrsnap.plugin.snapshot_fixtures import waveform_difference

RATE = 16_000
TONE = np.sin(np.arange(30 * RATE, dtype=np.float32) / 5)[:, None] / 2


def difference(old, new):
    return waveform_difference(old, new, RATE, rms=1e-4, similarity=0.99)


def test_a_long_signal_hides_no_dropout_and_noise_in_a_pause_passes():
    old = TONE.copy()
    old[:RATE] = 0
    holed, noisy = old.copy(), old + np.random.default_rng(0).normal(loc=0, scale=0.005, size=old.shape)
    holed[320_000:321_600] = 0
    assert difference(old, noisy) is None
    assert "part at 20.00 s" in difference(old, holed)


def test_other_lengths_and_channels():
    assert difference(TONE[:RATE], TONE[: RATE // 2]).endswith("they agree until the shorter ends, at 0.500 s")
    assert difference(TONE[:RATE], np.hstack([TONE[:RATE]] * 2)) == "2 channels, and the snapshot has 1"
    assert difference(TONE[:RATE] * 0, TONE[:RATE] * 0) is None
