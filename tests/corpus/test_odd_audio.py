"""Whole, ordinary files whose headers or names mislead."""

import numpy as np
import pytest
import soundfile

from asrsnap.audio.decoders import AudioError, open_stream
from asrsnap.audio.samples import MAX_SECONDS, RATE, cut_parts, decode, encode
from asrsnap.records.clip import Part
from sounds import pitch, tone, write_with_ffmpeg

WAV = encode(tone(), "WAV")
SAMPLES = np.frombuffer(WAV[44:], "<i2") / np.float32(2**15)


@pytest.fixture
def decoded(tmp_path):
    def decode_bytes(data, name="a.wav"):
        (tmp_path / name).write_bytes(data)
        return decode(tmp_path / name)

    return decode_bytes


def with_size(size):
    return WAV[:4] + min(size + 36, 2**32 - 1).to_bytes(4, "little") + WAV[8:40] + size.to_bytes(4, "little") + WAV[44:]


def mp3(samples, rate=RATE):
    return encode(samples, "MP3", "MPEG_LAYER_III", rate)


@pytest.mark.parametrize("size", [0, 2048, 10**9, 2**30 - 1, 2 * 10**9, 0x7FFFF000, 2**32 - 1])
def test_a_wav_from_a_pipe_is_read_to_its_end(decoded, size):
    assert np.array_equal(decoded(with_size(size)), SAMPLES)


def test_an_rf64_from_a_pipe(decoded):
    rf64 = encode(tone(), "RF64")
    assert np.array_equal(decoded(rf64[:20] + bytes(24) + rf64[44:]), SAMPLES)


def test_a_large_wav_that_was_cut_is_still_refused(decoded):
    with pytest.raises(AudioError, match="cut short"):
        decoded(with_size(1_234_567_890))


@pytest.mark.parametrize("tail", [b"LIST\x00\x20\0\0" + bytes(8192), b"ID3\4" + bytes(8192), bytes(500)], ids=len)
def test_what_follows_a_wavs_audio_is_not_read(decoded, tail):
    assert np.array_equal(decoded(WAV + tail), SAMPLES)


def test_a_flac_of_unknown_length(decoded):
    flac = encode(tone(), "FLAC")
    unknown = flac[:22] + bytes(4) + flac[26:]  # the count of samples, in the first block of metadata
    assert np.array_equal(decoded(unknown, "a.flac"), decoded(flac, "b.flac"))
    with pytest.raises(AudioError, match="cut short"):
        decoded(unknown[:-500], "c.flac")


def test_a_vbr_mp3_with_no_header(decoded):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, RATE // 2).astype(np.float32)
    whole = mp3(np.concatenate([noise, np.zeros(2 * RATE, np.float32)]))
    second_frame = whole.index(whole[:2], 100)
    assert len(decoded(whole[second_frame:], "a.mp3")) / RATE == pytest.approx(2.5, abs=0.15)


@pytest.mark.parametrize("rate", [RATE, 24_000])
def test_joined_mp3s(decoded, tmp_path, rate):
    second = tone(hertz=900, seconds=1, rate=rate)
    tagged = write_with_ffmpeg(tmp_path / "b.mp3", "libmp3lame", second, rate).read_bytes()
    samples = decoded(mp3(tone(hertz=300, seconds=1)) + tagged, "a.mp3")
    assert len(samples) / RATE == pytest.approx(2, abs=0.25)
    assert (pitch(samples[: RATE // 2]), pitch(samples[-RATE // 2 :])) == (300, 900)


def test_cover_art_does_not_hide_that_an_mp3_was_cut(decoded):
    cover_art = b"ID3\3\0\0" + bytes([0, 4, 0, 0]) + bytes(4 * 128**2)
    whole = mp3(tone(seconds=10))
    assert len(decoded(cover_art + whole, "a.mp3")) / RATE == pytest.approx(10, abs=0.15)
    with pytest.raises(AudioError, match="cut short"):
        decoded(cover_art + whole[: len(whole) // 2], "b.mp3")


def test_joined_oggs(decoded):
    joined = b"".join(encode(tone(hertz, seconds=1), "OGG", "VORBIS") for hertz in (300, 900))
    assert len(decoded(joined, "a.ogg")) / RATE == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("name", ["a.wav", "a.mp3", "a.m4a", "a"])
def test_the_suffix_does_not_matter(decoded, tmp_path, name):
    m4a = write_with_ffmpeg(tmp_path / "b.m4a", "aac", tone(seconds=0.5)).read_bytes()
    for data in (m4a, mp3(tone(seconds=0.5)), encode(tone(seconds=0.5), "FLAC")):
        assert len(decoded(data, name)) / RATE == pytest.approx(0.5, abs=0.1)


def test_a_cut_m4a_is_refused(decoded, tmp_path):
    m4a = write_with_ffmpeg(tmp_path / "b.m4a", "aac", tone(), movflags="faststart").read_bytes()
    with pytest.raises(AudioError, match="cut short"):
        decoded(m4a[: len(m4a) // 2], "a.m4a")


def test_a_playlist_is_not_followed(decoded, tmp_path):
    (tmp_path / "b.wav").write_bytes(WAV)
    with pytest.raises(AudioError, match="not audio"):
        decoded(b"ffconcat version 1.0\nfile b.wav\n")


def test_both_decoders_agree_on_an_mp3_with_no_header(tmp_path):
    """The first release read these through libsndfile, so a difference would look like drift."""
    path = write_with_ffmpeg(tmp_path / "a.mp3", "libmp3lame", tone(seconds=1), write_xing="0")
    assert decode(path) == pytest.approx(soundfile.read(path, dtype="float32")[0], abs=1e-5)


@pytest.mark.parametrize("container", ["FLAC", "AIFF", "NIST", "CAF"])
def test_joined_files_that_would_be_read_short_are_refused(decoded, container):
    with pytest.raises(AudioError, match="joined end to end"):
        decoded(encode(tone(), container) + encode(tone(seconds=1), container))


def write_video(path, sound, *, seconds, codec="aac", **options):
    import av

    rate, pictures_a_second = 44_100, 25
    with av.open(str(path), "w", options=options) as file:
        picture = file.add_stream("flv" if path.suffix == ".flv" else "mpeg4", pictures_a_second, width=32, height=32)
        track = file.add_stream(codec, rate, layout="mono")
        for _ in range(seconds * pictures_a_second):
            file.mux(picture.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))))
        frame = av.AudioFrame.from_ndarray(tone(seconds=sound, rate=rate)[None], "fltp", "mono")
        frame.rate, frame.pts = rate, 0
        file.mux([*track.encode(frame), *track.encode(None), *picture.encode(None)])
    return path


@pytest.mark.parametrize("suffix", [".mkv", ".mov", ".3gp", ".avi", ".flv", ".mts"])
def test_a_videos_sound_may_end_before_its_picture(tmp_path, suffix):
    video = write_video(tmp_path / f"a{suffix}", sound=1, seconds=4)
    assert len(decode(video)) / RATE == pytest.approx(1, abs=0.15)


def test_a_cut_video_is_refused(decoded, tmp_path):
    video = write_video(tmp_path / "a.mkv", sound=8, seconds=8).read_bytes()
    with pytest.raises(AudioError, match="cut short"):
        decoded(video[: len(video) // 2], "b.mkv")


def test_audio_over_the_limit_is_refused_before_it_is_decoded(tmp_path):
    soundfile.write(tmp_path / "long.wav", np.zeros(MAX_SECONDS + 1), samplerate=1)
    with open_stream(tmp_path / "long.wav") as stream:
        [(_, result)] = cut_parts(stream, [Part()])
        frames_unread = sum(map(len, stream.blocks))
    assert "over the limit" in str(result)
    assert frames_unread == MAX_SECONDS + 1


def test_a_part_of_audio_over_the_limit_is_read(tmp_path):
    soundfile.write(tmp_path / "long.wav", np.zeros(100 * (MAX_SECONDS + 1)), samplerate=100)
    assert len(decode(tmp_path / "long.wav", start=MAX_SECONDS)) == RATE
