"""The `transformers` engine on real weights."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from asrsnap import score
from asrsnap.corpus.audio import RATE, decode
from asrsnap.corpus.transcripts import Transcript
from asrsnap.engines.protocol import Request
from asrsnap.engines.registry import make_engine
from asrsnap.settings.params import Model

pytestmark = pytest.mark.hub
TINY = "openai/whisper-tiny"
CLIPS = ["pharmacy/dose-1", "bank/refusal", "home/lights-on"]


def engine_for(source=TINY, **options):
    engine = make_engine(
        "main", Model(engine="transformers", source=source, options={"device": "cpu"} | options), Path()
    )
    engine.load()
    return engine


@pytest.fixture(scope="module")
def whisper():
    return engine_for()


@pytest.fixture(scope="module")
def pipeline():
    import transformers

    return transformers.pipeline("automatic-speech-recognition", TINY, device="cpu")


def test_it_says_what_the_library_says(whisper, pipeline, speech):
    audio = [decode(speech(clip)) for clip in CLIPS]
    theirs = [pipeline(samples.copy(), generate_kwargs={"num_beams": 1})["text"].strip() for samples in audio]
    ours = whisper.transcribe([Request("a", samples) for samples in audio])
    assert [(one.text, one.language, one.flags) for one in ours] == [(text, "en", ()) for text in theirs]


@pytest.mark.parametrize("sent", [{}, {"language": "en"}, {"language": "en", "context": "A pharmacy."}])
def test_confirming_gives_what_decoding_gives(whisper, speech, sent):
    request = Request("a", decode(speech("bank/refusal")), **sent)
    (decoded,) = whisper.transcribe([request])
    wrong = [replace(decoded, text=text) for text in (decoded.text[:-1], decoded.text.replace("not ", ""), "")]
    checked = whisper.transcribe([replace(request, expected=one) for one in [decoded, *wrong]])
    assert {(one.text, one.language, one.tokens) for one in checked} == {
        (decoded.text, decoded.language, decoded.tokens)
    }
    assert [one.confirmed for one in checked] == [True, False, False, False]
    assert checked[0].margin == pytest.approx(decoded.margin, abs=0.002)


def test_the_language_is_confirmed_too(whisper, speech):
    request = Request("a", decode(speech("bank/refusal")))
    (as_french,) = whisper.transcribe([replace(request, language="fr")])
    (checked,) = whisper.transcribe([replace(request, expected=Transcript(as_french.text, "fr"))])
    assert (checked.language, checked.confirmed) == ("en", False)


def test_past_thirty_seconds(whisper, speech):
    samples = decode(speech("talk/ferry"))
    (heard,) = whisper.transcribe([Request("a", samples)])
    assert len(samples) > 30 * RATE
    assert "Good morning" in heard.text and "day on the island" in heard.text and not heard.flags


def test_truncation_beams_and_seeds(speech):
    request = Request("a", decode(speech("bank/refusal")))
    assert engine_for(max_new_tokens=3).transcribe([request])[0].flags == ("truncated",)
    beams = engine_for(num_beams=2)
    assert not beams.confirms and beams.transcribe([request])[0].flags == ()
    sampling = engine_for(temperature=2.0, max_new_tokens=8)
    first, again, other = (sampling.transcribe([replace(request, seed=seed)])[0].text for seed in (1, 1, 2))
    assert first == again != other


def test_word_times_are_the_librarys(pipeline, speech):
    samples = np.pad(decode(speech("bank/refusal")), (RATE, 0))
    theirs = pipeline(samples.copy(), return_timestamps="word", generate_kwargs={"num_beams": 1})["chunks"]
    (ours,) = engine_for(timestamps=True).transcribe([Request("a", samples)])
    assert list(ours.words) == [(chunk["text"].strip(), *chunk["timestamp"]) for chunk in theirs]


def test_a_ctc_model(speech):
    engine = engine_for("facebook/wav2vec2-base-960h", timestamps=True)
    short, long = engine.transcribe([Request("a", decode(speech(clip))) for clip in ("bank/refusal", "talk/ferry")])
    assert score("I did not approve that payment.", short.text).mixed.errors == 0
    assert [word.text for word in short.words] == short.text.split()
    assert long.text.endswith("ISLAND") and long.words[-1].end > 30


def test_this_repositorys_model_through_the_fixtures(asr_recognizer, transcript_snapshot, speech):
    transcript_snapshot(
        asr_recognizer(speech("pharmacy/dose-1")), reference="Take 15 milligrams at night.", language="en"
    )
