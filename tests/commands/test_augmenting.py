import shutil

import numpy as np
import pytest
import soundfile

from asrsnap.audio.effects import rms
from asrsnap.audio.samples import RATE, decode
from projects import QuickProject, write_tone
from sounds import lay_out
from stopping import contents


def test_augmenting(quick, tmp_path):
    quick.listening(["one", "dos"]).write("clips.csv", quick.read("clips.csv").replace("dos,en", "dos,es"))
    soundfile.write(tmp_path / "hum.wav", np.sin(np.arange(RATE) / 9) / 4, RATE)
    other = QuickProject(shutil.copytree(quick.root, tmp_path / "other"))
    command = "asrsnap augment --snr 10 --noise white --noise ../hum.wav --pad 1 --silence 2 --join 1 --long 0.5"
    assert "Added 11 clips" in quick(command)
    rows = quick.rows()

    def sound(clip):
        return decode(quick.root / "corpus" / rows[clip]["audio"])

    for condition in ("white-snr10", "hum-snr10"):
        assert 20 * np.log10(rms(sound("c1")) / rms(sound(f"{condition}/c1") - sound("c1"))) == pytest.approx(
            10, abs=0.05
        )
        assert rows[f"{condition}/c1"]["condition"] == condition
        assert rows[f"{condition}/c1"]["text"] == "one"
    assert rows["no-speech/silence-2s"]["text"] == "<silence>"
    assert rms(sound("no-speech/silence-2s")) == 0
    assert sorted(next(row for row in rows.values() if row["condition"] == "joined")["text"].split()) == ["dos", "one"]
    long = next(clip for clip in rows if clip.startswith("long/"))
    assert len(sound(long)) / RATE == 30.4
    assert len(rows[long]["text"].split()) == 38
    assert len(sound("pad1s/c1")) / RATE == 2.3
    assert "Added 0 clips" in quick(command)
    quick.write("clips.csv", quick.read("clips.csv").replace("c1.wav,one", "c1.wav,won"))
    assert "pad1s/c1): its reference is no longer" in quick(command)
    other(command)
    assert contents(other.root / "corpus") == contents(quick.root / "corpus")


@pytest.mark.parametrize("option", ["snr", "speed", "gain", "clipping", "reverb", "pad", "silence", "long"])
def test_nan_is_refused(quick, option):
    assert f"'--{option}': nan is not a number" in quick(f"asrsnap augment --{option} nan", status=2)


@pytest.mark.parametrize(
    ("one", "other"), [("a/cafe.wav", "b/cafe.wav"), ("Cafe.wav", "cafe.au"), ("white", "white.wav")]
)
def test_two_noises_of_one_name_are_refused(quick, one, other):
    lay_out(quick.root, {name: None for name in (one, other) if name != "white"})
    assert "the same ids" in quick(f"asrsnap augment --snr 10 --noise {one} --noise {other}", status=2)


@pytest.mark.parametrize("effect", ["--snr 40", "--snr -20", "--silence 1"])
@pytest.mark.parametrize(("one", "other"), [("a/cafe.wav", "b/cafe.wav"), ("white.wav", "white"), ("x.wav", "b/X.wav")])
def test_another_noise_of_an_earlier_ones_name_is_refused(quick, effect, one, other):
    quick.listening(["one"])
    write_tone(quick.root / one, number=5)
    write_tone(quick.root / other.replace("white", "unused.wav"), number=9)
    quick(f"asrsnap augment {effect} --noise {one}")
    before = contents(quick.root)
    assert "Added 0 clips" in quick(f"asrsnap augment {effect} --noise {one}")
    assert "another noise of that name" in quick(f"asrsnap augment {effect} --pad 1 --noise {other}", status=2)
    assert contents(quick.root) == before
