"""A clip in a session is always heard after the same clips, whatever is cached or selected."""

import pytest

from asrsnap.records.transcript import Recognition, Transcript
from projects import write_tone
from scripted import Scripted, run_with, texts_of, with_tones

SESSIONS = {"c1": "c1", "c2": "c1 c2", "c3": "c1 c2 c3", "c4": "c4", "c5": "c4 c5"}


def remembering(root, **options):
    """An engine with sessions of three, whose transcript names all the clips of the session so far."""
    session = []

    def answer(request):
        if not request.follows:
            session.clear()
        assert request.follows == "".join(session[-1:])
        session.append(request.id)
        return Recognition(Transcript(" ".join(session)))

    return Scripted(root, answer, options, session_size=3, batch_size=4)


@pytest.fixture
def root(quick):
    return with_tones(quick, count=5).root


def test_a_batch_holds_whole_sessions_of_one_seed(root):
    engine = remembering(root, runs=2)
    assert texts_of(run_with(engine)) == SESSIONS
    assert [[request.id for request in batch] for batch in engine.batches] == [["c1", "c2", "c3"], ["c4", "c5"]] * 2


def test_a_selected_clip_is_sent_after_its_predecessors_and_cached_for_a_whole_run(root):
    engine = remembering(root)
    run = run_with(engine, clips=["c5", "c2"])
    assert texts_of(run) == {"c5": "c4 c5", "c2": "c1 c2"}
    assert engine.asked == ["c4", "c5", "c1", "c2"]
    assert run.entries["c2"].sent["follows"] == "c1"
    whole = run_with(remembering(root))
    assert texts_of(whole) == SESSIONS
    assert [clip for clip, entry in whole.entries.items() if entry.cached] == ["c2", "c5"]


def test_new_audio_makes_the_rest_of_its_session_be_heard_again(root):
    run_with(remembering(root))
    write_tone(root / "corpus/c2.wav", number=20)
    engine = remembering(root)
    run = run_with(engine)
    assert engine.asked == ["c1", "c2", "c3"]
    assert [clip for clip, entry in run.entries.items() if not entry.cached] == ["c2", "c3"]


def test_a_copy_of_a_clip_is_not_taken_for_it_in_another_place(root):
    write_tone(root / "corpus/c5.wav", number=2, seconds=0.05)
    assert texts_of(run_with(remembering(root))) == SESSIONS


@pytest.mark.parametrize(("audio", "cause"), [("", "there is no audio"), ("gone.wav", "is not in corpus/")])
def test_a_clip_without_audio_ends_its_session_and_no_other(quick, root, audio, cause):
    rows = quick.rows()
    rows["c1"]["audio"] = audio
    quick.clips(list(rows.values()))
    texts = texts_of(run_with(Scripted(root, session_size=3, batch_size=4)))
    assert cause in texts["c1"]
    assert texts["c2"] == texts["c3"] == 'session ended: "c1", earlier in the session, has no audio'
    assert texts["c4"] == "clip c4"
