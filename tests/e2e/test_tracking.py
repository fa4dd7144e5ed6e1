"""What asrsnap asks of DVC."""

from projects import write_tone
from stopping import contents


def test_removing_deletes_the_audio_that_dvc_has_for_the_last_commit(project):
    write_tone(project.root / "corpus/a.wav")
    project.call("dvc add corpus")
    project.commit()
    write_tone(project.root / "corpus/b.wav", number=2)
    project.clips([{"id": clip, "audio": f"{clip}.wav"} for clip in "ab"])
    project.call("asrsnap remove a b")
    assert list(contents(project.root / "corpus")) == ["b.wav"]


def test_dvcs_own_error_is_shown(project, tmp_path):
    project.write("dvc.yaml", "stages: {other: {cmd: 'true', outs: [corpus]}}\n")
    output = project.call(["asrsnap", "add", write_tone(tmp_path / "a.wav")], status=2)
    assert "ERROR" in output.partition("`dvc add` failed:")[2]
