"""What a model gets wrong, and which references the models agree against."""

from hypothesis import given, settings
from hypothesis import strategies as st

from asrsnap.judge.mistakes import MissedKeyword, Mistake, ScoredClip, find_mistakes
from asrsnap.judge.sides import score_side
from asrsnap.records.clip import Clip
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.transcript import Transcript
from asrsnap.scoring.normalizer import normalizer_for


def scored(clip, transcript):
    normalizer = normalizer_for(NormalizerOptions(), clip.language)
    side = score_side(clip, Transcript(transcript), normalizer)
    return ScoredClip(clip, side, side.counts, normalizer)


def mistakes_of(references, language="en", **transcripts_by_model):
    clips = [
        one if isinstance(one, Clip) else Clip(f"c{n}", text=one, language=language) for n, one in enumerate(references)
    ]
    by_model = {model: list(map(scored, clips, texts)) for model, texts in transcripts_by_model.items()}
    return find_mistakes(by_model, origins={})


def test_confusions_losses_and_insertions_are_told_apart_with_the_commonest_first():
    found = mistakes_of(
        ["ask the porter now", "The porter, the porter!", "go home now please", "stop"],
        main=["ask a potter now", "the potter the potter", "go now please", "stop it"],
    ).models["main"]
    assert found.confusions == [
        Mistake("porter", "potter", count=3, clips=["c0", "c1"]),
        Mistake("the", "a", count=1, clips=["c0"]),
    ]
    assert found.losses == [Mistake("home", "", count=1, clips=["c2"])]
    assert found.insertions == [Mistake("", "it", count=1, clips=["c3"])]


def test_a_word_that_became_several_is_one_confusion_and_another_spelling_is_none():
    found = mistakes_of(["take fifteen ibuprofen now"], main=["Take 15 eye view profane now."]).models["main"]
    assert found.confusions == [Mistake("ibuprofen", "eye view profane", count=1, clips=["c0"])]


def test_chinese_characters_stay_together():
    found = mistakes_of(["我们明天开会"], language="zh", main=["我们名田开会"]).models["main"]
    assert found.confusions == [Mistake("明天", "名田", count=1, clips=["c0"])]


def test_missed_keywords_worst_slices_and_lengths():
    clips = [
        Clip("a", text="give her warfarin", keywords=("warfarin", "her"), tags=("ward",), language="en"),
        Clip("b", text="warfarin and more warfarin", keywords=("warfarin",), tags=("ward",), language="en"),
        Clip("c", text="the train to the coast leaves at noon", tags=("desk",), language="en"),
        Clip("d", text="<silence>", tags=("desk", "alone"), language="en"),
    ]
    transcripts = ["give her warfare", "warfarin and more", clips[2].text, "bye"]
    found = mistakes_of(clips, main=transcripts).models["main"]
    assert found.keywords == [MissedKeyword("warfarin", missed=2, expected=3, clips=["a", "b"])]
    assert [(one.name, one.counts.errors) for one in found.slices] == [("tags=ward", 2), ("tags=desk", 1)]
    assert [(one.name, one.clips) for one in found.lengths] == [
        ("silence", 1),
        ("1 to 5 tokens", 2),
        ("6 to 10 tokens", 1),
    ]


def test_a_reference_is_doubted_where_most_models_agree_and_none_has_it_right():
    def doubts(**transcripts):
        found = mistakes_of(["the ship sales at dawn"], **{model: [text] for model, text in transcripts.items()})
        return [(one.before, one.reference, one.transcript, one.models) for one in found.doubtful_references]

    sails = "the ship sails at dawn"
    assert doubts(a=sails, b="a ship sails at dawn") == [("the ship", "sales", "sails", ["a", "b"])]
    assert doubts(a=sails, b=sails, c="the ship fails at dawn") == [("the ship", "sales", "sails", ["a", "b"])]
    assert doubts(a=sails, b=sails, c="the ship sales at dawn") == []
    assert doubts(a=sails, b="the ship fails at dawn") == []
    assert doubts(a=sails) == []
    assert doubts(a="the old ship sales at dawn", b="the ship sales at old dawn") == []


def test_one_model_in_two_forms_casts_no_doubt():
    references = [f"call room {n}" for n in range(30)]
    transcripts = [f"call room {n + 100}" for n in range(30)]
    assert mistakes_of(references, full=transcripts, half=transcripts).doubtful_references == []


WORDS = st.lists(st.sampled_from(["red", "green", "blue", "boat"]), max_size=10).map(" ".join)


@settings(max_examples=60)
@given(WORDS.filter(bool), WORDS)
def test_the_slips_account_for_every_error(reference, transcript):
    clip = scored(Clip("a", text=reference, language="en"), transcript)
    sizes = [max(len(slip.reference.split()), len(slip.transcript.split())) for slip in clip.slips]
    assert sum(sizes) == clip.counts.errors
