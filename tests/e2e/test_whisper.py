"""The `transformers` engine on whisper-tiny's real weights, with the library's own calls as the oracle."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from asrsnap.audio.samples import RATE, decode
from asrsnap.engines.base import Request
from asrsnap.engines.torch.checkpoints import Checkpoint
from asrsnap.records.transcript import Transcript
from torch_engines import evidence, linked_copy, loaded

pytestmark = pytest.mark.hub
TINY = "openai/whisper-tiny"
GENERATION = "generation_config.json"


@pytest.fixture(scope="module")
def folder():
    return Checkpoint(source=TINY, revision=None, root=Path(), place="a test").folder()


@pytest.fixture(scope="module")
def whisper():
    return loaded("transformers", TINY)


@pytest.fixture(scope="module")
def pipeline(folder):
    import transformers

    return transformers.pipeline("automatic-speech-recognition", str(folder), device="cpu")


@pytest.fixture(scope="module")
def refusal(speech):
    return Request("a", decode(speech("bank/refusal")))


@pytest.fixture(scope="module")
def transcript(whisper, refusal):
    return whisper.transcribe([refusal])[0].transcript


def test_it_writes_what_the_library_writes(whisper, pipeline, speech):
    audio = [decode(speech(clip)) for clip in ("pharmacy/dose-1", "home/lights-on")]
    theirs = [pipeline(samples.copy(), generate_kwargs={"num_beams": 1})["text"].strip() for samples in audio]
    ours = whisper.transcribe([Request("a", samples) for samples in audio])
    assert [evidence(one) for one in ours] == [(text, "en", ()) for text in theirs]
    assert all(one.telemetry.log_probs is None for one in ours)


@pytest.mark.parametrize("sent", [{}, {"language": "en"}, {"language": "en", "context": "A pharmacy."}])
def test_confirming_gives_what_decoding_gives(whisper, refusal, sent):
    request = replace(refusal, **sent)
    (decoded,) = whisper.transcribe([request])
    text = decoded.transcript.text
    wrong_texts = [text[:-1]] if sent else [text[:-1], text.replace("not ", ""), ""]
    expected = [replace(decoded.transcript, text=one) for one in [text, *wrong_texts]]
    right, *wrong = whisper.transcribe([replace(request, text_to_confirm=one) for one in expected])
    assert {(one.transcript, one.telemetry.tokens) for one in [right, *wrong]} == {
        (decoded.transcript, decoded.telemetry.tokens)
    }
    assert right.telemetry.confirmed
    assert not any(one.telemetry.confirmed for one in wrong)
    assert right.telemetry.margin == pytest.approx(decoded.telemetry.margin, abs=0.002)


def test_the_language_is_confirmed_too(whisper, refusal):
    (as_french,) = whisper.transcribe([replace(refusal, language="fr")])
    (checked,) = whisper.transcribe([replace(refusal, text_to_confirm=Transcript(as_french.transcript.text, "fr"))])
    assert checked.transcript.language == "en"
    assert not checked.telemetry.confirmed


def test_log_probabilities_are_the_librarys_by_every_path(whisper, pipeline, refusal, transcript):
    import torch

    opening = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
    reply = pipeline.tokenizer.encode(f" {transcript.text}<|endoftext|>", add_special_tokens=False)
    tokens = torch.tensor([pipeline.tokenizer.convert_tokens_to_ids(opening) + reply])
    features = pipeline.feature_extractor(refusal.samples, sampling_rate=RATE, return_tensors="pt").input_features
    with torch.inference_mode():
        logits = pipeline.model(features, decoder_input_ids=tokens).logits[0, len(opening) - 1 : -1]
    theirs = pytest.approx(logits.log_softmax(dim=1)[range(len(reply)), reply].tolist(), abs=0.001)

    wrong = replace(transcript, text=transcript.text.replace("not ", ""))
    requests = [
        replace(refusal, text_to_confirm=transcript, text_to_score=transcript),
        replace(refusal, text_to_score=wrong),
    ]
    confirmed, changed = (one.telemetry for one in whisper.transcribe(requests))
    assert confirmed.confirmed
    assert confirmed.log_probs == {transcript.text: theirs}
    assert changed.log_probs[transcript.text] == theirs
    assert min(changed.log_probs[wrong.text]) < -4


@pytest.mark.parametrize(("text", "space"), [("Yes", " "), ("你好", ""), ("ครับ", ""), ("បាទ", " "), ("ང་", " ")])
def test_a_text_is_scored_as_the_tokens_that_stored_log_probabilities_have(whisper, pipeline, text, space):
    tokens = pipeline.tokenizer.encode(space + text, add_special_tokens=False)
    assert whisper.recognizer.tokens_of(text) == tokens


def test_past_thirty_seconds(whisper, speech, transcript):
    samples = decode(speech("talk/ferry"))
    (long,) = whisper.transcribe([Request("a", samples, text_to_score=transcript)])
    assert len(samples) > 30 * RATE
    assert "Good morning" in long.transcript.text
    assert "day on the island" in long.transcript.text
    assert not long.transcript.flags
    assert long.telemetry.log_probs is None


def test_truncation_beams_and_seeds(folder, refusal, transcript):
    (cut,) = loaded("transformers", folder, max_new_tokens=3).transcribe([replace(refusal, text_to_confirm=transcript)])
    assert cut.transcript.flags == ("truncated",)

    beams = loaded("transformers", folder, num_beams=2)
    (searched,) = beams.transcribe([replace(refusal, text_to_score=transcript)])
    assert not beams.confirms
    assert not searched.transcript.flags
    assert transcript.text in searched.telemetry.log_probs

    sampling = loaded("transformers", folder, temperature=2.0, max_new_tokens=8)
    first, again, other = (sampling.transcribe([replace(refusal, seed=seed)])[0].transcript for seed in (1, 1, 2))
    assert first == again
    assert first != other


def test_word_times_are_the_librarys(folder, pipeline, refusal):
    samples = np.pad(refusal.samples, (RATE, 0))
    theirs = pipeline(samples.copy(), return_timestamps="word", generate_kwargs={"num_beams": 1})["chunks"]
    (ours,) = loaded("transformers", folder, timestamps=True).transcribe([Request("a", samples)])
    assert list(ours.transcript.words) == [(chunk["text"].strip(), *chunk["timestamp"]) for chunk in theirs]


@pytest.mark.parametrize(
    "settings",
    [{"language": "german", "task": "transcribe"}, {"forced_decoder_ids": [[1, 50261], [2, 50358], [3, 50363]]}],
)
def test_a_checkpoints_own_language_and_task_are_obeyed(folder, refusal, tmp_path, settings):
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    linked_copy(folder, tmp_path, without=[GENERATION])
    (tmp_path / GENERATION).write_text(json.dumps(json.loads((folder / GENERATION).read_text()) | settings))
    processor = WhisperProcessor.from_pretrained(tmp_path)
    features = processor(refusal.samples, sampling_rate=RATE, return_tensors="pt").input_features
    tokens = WhisperForConditionalGeneration.from_pretrained(tmp_path).generate(features, max_new_tokens=20)

    engine = loaded("transformers", tmp_path, max_new_tokens=20)
    (ours,) = engine.transcribe([refusal])
    assert evidence(ours) == (processor.decode(tokens[0], skip_special_tokens=True).strip(), "", ())
    assert engine.transcribe([replace(refusal, text_to_confirm=ours.transcript)])[0].telemetry.confirmed


def test_a_checkpoint_with_no_generation_config(folder, refusal, transcript, tmp_path):
    engine = loaded("transformers", linked_copy(folder, tmp_path, without=[GENERATION]))
    (ours,) = engine.transcribe([replace(refusal, text_to_score=transcript)])
    assert ours.transcript.text == transcript.text
    assert ours.transcript.flags == ()
    assert list(ours.telemetry.log_probs) == [transcript.text]


def test_this_repositorys_model_through_the_fixtures(asr_recognizer, transcript_snapshot, speech):
    text = asr_recognizer(speech("pharmacy/dose-1"))
    transcript_snapshot(text, reference="Take 15 milligrams at night.", language="en")
