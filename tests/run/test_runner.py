"""What a run transcribes, and what it takes from the cache."""

import json
import shutil

import numpy as np
import pytest

from asrsnap.audio.effects import NUDGES
from asrsnap.engines.base import Failure
from asrsnap.errors import AsrsnapError
from asrsnap.project import Project
from asrsnap.records.transcript import Recognition, Telemetry, Transcript, Word
from asrsnap.run.runner import RunOptions, Task, open_runner
from projects import write_tone
from scripted import Scripted, by_id, run_with, texts_of, with_tones


@pytest.fixture
def root(quick):
    return with_tones(quick, count=3).root


def asked(root, method=None, **setup):
    engine = Scripted(root, **setup)
    run_with(engine, method)
    return engine.asked


def test_only_what_changed_is_transcribed(root, quick):
    assert asked(root) == ["c1", "c2", "c3"]
    quick.write("clips.csv", quick.read("clips.csv").replace("a tone", "another reference").replace("c1,", "new,"))
    assert asked(root) == []
    write_tone(root / "corpus/c2.wav", number=2, seconds=0.1)
    assert asked(root) == ["c2"]
    assert len(asked(root, RunOptions(cached=False))) == 3
    quick.write("weights/model.bin", "second")
    assert len(asked(root)) == 3


def test_pruning(root, quick):
    asked(root)
    assert "Dropped 0" in quick("asrsnap prune")
    assert "Dropped 3" in quick("asrsnap prune --days 0")
    assert len(asked(root)) == 3


def test_a_cached_run_loads_no_model(root):
    asked(root)
    engine = Scripted(root)
    assert all(entry.cached for entry in run_with(engine).entries.values())
    assert engine.loads == 0


@pytest.mark.parametrize(("takes_names", "expected"), [(False, ["c1", "c3"]), (True, ["c1", "c2", "c3"])])
def test_the_same_audio_is_transcribed_once_unless_the_model_sees_names(root, takes_names, expected):
    shutil.copy(root / "corpus/c1.wav", root / "corpus/c2.wav")
    engine = Scripted(root, takes_names=takes_names)
    assert list(run_with(engine).entries) == ["c1", "c2", "c3"]
    assert engine.asked == expected


def test_language_and_a_context_template_are_sent(root, quick):
    quick.clips([{"id": "c1", "audio": "c1.wav", "language": "French", "keywords": "Zoé;Loïc", "team": "{x}"}])
    engine = Scripted(root, options={"language": "clip", "context": "{{Names}}: {keywords} for {Team}"})
    run_with(engine)
    assert [(request.language, request.context) for request in engine.requests] == [
        ("fr", "{Names}: Zoé, Loïc for {x}")
    ]


def test_more_runs_reuse_the_seeds_that_are_cached(root):
    asked(root)
    engine = Scripted(root, options={"runs": 2})
    entry = run_with(engine).entries["c1"]
    assert [request.seed for request in engine.requests] == [1, 1, 1]
    assert len(entry.recognitions) == 2
    assert not entry.cached


def test_a_failing_clip_stops_no_other_and_is_never_cached(quick):
    root = with_tones(quick, count=4).root
    (root / "corpus/c3.wav").write_text("not a sound")
    (root / "corpus/c4.wav").unlink()
    texts = texts_of(run_with(Scripted(root, lambda one: Failure("no luck") if one.id == "c1" else by_id(one))))
    assert texts["c1"] == "no luck"
    assert texts["c2"] == "clip c2"
    assert 'line 4: audio "c3.wav" is' in texts["c3"]
    assert "Run `dvc pull`" in texts["c4"]
    assert asked(root) == ["c1"]


def test_an_interrupted_run_keeps_what_was_done(root):
    def answer(request):
        if request.id == "c3":
            raise KeyboardInterrupt
        return by_id(request)

    with pytest.raises(KeyboardInterrupt):
        run_with(Scripted(root, answer))
    assert asked(root) == ["c3"]


def test_a_nudge_changes_the_audio_and_has_its_own_place_in_the_cache(root):
    engine, project = Scripted(root), Project(root)
    with open_runner(project, engine, RunOptions()) as runner:
        for nudge in (None, "later", "later", "quieter"):
            runner.run(Task(project.clips[:1], nudge=nudge, label=f"main, {nudge}"))
    plain, later, quieter = engine.requests
    assert np.array_equal(later.samples, NUDGES["later"](plain.samples))
    assert plain.path == root / "corpus/c1.wav"
    assert later.path is None
    assert quieter.path is None
    assert engine.loads == 1


def test_a_segment_has_no_file_of_its_own(root, quick):
    quick.clips([{"id": "part", "audio": "c1.wav", "start": 0.01, "end": 0.03}])
    engine = Scripted(root)
    run_with(engine)
    assert engine.requests[0].path is None


def scoring(request):
    """It cannot score c2."""
    can = request.text_to_score and request.id != "c2"
    return Recognition(Transcript("new"), Telemetry(log_probs={request.text_to_score.text: (-0.5,)} if can else None))


def test_a_cached_result_is_redone_once_for_a_transcript_to_score(root):
    def redone(text, *, scores=True):
        engine = Scripted(root, scoring, scores=scores)
        run = run_with(engine, texts_to_score={"c1": Transcript(text), "c2": Transcript(text)})
        return engine.asked, run.entries["c1"].recognitions[0].telemetry.log_probs

    asked(root)
    assert redone("old", scores=False) == ([], None)
    assert redone("old") == (["c1", "c2"], {"old": (-0.5,)})
    assert redone("old") == ([], {"old": (-0.5,)})
    assert redone("other") == (["c1", "c2"], {"other": (-0.5,)})


def test_a_run_that_may_stop_goes_in_order_and_keeps_what_it_did(quick):
    root, seen = with_tones(quick, count=8).root, []
    run_with(Scripted(root), clips=["c1"])

    def enough(so_far):
        seen.append(sorted(so_far.entries))
        return len(so_far.entries) >= 3

    run = run_with(Scripted(root, batch_size=2), clips=[f"c{n}" for n in range(8, 0, -1)], stop_when=enough)
    assert seen == [["c1"], ["c1", "c7", "c8"]]
    assert list(run.entries) == ["c8", "c7", "c1"]
    assert run.stopped_early
    assert asked(root) == ["c2", "c3", "c4", "c5", "c6"]
    assert not run_with(Scripted(root), stop_when=enough).stopped_early


@pytest.mark.parametrize("words", [None, ()])
def test_timestamps_that_never_come_are_an_error_and_not_cached(root, words):
    setup = {"options": {"timestamps": True}}
    with pytest.raises(AsrsnapError, match="no clip came back with word times"):
        asked(root, answer=lambda _: Recognition(Transcript("yes", words=words)), **setup)
    timed = Recognition(Transcript("yes", words=(Word("yes", start=0, end=0.04),)))
    silent = Recognition(Transcript(""))
    assert len(asked(root, answer=lambda request: timed if request.id == "c3" else silent, **setup)) == 3


def test_a_file_of_transcripts_without_the_times_asked_for(quick):
    quick.from_files({"a": "yes"})
    quick.params({"main": {"engine": "file", "source": "main.jsonl", "options": {"timestamps": True}}})
    assert "no clip came back with word times" in quick("asrsnap run", status=2)


def test_a_doubt_stands_only_if_no_clip_with_speech_does_better(root, quick):
    def doubtful(request):
        return Recognition(Transcript(""), doubt="it printed nothing")

    with pytest.raises(AsrsnapError, match=r"main: it printed nothing\.$"):
        asked(root, answer=doubtful)
    assert len(asked(root, answer=lambda request: (by_id if request.id == "c2" else doubtful)(request))) == 3
    assert asked(root) == []
    write_tone(root / "corpus/c1.wav", number=9)
    assert asked(root, answer=doubtful) == ["c1"]
    quick.clips([{"id": "quiet", "audio": "c1.wav", "text": "<silence>", "context": "new"}])
    assert asked(root, answer=doubtful) == ["quiet"]


def test_any_engine_can_do_without_the_cache(root):
    asked(root)
    assert asked(root, options={"cache": False}) == ["c1", "c2", "c3"]


@pytest.mark.parametrize(
    ("recognition", "reason"),
    [
        (Recognition(Transcript("so " * 400_000)), "1,200,000 characters, over the limit"),
        (Recognition(Transcript("caf\ud800")), "not valid Unicode"),
        (Recognition(Transcript("a", words=(Word("\udce9", start=0, end=1),))), "not valid Unicode"),
        (Recognition(Transcript("a", words=(Word("a", start=0, end=np.nan),))), "not a finite number"),
        (Recognition(Transcript("a"), Telemetry(margin=np.nan)), "NaN"),
        (Recognition(Transcript("a"), Telemetry(log_probs={"a": (np.nan,)})), "NaN"),
    ],
)
def test_what_cannot_be_scored_fails_its_clip_and_is_not_stored(root, recognition, reason):
    run = run_with(Scripted(root, lambda request: recognition if request.id == "c2" else by_id(request)))
    assert reason in run.failures["c2"]
    assert asked(root) == ["c2"]


@pytest.mark.parametrize("key", ["text", "language"])
def test_a_file_of_transcripts_is_held_to_valid_unicode_too(quick, key):
    quick.from_files({"a": "yes"}).write("main.jsonl", json.dumps({"id": "a", "text": "yes", key: "caf\ud800"}))
    assert "Unicode" in quick("asrsnap run", status=2)


def test_hangs_stop_a_run_only_when_they_come_in_a_row(quick):
    def every_other(request):
        return Failure("no answer", hung=True) if int(request.id[1:]) % 2 else by_id(request)

    run = run_with(Scripted(with_tones(quick, count=8).root, every_other))
    assert list(run.failures) == ["c1", "c3", "c5", "c7"]


@pytest.fixture
def sliced(quick):
    """An accepted model that reads its transcripts from outside the project. Clip c1 is the slice `smoke`."""
    quick.listening(["yes", "yes"]).write("model.py", "def hear(samples): return open('../vendor.txt').read()")
    quick.write("../vendor.txt", "yes")
    quick.params({"main": {"engine": "python", "source": "model:hear"}})
    quick.write("clips.csv", "id,audio,text,tags\nc1,c1.wav,yes,smoke\nc2,c2.wav,yes,\n")
    return quick.accept()


def test_a_slice_keeps_the_rest_of_a_run_that_is_still_good(sliced):
    assert "1 clip: 1 transcribed" in sliced("asrsnap run --slice smoke")
    assert list(sliced.record()) == ["c1", "c2"]
    sliced("pytest")


@pytest.mark.parametrize(("file", "text"), [("../vendor.txt", "no"), ("model.py", "def hear(samples): return 'yes'")])
def test_a_slice_keeps_nothing_of_another_models_run(sliced, file, text):
    sliced.write(file, text)
    sliced("asrsnap run --slice smoke")
    assert list(sliced.record()) == ["c1"]
