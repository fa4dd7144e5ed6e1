"""The cache and the run speak for what really ran."""

import shutil
from dataclasses import replace

import pytest

from asrsnap.errors import AsrsnapError
from asrsnap.files import file_digest
from asrsnap.project import Project
from asrsnap.records.provenance import LoadedCode
from asrsnap.run import workers
from asrsnap.run.staleness import problems_of
from projects import write_tone
from scripted import Scripted, by_id, run_with, texts_of, with_tones


@pytest.fixture
def root(quick):
    return with_tones(quick, count=3).root


def meanwhile(action):
    """An answer that does something while the second clip is being transcribed."""

    def answer(request):
        if request.id == "c2":
            action()
        return by_id(request)

    return answer


def causes(run, engine):
    project = Project(engine.root)
    return {problem.cause for problem in problems_of(project, run, engine, project.clips).values()}


def swap_and_back(weights):
    """As a checkout does it, with a new file each time."""
    for content in ("second", "first"):
        weights.with_name("new").write_text(content)
        weights.with_name("new").replace(weights)


@pytest.mark.parametrize(
    "change",
    [
        lambda weights: weights.write_text("second"),
        lambda weights: weights.unlink(),
        lambda weights: weights.with_name("adapter.bin").write_text("more"),
        swap_and_back,
    ],
)
def test_what_is_made_after_the_weights_change_is_not_cached_under_the_old_ones(root, quick, change):
    with pytest.raises(AsrsnapError, match="main changed while it was running"):
        run_with(Scripted(root, meanwhile(lambda: change(root / "weights/model.bin"))))
    shutil.rmtree(root / "weights")
    quick.write("weights/model.bin", "first")
    engine = Scripted(root)
    run_with(engine)
    assert engine.asked == ["c2", "c3"]


def test_audio_that_changes_during_a_run_fails_its_clip(root):
    path = root / "corpus/c3.wav"
    before = path.read_bytes()
    run = run_with(Scripted(root, meanwhile(lambda: write_tone(path, number=7))))
    assert "changed during the run" in texts_of(run)["c3"]
    path.write_bytes(before)
    engine = Scripted(root)
    run_with(engine)
    assert engine.asked == ["c3"]


def test_weights_behind_a_link_count_and_a_circle_of_links_ends(root, quick):
    quick.write("../store/model.bin", "first")
    (root / "weights/current").symlink_to(root.parent / "store")
    (root.parent / "store/back").symlink_to(root / "weights")
    run = run_with(Scripted(root))
    assert not causes(run, Scripted(root))
    quick.write("../store/model.bin", "second")
    assert "is stale: weights" in causes(run, Scripted(root)).pop()


def test_a_result_holds_only_while_the_code_that_was_loaded_does(root, quick):
    def loading_words(request):
        loaded_code = LoadedCode({"../words.py": file_digest(root.parent / "words.py")[:16]})
        return replace(by_id(request), loaded_code=loaded_code if request.id != "c1" else None)

    def run_again():
        engine = Scripted(root, loading_words)
        return run_with(engine), engine.asked

    quick.write("../words.py", "one")
    run_again()
    cached, asked = run_again()
    assert asked == []
    assert not causes(cached, Scripted(root))
    quick.write("../words.py", "three")
    assert causes(cached, Scripted(root)) == {"the run of main is stale: ../words.py has changed"}
    assert run_again()[1] == ["c2", "c3"]


def test_packages_loaded_in_one_environment_do_not_speak_for_another(root):
    run = replace(run_with(Scripted(root)), loaded_code=LoadedCode(environment="/old/venv"))
    assert "another Python environment, /old/venv" in causes(run, Scripted(root)).pop()
    assert not causes(replace(run, elsewhere=True), Scripted(root))


def test_an_upgrade_empties_the_cache_and_is_not_drift(root, monkeypatch):
    before = run_with(Scripted(root))
    monkeypatch.setattr(workers, "own_code", lambda: "newer")
    engine = Scripted(root)
    assert run_with(engine).provenance == before.provenance
    assert engine.asked == ["c1", "c2", "c3"]
    assert not causes(before, Scripted(root))
