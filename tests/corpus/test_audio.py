import av
import numpy as np
import pytest
import soundfile

from asrsnap.corpus.audio import RATE, AudioError, decode
from asrsnap.curation import effects


def tone(hertz=440, seconds=2, rate=RATE):
    return (0.3 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)).astype(np.float32)


def pitch(samples):
    return np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples)


def decibels(one, other):
    return 20 * np.log10(effects.rms(one) / effects.rms(other))


FORMATS = [
    *(("a.wav", "WAV", kind, 44_100) for kind in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
    *(("a.wav", "WAV", kind, 8000) for kind in ("ULAW", "ALAW", "IMA_ADPCM", "MS_ADPCM", "GSM610")),
    ("a.flac", "FLAC", "PCM_16", 22_050),
    ("a.mp3", "MP3", "MPEG_LAYER_III", 48_000),
    ("a.ogg", "OGG", "VORBIS", 32_000),
    ("a.opus", "OGG", "OPUS", 48_000),
    ("a.sph", "NIST", "PCM_16", 16_000),
    ("a.aiff", "AIFF", "PCM_16", 11_025),
]


@pytest.mark.parametrize(("name", "container", "subtype", "rate"), FORMATS)
def test_each_format_decodes_whole_and_is_refused_when_cut(tmp_path, name, container, subtype, rate):
    path = tmp_path / name
    soundfile.write(path, tone(rate=rate), rate, subtype, format=container)
    samples = decode(path)
    assert samples.dtype == np.float32
    assert (len(samples) / RATE, pitch(samples), decibels(samples, tone())) == pytest.approx((2, 440, 0), abs=0.6)
    assert len(decode(path, 0.4, 1.4)) == RATE
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 10])
    with pytest.raises(AudioError, match="cut short"):
        decode(path)


@pytest.mark.parametrize(
    ("name", "codec", "rate"), [("a.m4a", "aac", 44_100), ("a.webm", "libopus", 48_000), ("a.g722", "g722", RATE)]
)
def test_formats_through_pyav(tmp_path, name, codec, rate):
    with av.open(str(tmp_path / name), "w") as container:
        track = container.add_stream(codec, rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(tone(rate=rate)[None], "fltp", "mono")
        frame.rate = rate
        container.mux([*track.encode(frame), *track.encode(None)])
    samples = decode(tmp_path / name)
    assert (len(samples) / RATE, pitch(samples), decibels(samples, tone())) == pytest.approx((2, 440, 0), abs=0.6)


def test_channels(tmp_path):
    soundfile.write(tmp_path / "two.wav", np.stack([tone(300), tone(900)], axis=1), RATE)
    assert [pitch(decode(tmp_path / "two.wav", channel=channel)) for channel in (0, 1)] == [300, 900]
    with pytest.raises(AudioError, match="has 2 channels"):
        decode(tmp_path / "two.wav", channel=2)
    soundfile.write(tmp_path / "opposed.wav", np.stack([tone(), -tone()], axis=1), RATE)
    with pytest.raises(AudioError, match="cancel out"):
        decode(tmp_path / "opposed.wav")


def test_bad_audio(tmp_path):
    soundfile.write(tmp_path / "nan.wav", np.array([0, np.nan]), RATE, "FLOAT")
    soundfile.write(tmp_path / "hollow.wav", np.zeros(0), RATE)
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.wav").write_text("not a sound")
    for name, message in {
        "nan": "NaN",
        "hollow": "no samples",
        "empty": "empty file",
        "text": "not audio",
        "gone": "not there",
    }.items():
        with pytest.raises(AudioError, match=message):
            decode(tmp_path / f"{name}.wav")
    soundfile.write(tmp_path / "short.wav", tone(), RATE)
    with pytest.raises(AudioError, match=r"ends at 2\.00 s"):
        decode(tmp_path / "short.wav", 1, 3)


@pytest.mark.parametrize("rate", [8000, 44_100])
def test_resampling_keeps_its_waveform(tmp_path, waveform_snapshot, rate):
    seconds = np.arange(rate // 10) / rate
    soundfile.write(tmp_path / "sweep.wav", 0.5 * np.sin(2 * np.pi * (100 + 15_000 * seconds) * seconds), rate)
    waveform_snapshot(decode(tmp_path / "sweep.wav"), similarity=None)


def test_decoding_keeps_its_waveform(speech, waveform_snapshot):
    waveform_snapshot(decode(speech("home/yes"), 0.2, 0.3), similarity=None)


@pytest.mark.parametrize("snr", [20, 0])
@pytest.mark.parametrize("recording", [None, tone(3000, 0.5)], ids=["white", "recorded"])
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
    assert (pitch(coded), decibels(coded, tone())) == pytest.approx((440, 0), abs=1)
    assert effects.rms(coded[:RATE] - tone()[:RATE]) > 1e-4


def test_speed_gain_and_clipping():
    faster = effects.at_speed(tone(), 1.25)
    assert (len(faster), pitch(faster)) == (1.6 * RATE, 550)
    assert decibels(effects.with_gain(tone(), -6), tone()) == pytest.approx(-6)
    flattened = np.abs(effects.clipped(tone(441.3), 0.1))
    assert np.mean(flattened == flattened.max()) == pytest.approx(0.1, abs=0.005)


def test_a_room_dies_away_in_its_time():
    tail = effects.in_a_room(np.array([0.5], np.float32), 0.6, np.random.default_rng(0))[1:]
    assert decibels(tail[:1600], tail[4800:6400]) == pytest.approx(30, abs=1)  # half of 60 dB in half of the time
