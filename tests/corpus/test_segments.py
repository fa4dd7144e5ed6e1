"""Segments of a compressed recording are decoded in one pass, and are what they would be alone."""

import errno
import random

import numpy as np
import pytest
import soundfile

from asrsnap.audio import decoders, samples
from asrsnap.audio.decoders import AudioError
from asrsnap.records.clip import Clip

RATE = 22_050


def decode_clip(corpus, clip):
    return samples.decode(corpus / clip.audio, *clip.part)


@pytest.fixture
def clips(tmp_path, monkeypatch):
    monkeypatch.setattr(decoders, "_BLOCK_FRAMES", 5000)
    soundfile.write(tmp_path / "a.ogg", np.random.default_rng(0).uniform(-0.3, 0.3, (2 * RATE, 2)), RATE)
    chance = random.Random(0)
    starts = [chance.uniform(0, 1.5) for _ in range(8)]
    parts = [(start, chance.choice([None, start + 0.4]), chance.choice([None, 1])) for start in starts]
    return [Clip(str(start), "a.ogg", start=start, end=end, channel=channel) for start, end, channel in parts]


def test_one_pass_serves_every_segment_in_any_order(tmp_path, clips, monkeypatch):
    alone = [decode_clip(tmp_path, clip) for clip in clips]
    opened, open_sound = [], decoders.open_sound
    monkeypatch.setattr(decoders, "open_sound", lambda path: opened.append(path) or open_sound(path))
    with samples.decoding(tmp_path, clips) as decode:
        assert all(map(np.array_equal, map(decode, clips * 2), alone * 2))
    assert len(opened) == 1


def test_a_bad_segment_fails_alone(tmp_path, clips):
    late, deaf = Clip("late", "a.ogg", start=1, end=9), Clip("deaf", "a.ogg", channel=5)
    with samples.decoding(tmp_path, [late, deaf, *clips]) as decode:
        with pytest.raises(AudioError, match=r"ends at 2\.00 s"):
            decode(late)
        with pytest.raises(AudioError, match="no channel 5"):
            decode(deaf)
        assert all(len(decode(clip)) for clip in clips)


def test_a_full_disk_costs_only_time(tmp_path, clips, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "save", full)
    with samples.decoding(tmp_path, clips) as decode:
        assert np.array_equal(decode(clips[0]), decode_clip(tmp_path, clips[0]))
