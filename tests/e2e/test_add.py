"""Changing a corpus that DVC tracks, and speaking into it with a real synthesizer."""

import shutil

import pytest

from asrsnap.audio.effects import rms
from asrsnap.audio.samples import decode
from projects import write_tone
from sounds import lay_out
from stopping import contents


def test_corpus_dvc_follows_and_a_forgotten_pull_changes_nothing(project, tmp_path):
    write_tone(project.root / "corpus/left/over.wav")
    output = project.call(["asrsnap", "add", lay_out(tmp_path / "one", {"a.wav": None, "b.wav": None})])
    assert "no clip uses:\n  corpus/left/over.wav\n" in output
    assert "Next: dvc repro" in output
    assert "nfiles: 3" in project.read("corpus.dvc")

    lay_out(tmp_path / "two", {"c.wav": None})
    (project.root / "corpus/one/a.wav").unlink()
    before = contents(project.root)
    assert "Run `dvc pull` first" in project.call("asrsnap add ../two", status=2)
    assert contents(project.root) == before

    shutil.rmtree(project.root / "corpus")
    shutil.rmtree(project.root / ".dvc/cache")
    before = contents(project.root)
    assert "Run `dvc pull` first" in project.call("asrsnap add ../two", status=2)
    assert contents(project.root) == before


def test_renaming_and_removing_leave_the_gate_green_without_the_model(project):
    project.listening(["yes", "no", "stop"])
    project.call("dvc add --quiet corpus")
    project.accept().calls()
    project.commit()
    (project.root / "corpus/c3.wav").unlink()
    project.call("asrsnap rename c1 ward/one")
    assert "Run `dvc pull` first" in project.call("asrsnap remove c2", status=2)
    project.call("asrsnap remove c2 c3")
    assert "nfiles: 1" in project.read("corpus.dvc")
    assert list(contents(project.root / "corpus")) == ["c1.wav"]
    assert sorted(project.snapshots()) == ["main/model.json", "main/ward/one.snap"]
    project.call("pytest")
    project.call("asrsnap run")
    assert project.calls() == []


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")
def test_synthesizing(quick):
    quick.write("say.txt", "--version is spoken, not obeyed\n\nYes.\n")
    assert "Added 2 clips" in quick("asrsnap synth say.txt --language en")
    long, short = (decode(quick.root / "corpus" / row["audio"]) for row in quick.rows().values())
    assert len(long) > 2 * len(short)
    assert rms(short) > 0.01
    assert "Added 0 clips" in quick("asrsnap synth say.txt --language en")
    assert "is unknown" in quick("asrsnap synth say.txt --voice robot", status=2)
