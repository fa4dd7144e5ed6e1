"""The `transformers` engine on CTC models: wav2vec2's real weights, and tiny checkpoints of other architectures."""

import json
from dataclasses import replace

import numpy as np
import pytest

from asrsnap import score
from asrsnap.audio.samples import RATE, decode
from asrsnap.engines.base import Request
from asrsnap.errors import AsrsnapError
from asrsnap.records.transcript import Transcript
from torch_engines import drop_tensor, loaded


@pytest.fixture(scope="module")
def tiny():
    import ctc_checkpoints

    return ctc_checkpoints


@pytest.fixture(scope="module")
def wav2vec2():
    return loaded("transformers", "facebook/wav2vec2-base-960h", timestamps=True)


def noise(seconds, **fields):
    samples = np.random.default_rng(0).normal(scale=0.1, size=round(seconds * RATE))
    return Request("a", samples.astype(np.float32), **fields)


@pytest.mark.hub
def test_real_words_and_times(wav2vec2, speech):
    requests = [Request("a", decode(speech(clip))) for clip in ("bank/refusal", "talk/ferry")]
    short, long = (one.transcript for one in wav2vec2.transcribe(requests))
    assert score("I did not approve that payment.", short.text).mixed.errors == 0
    assert [word.text for word in short.words] == short.text.split()
    assert long.text.endswith("ISLAND")
    assert long.words[-1].end > 30


@pytest.mark.hub
def test_log_probabilities_follow_the_text_and_not_the_frames(wav2vec2, speech):
    right, wrong = "I DID NOT APPROVE THAT PAYMENT", "I DID APPROVE THAT PAYMENT"
    request = Request("a", decode(speech("bank/refusal")), text_to_score=Transcript(wrong))
    shifted = replace(request, samples=np.pad(request.samples, (160, 0)), text_to_score=Transcript("not its letters"))
    values, later = (one.telemetry.log_probs for one in wav2vec2.transcribe([request, shifted]))
    assert len(values[right]) == len(right) + 1
    assert sum(values[right]) > -3
    assert values[wrong][wrong.index("A")] < -5
    assert list(later) == [right]
    assert np.abs(np.subtract(later[right], values[right])).mean() < 0.1


@pytest.mark.parametrize(("seconds", "chunking"), [(20, {}), (53.3, {"chunk_length_s": 30})])
def test_text_and_times_are_the_pipelines(tiny, tmp_path, seconds, chunking):
    import transformers

    pipeline = transformers.pipeline("automatic-speech-recognition", str(tiny.make_wav2vec2(tmp_path)), device="cpu")
    request = noise(seconds)
    theirs = pipeline(request.samples.copy(), return_timestamps="word", **chunking)
    (ours,) = loaded("transformers", tmp_path, timestamps=True).transcribe([request])
    assert ours.transcript.text == theirs["text"]
    assert len(ours.transcript.words) > 1
    assert list(ours.transcript.words) == [(chunk["text"], *chunk["timestamp"]) for chunk in theirs["chunks"]]


@pytest.mark.parametrize("maker", ["make_parakeet", "make_w2v_bert"])
def test_long_audio_and_times_where_the_pipeline_cannot_tell_a_frames_length(tiny, tmp_path, maker):
    engine = loaded("transformers", getattr(tiny, maker)(tmp_path), timestamps=True)
    short, long = engine.transcribe(
        [noise(seconds=3, text_to_score=Transcript("a b")), noise(seconds=45, text_to_score=Transcript("a b"))]
    )
    assert [word.text for word in long.transcript.words] == long.transcript.text.split()
    assert 44 < long.transcript.words[-1].end <= 45.1
    assert "a b" in short.telemetry.log_probs
    assert long.telemetry.log_probs is None


def test_an_architecture_without_sdpa_loads_unless_sdpa_is_asked_for(tiny, tmp_path):
    folder = tiny.make_wav2vec2(tmp_path, "wavlm")
    assert loaded("transformers", folder).transcribe([noise(seconds=1)])[0].transcript.text
    with pytest.raises(AsrsnapError, match="did not load"):
        loaded("transformers", folder, attention="sdpa")


def test_loading_draws_no_progress_bar_into_a_log(tiny, tmp_path, capsys):
    import transformers

    tiny.make_wav2vec2(tmp_path)
    transformers.logging.enable_progress_bar()
    capsys.readouterr()
    loaded("transformers", tmp_path)
    assert capsys.readouterr().err == ""


def test_mms_follows_each_clips_language(tiny, tmp_path):
    engine = loaded("transformers", tiny.make_mms(tmp_path))
    languages = ["", "fr", "en", "sr", "de"]
    own, french, english, serbian, german = engine.transcribe([noise(seconds=2, language=one) for one in languages])
    assert set(french.transcript.text) - {" "} <= set(tiny.LETTERS["fra"])
    assert french.transcript.text
    assert own.transcript == english.transcript
    assert english.transcript != french.transcript
    assert "srp-script_cyrillic and srp-script_latin" in serbian.reason
    assert "no vocabulary for de" in german.reason

    (latin,) = loaded("transformers", tmp_path, target_lang="srp-script_latin").transcribe([noise(seconds=2)])
    assert set(latin.transcript.text) & set(tiny.LETTERS["srp-script_latin"])
    with pytest.raises(AsrsnapError, match=r"no vocabulary for .fre.*fra"):
        loaded("transformers", tmp_path, target_lang="fre")


def test_a_language_model_is_not_ignored_in_silence(tiny, tmp_path, caplog):
    with pytest.raises(AsrsnapError, match="has no language model"):
        loaded("transformers", tiny.make_wav2vec2(tmp_path), language_model=True)
    (tmp_path / "alphabet.json").write_text("{}")
    loaded("transformers", tmp_path, language_model=False)
    assert "language model" not in caplog.text
    loaded("transformers", tmp_path)
    assert "has a language model, which is not being used" in caplog.text


def test_a_language_models_decoder_is_the_one_that_decodes(tiny, tmp_path, monkeypatch):
    pyctcdecode = pytest.importorskip("pyctcdecode")
    import torch
    import transformers as library

    folder = tiny.make_wav2vec2(tmp_path)
    decoder = pyctcdecode.build_ctcdecoder(list(tiny.vocabulary(tiny.LETTERS["eng"])))
    processor = library.Wav2Vec2ProcessorWithLM(
        library.AutoFeatureExtractor.from_pretrained(folder), library.AutoTokenizer.from_pretrained(folder), decoder
    )
    processor.save_pretrained(folder)
    # Reading a decoder back needs an n-gram file and kenlm, which is built from source.
    monkeypatch.setattr(pyctcdecode.BeamSearchDecoderCTC, "load_from_dir", lambda *arguments: decoder)
    request = noise(seconds=1)
    with torch.inference_mode():
        inputs = processor(request.samples, sampling_rate=RATE, return_tensors="pt")
        logits = library.AutoModelForCTC.from_pretrained(folder)(**inputs).logits[0]
    searched, greedy = (
        loaded("transformers", folder, language_model=wanted, timestamps=True).transcribe([request])[0].transcript
        for wanted in (True, False)
    )
    assert searched.text == processor.decode(logits.numpy()).text
    assert searched.text != greedy.text
    assert [word.text for word in searched.words] == searched.text.split()


def test_a_missing_tensor_is_refused_unless_only_training_needs_it(tiny, tmp_path):
    drop_tensor(tiny.make_wav2vec2(tmp_path), "wav2vec2.masked_spec_embed")
    loaded("transformers", tmp_path)
    drop_tensor(tmp_path, "lm_head.weight")
    with pytest.raises(AsrsnapError, match=r"is missing 1 tensor, .* random numbers: lm_head\.weight"):
        loaded("transformers", tmp_path)


def test_options_and_architectures_that_do_not_fit(tiny, tmp_path):
    with pytest.raises(AsrsnapError, match="a CTC model has no beams"):
        loaded("transformers", tiny.make_wav2vec2(tmp_path), num_beams=2)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "moonshine"}))
    with pytest.raises(AsrsnapError, match=r"moonshine.*`engine: python`"):
        loaded("transformers", tmp_path)
