from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asrsnap.judge.noise_floor import measure_clip
from asrsnap.judge.results import WHOLE, Waiver
from asrsnap.records.clip import Clip
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.snapshot import NoiseFloor
from asrsnap.records.transcript import TRUNCATED, Recognition, Telemetry, Transcript, Turn
from asrsnap.scoring.normalizer import normalizer_for
from judging import LONG, MODEL, misspell, recognition, scattered, state_of

NINE = f"{LONG} at nine"
FIVE = f"{LONG} at five"


def with_floor(rows, nudged, plain=None, **tolerance):
    """The state of these rows, with a floor measured on their old sides. `nudged` has a transcript for each row."""
    state = state_of(rows, **tolerance)
    lines = {}
    for number, (clip, old, _) in enumerate(rows):
        lines[clip.id] = measure_clip(
            clip,
            state.stored.snapshots[clip.id],
            plain=recognition(plain[number] if plain else old),
            nudged={"later": recognition(nudged[number])},
            normalizer=normalizer_for(NormalizerOptions(), clip.language),
        )
    return replace(state, stored=replace(state.stored, floor=NoiseFloor(MODEL, lines)))


def one_clip(nudged, new, keywords=(), plain=NINE, **tolerance):
    rows = [(Clip("a", text=NINE, language="en", keywords=keywords), NINE, new)]
    return with_floor(rows, [nudged], [plain], **tolerance).result.clips["a"]


def test_a_word_that_flips_under_a_nudge_may_flip_again():
    clip = one_clip(nudged=f"{LONG} at five", new=f"{LONG} at five")
    assert clip.passed
    assert clip.waiver == Waiver.NOISE_FLOOR
    assert clip.waived[0].rule == "numbers"


def test_the_floor_excuses_nothing_else():
    nudged = f"{LONG} at night"
    assert not one_clip(nudged, new=f"{LONG} at five").passed
    assert not one_clip(nudged, new=f"{nudged} no").passed
    assert not one_clip(nudged, new=nudged, numbers=True).passed
    assert not one_clip(nudged, new=NINE.replace("let", "never let")).passed
    assert not one_clip(nudged, new=f"{LONG} at thank you all for watching and see you next time").passed
    assert not one_clip(nudged, new=nudged, keywords=("nine",)).passed
    assert not one_clip(nudged, new=nudged, preset="strict").passed


@pytest.mark.parametrize("words", ["no small", "the 50 small"])
def test_an_unsteady_article_excuses_no_new_negation_or_number(words):
    assert not one_clip(NINE.replace("the small", "these small"), new=NINE.replace("the small", words)).passed


def test_a_symptom_that_a_nudge_brings_on_is_no_news():
    looping = Transcript(NINE + " and go" * 5)
    assert one_clip(nudged=looping, new=looping).passed
    assert not one_clip(nudged=NINE, new=looping).passed


@pytest.mark.parametrize(
    "new",
    [
        FIVE.replace("storm", "storm 🙂"),
        FIVE.replace("sailor", "s***"),
        FIVE.replace("sailor", "[music]"),
        Transcript(FIVE, flags=(TRUNCATED,)),
        Transcript(FIVE, language="cy"),
    ],
)
def test_a_flip_that_the_floor_saw_excuses_no_symptom_beside_it(new):
    assert not one_clip(nudged=FIVE, new=new).passed


@pytest.mark.parametrize("new", [FIVE.replace("sailor", "s***"), Transcript(FIVE, flags=(TRUNCATED,))])
def test_a_symptom_that_came_with_the_flip_is_excused_with_it(new):
    assert one_clip(nudged=new, new=new).passed


def test_a_symptom_that_the_floor_saw_is_not_excused_at_another_word():
    assert not one_clip(nudged=FIVE.replace("rope", "r***"), new=FIVE.replace("sailor", "s***")).passed


def test_a_flip_that_the_floor_saw_excuses_no_merged_speakers():
    question, answer = NINE.split(" and ")
    old = Transcript(NINE, turns=(Turn("A", question), Turn("B", f"and {answer}")))
    rows = [(Clip("a", text=NINE, language="en"), old, Transcript(FIVE, turns=(Turn("A", FIVE),)))]
    assert not with_floor(rows, nudged=[FIVE]).result.clips["a"].passed


def test_a_nudge_that_left_no_text_excuses_nothing():
    rows = [(Clip("a", text="yes", language="en"), "yes", "")]
    assert not with_floor(rows, nudged=[""]).result.passed


def test_a_floor_has_a_ceiling():
    def result(cut):
        rows = scattered(count=6, change=lambda number, words: words[:11] if number < cut else words)
        return with_floor(rows, news(rows)).result

    assert result(cut=1).passed
    assert not result(cut=4).passed


def test_the_ceiling_counts_the_changes_that_the_floor_never_saw_too():
    others = scattered(count=2, change=misspell(places=range(7, 14), clips=2))
    rows = [(Clip("a", text=NINE, language="en"), NINE, FIVE), *others]
    assert not with_floor(rows, nudged=[FIVE, *(old for _, old, _ in others)]).result.clips["a"].passed


def test_a_touchy_floor_does_not_excuse_changes_that_it_never_saw():
    nudged = news(scattered(count=60, wrong=1, change=misspell(places=[1, 7], clips=60)))
    elsewhere = scattered(count=60, wrong=1, change=misspell(places=[1, 12, 16], clips=20))
    assert "changed_tokens" in set_rules(state_of(elsewhere))
    assert "changed_tokens" in set_rules(with_floor(elsewhere, nudged))


def test_a_model_that_had_drifted_when_it_was_measured_excuses_no_word():
    drifted = f"{LONG} at five"
    assert not one_clip(nudged=drifted, new=drifted, plain=drifted).passed


def test_flips_lapse_once_another_transcript_is_accepted():
    state = with_floor([(Clip("a", text=NINE, language="en"), NINE, f"{LONG} at five")], [f"{LONG} at five"])
    other = state_of([(state.new_side.clips[0], f"Well, {NINE}", "")]).stored.snapshots
    assert not state.judge(replace(state.stored, snapshots=other)).passed


@settings(max_examples=100)
@given(st.text("ab 中文,.\n'", max_size=25), st.text("ab 中文,.\n'", max_size=25))
def test_the_stored_flips_give_back_the_nudged_words(accepted, nudged):
    line = with_floor([(Clip("a"), accepted, accepted)], [nudged]).stored.floor.clips["a"].nudged["later"]
    assert line.transcript(Transcript(accepted)).text == (nudged if line.flips else accepted)
    assert bool(line.flips) or not line.changed


def set_rules(state):
    return [finding.rule for finding in state.result.sets[WHOLE].findings]


def news(rows):
    return [new for _, _, new in rows]


def test_the_floor_replaces_the_default_allowance_either_way():
    touchy = scattered(count=60, wrong=1, change=misspell(places=[1], clips=50))
    assert set_rules(state_of(touchy)) == ["changed_tokens"]
    assert set_rules(with_floor(touchy, news(touchy))) == []
    steady = scattered(count=60, wrong=3, change=misspell(places=[1], clips=30))
    assert set_rules(state_of(steady)) == []
    assert set_rules(with_floor(steady, [old for _, old, _ in steady])) == ["changed_tokens"]


def test_the_floor_never_replaces_what_the_user_wrote():
    touchy = scattered(count=60, wrong=1, change=misspell(places=[1], clips=50))
    assert set_rules(with_floor(touchy, news(touchy), changed_tokens=0.01)) == ["changed_tokens"]


@pytest.mark.parametrize("other", [{"weights": "newer"}, {"source": "model:other"}, {"options": {"beam": 2}}])
def test_a_floor_of_another_model_is_out_of_date(other):
    touchy = scattered(count=60, wrong=1, change=misspell(places=[1], clips=50))
    state = with_floor(touchy, news(touchy))
    result = state.judge(replace(state.stored, provenance=replace(MODEL, **other)))
    assert not result.passed
    assert "out of date; the defaults apply" in result.cautions[0]


def scored(text, log_prob, tokens=4):
    return Recognition(Transcript(text), Telemetry(log_probs={text: (log_prob,) * tokens}))


def shifted_by(shift, clips=10, tokens=4, **tolerance):
    """A model whose log-probabilities a nudge moves by 0.02, and that has now moved by this much."""
    rows = [(clip, old, scored(old, -0.5 - shift, tokens)) for clip, old, _ in scattered(clips)]
    plain, nudged = ([scored(old, value) for _, old, _ in rows] for value in (-0.5, -0.52))
    return with_floor(rows, nudged, plain, **tolerance)


@pytest.mark.parametrize(("shift", "rules"), [(0.02, []), (-0.02, []), (0.1, ["log_prob_shift"])])
def test_log_prob_shift_fails_with_no_word_changed(shift, rules):
    assert set_rules(shifted_by(shift)) == rules


def test_log_probs_that_are_nan_cannot_be_judged():
    assert not shifted_by(float("nan")).result.judged


def test_log_prob_shift_can_be_widened_and_gives_single_clips_more_room():
    assert set_rules(shifted_by(shift=0.1, log_prob_shift=6)) == []
    assert set_rules(shifted_by(shift=0.08, clips=2)) == []
    assert set_rules(shifted_by(shift=0.1, clips=2)) == ["log_prob_shift"]


def test_log_probs_of_other_tokens_are_not_compared_and_that_is_said():
    result = shifted_by(shift=0.1, tokens=5).result
    assert result.passed
    assert "were not compared" in result.cautions[0]
