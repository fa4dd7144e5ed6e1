import numpy as np
import pytest
import soundfile

from asrsnap.audio.decoders import AudioError
from asrsnap.audio.samples import RATE, decode
from sounds import decibels, pitch, tone, write_with_ffmpeg

FORMATS = [
    *(("a.wav", "WAV", kind, 44_100) for kind in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
    *(("a.wav", "WAV", kind, 8000) for kind in ("ULAW", "ALAW", "IMA_ADPCM", "MS_ADPCM", "GSM610")),
    ("a.flac", "FLAC", "PCM_16", 22_050),
    ("a.mp3", "MP3", "MPEG_LAYER_III", 48_000),
    ("a.ogg", "OGG", "VORBIS", 32_000),
    ("a.opus", "OGG", "OPUS", 48_000),
    ("a.sph", "NIST", "PCM_16", 16_000),
    ("a.aiff", "AIFF", "PCM_16", 11_025),
    ("a.caf", "CAF", "PCM_16", 16_000),
    ("a.wav", "RF64", "PCM_16", 16_000),
]


@pytest.mark.parametrize(("name", "container", "subtype", "rate"), FORMATS)
def test_each_format_decodes_whole_and_is_refused_when_cut(tmp_path, name, container, subtype, rate):
    path = tmp_path / name
    soundfile.write(path, tone(rate=rate), rate, subtype, format=container)
    samples = decode(path)
    assert samples.dtype == np.float32
    assert len(samples) / RATE == pytest.approx(2, abs=0.6)
    assert pitch(samples) == pytest.approx(440, abs=0.6)
    assert decibels(samples, tone()) == pytest.approx(0, abs=0.6)
    assert len(decode(path, start=0.4, end=1.4)) == RATE
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 10])
    with pytest.raises(AudioError, match="cut short"):
        decode(path)


@pytest.mark.parametrize(
    ("name", "codec", "rate"), [("a.m4a", "aac", 44_100), ("a.webm", "libopus", 48_000), ("a.g722", "g722", RATE)]
)
def test_formats_through_pyav(tmp_path, name, codec, rate):
    write_with_ffmpeg(tmp_path / name, codec, tone(rate=rate), rate)
    samples = decode(tmp_path / name)
    assert len(samples) / RATE == pytest.approx(2, abs=0.6)
    assert pitch(samples) == pytest.approx(440, abs=0.6)
    assert decibels(samples, tone()) == pytest.approx(0, abs=0.6)


def test_channels(tmp_path):
    soundfile.write(tmp_path / "two.wav", np.stack([tone(hertz=300), tone(hertz=900)], axis=1), RATE)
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
        decode(tmp_path / "short.wav", start=1, end=3)


@pytest.mark.parametrize("rate", [8000, 44_100])
def test_resampling_keeps_its_waveform(tmp_path, waveform_snapshot, rate):
    seconds = np.arange(rate // 10) / rate
    soundfile.write(tmp_path / "sweep.wav", 0.5 * np.sin(2 * np.pi * (100 + 15_000 * seconds) * seconds), rate)
    waveform_snapshot(decode(tmp_path / "sweep.wav"), similarity=None)


def test_decoding_keeps_its_waveform(speech, waveform_snapshot):
    waveform_snapshot(decode(speech("home/yes"), start=0.2, end=0.3), similarity=None)
