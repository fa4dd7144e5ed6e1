import numpy as np
import pytest

from asrsnap.audio import effects
from asrsnap.audio.samples import RATE
from sounds import decibels, pitch, tone


@pytest.mark.parametrize("snr", [20, 0])
@pytest.mark.parametrize("recording", [None, tone(hertz=3000, seconds=0.5)], ids=["white", "recorded"])
def test_noise_is_at_the_ratio_asked_for(snr, recording):
    quiet = tone() / 3
    noisy = effects.with_noise(quiet, effects.noise_like(len(quiet), recording, np.random.default_rng(0)), snr)
    assert decibels(quiet, noisy - quiet) == pytest.approx(snr, abs=0.01)


def test_the_telephone_passes_its_band_alone():
    gains = [decibels(effects.by_telephone(tone(hertz)) + 1e-9, tone()) for hertz in (100, 1000, 3000, 5000)]
    assert gains[1:3] == pytest.approx([0, 0], abs=0.2)
    assert max(gains[0], gains[3]) < -40


@pytest.mark.parametrize("codec", effects.CODECS)
def test_a_codec_keeps_the_sound_and_not_the_samples(codec):
    coded = effects.through_codec(tone(), codec)
    assert pitch(coded) == pytest.approx(440, abs=1)
    assert decibels(coded, tone()) == pytest.approx(0, abs=1)
    assert effects.rms(coded[:RATE] - tone()[:RATE]) > 1e-4


def test_speed_gain_and_clipping():
    faster = effects.at_speed(tone(), factor=1.25)
    assert len(faster) == 1.6 * RATE
    assert pitch(faster) == 550
    assert decibels(effects.with_gain(tone(), -6), tone()) == pytest.approx(-6)
    flattened = np.abs(effects.clipped(tone(hertz=441.3), share=0.1))
    assert np.mean(flattened == flattened.max()) == pytest.approx(0.1, abs=0.005)


def test_a_room_dies_away_in_its_time():
    tail = effects.in_a_room(np.array([0.5], np.float32), np.random.default_rng(0), rt60=0.6)[1:]
    assert decibels(tail[:1600], tail[4800:6400]) == pytest.approx(30, abs=1)  # half of 60 dB in half of the time
