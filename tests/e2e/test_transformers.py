"""The `transformers` engine on real weights."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from asrsnap import score
from asrsnap.corpus.audio import RATE, decode
from asrsnap.engines.protocol import Request
from asrsnap.engines.registry import make_engine
from asrsnap.records.transcript import Transcript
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
    assert [(one.transcript.text, one.transcript.language, one.transcript.flags) for one in ours] == [
        (text, "en", ()) for text in theirs
    ]


@pytest.mark.parametrize("sent", [{}, {"language": "en"}, {"language": "en", "context": "A pharmacy."}])
def test_confirming_gives_what_decoding_gives(whisper, speech, sent):
    request = Request("a", decode(speech("bank/refusal")), **sent)
    (decoded,) = whisper.transcribe([request])
    wrong = [
        replace(decoded.transcript, text=text)
        for text in (decoded.transcript.text[:-1], decoded.transcript.text.replace("not ", ""), "")
    ]
    checked = whisper.transcribe([replace(request, expected=one) for one in [decoded.transcript, *wrong]])
    assert {(one.transcript.text, one.transcript.language, one.telemetry.tokens) for one in checked} == {
        (decoded.transcript.text, decoded.transcript.language, decoded.telemetry.tokens)
    }
    assert [one.telemetry.confirmed for one in checked] == [True, False, False, False]
    assert checked[0].telemetry.margin == pytest.approx(decoded.telemetry.margin, abs=0.002)


def test_the_language_is_confirmed_too(whisper, speech):
    request = Request("a", decode(speech("bank/refusal")))
    (as_french,) = whisper.transcribe([replace(request, language="fr")])
    (checked,) = whisper.transcribe([replace(request, expected=Transcript(as_french.transcript.text, "fr"))])
    assert (checked.transcript.language, checked.telemetry.confirmed) == ("en", False)


def test_past_thirty_seconds(whisper, speech):
    samples = decode(speech("talk/ferry"))
    (heard,) = whisper.transcribe([Request("a", samples)])
    assert len(samples) > 30 * RATE
    assert (
        "Good morning" in heard.transcript.text
        and "day on the island" in heard.transcript.text
        and not heard.transcript.flags
    )


def test_truncation_beams_and_seeds(speech):
    request = Request("a", decode(speech("bank/refusal")))
    assert engine_for(max_new_tokens=3).transcribe([request])[0].transcript.flags == ("truncated",)
    beams = engine_for(num_beams=2)
    assert not beams.confirms and beams.transcribe([request])[0].transcript.flags == ()
    sampling = engine_for(temperature=2.0, max_new_tokens=8)
    first, again, other = (sampling.transcribe([replace(request, seed=seed)])[0].transcript.text for seed in (1, 1, 2))
    assert first == again != other


def test_word_times_are_the_librarys(pipeline, speech):
    samples = np.pad(decode(speech("bank/refusal")), (RATE, 0))
    theirs = pipeline(samples.copy(), return_timestamps="word", generate_kwargs={"num_beams": 1})["chunks"]
    (ours,) = engine_for(timestamps=True).transcribe([Request("a", samples)])
    assert list(ours.transcript.words) == [(chunk["text"].strip(), *chunk["timestamp"]) for chunk in theirs]


def test_a_ctc_model(speech):
    engine = engine_for("facebook/wav2vec2-base-960h", timestamps=True)
    short, long = engine.transcribe([Request("a", decode(speech(clip))) for clip in ("bank/refusal", "talk/ferry")])
    assert score("I did not approve that payment.", short.transcript.text).mixed.errors == 0
    assert [word.text for word in short.transcript.words] == short.transcript.text.split()
    assert long.transcript.text.endswith("ISLAND") and long.transcript.words[-1].end > 30


def test_this_repositorys_model_through_the_fixtures(asr_recognizer, transcript_snapshot, speech):
    transcript_snapshot(
        asr_recognizer(speech("pharmacy/dose-1")), reference="Take 15 milligrams at night.", language="en"
    )
