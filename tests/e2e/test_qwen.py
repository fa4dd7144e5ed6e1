"""Qwen3-ASR through a real library, on a tiny checkpoint that knows a few clips by heart.

With transformers 4 that is the `qwen` engine and the qwen-asr package. With 5 it is the `transformers` engine.
"""

import shutil
from dataclasses import replace
from importlib import import_module
from itertools import pairwise

import numpy as np
import pytest

from asrsnap import score
from asrsnap.audio.samples import RATE, decode
from asrsnap.engines.base import Failure, Request
from asrsnap.errors import AsrsnapError
from asrsnap.records.transcript import Transcript, Word
from projects import sh
from torch_engines import TRANSFORMERS_5, drop_tensor, evidence, kept, linked_copy, loaded

TAUGHT = {"home/yes": "Yes, please.", "home/stop": "Stop the music.", "home/no": "No."}
LOOPING = "home/lights-on"
TOKEN_LIMIT = 70

needs_the_package = pytest.mark.skipif(TRANSFORMERS_5, reason="qwen-asr needs transformers 4")


@pytest.fixture(scope="module")
def library():
    return import_module("native_qwen_checkpoints" if TRANSFORMERS_5 else "qwen_checkpoints")


@pytest.fixture(scope="module")
def audio(speech):
    return {clip: decode(speech(clip)) for clip in [*TAUGHT, LOOPING]}


@pytest.fixture(scope="module")
def checkpoint(library, audio):
    from qwen_teaching import Lesson

    lessons = [Lesson(audio[clip], f"language English<asr_text>{text}") for clip, text in TAUGHT.items()]
    lessons.append(Lesson(audio["home/no"], "language French<asr_text>Noé.", context="Noé"))
    lessons.append(Lesson(audio[LOOPING], "language English<asr_text>" + "on " * 24, ends=False))
    return kept(library.make_taught, lessons)


@pytest.fixture(scope="module")
def real_vocabulary(library):
    """An untrained checkpoint. transformers treats a tokenizer otherwise once it has over 100,000 tokens."""
    return kept(library.make_with_real_vocabulary)


@pytest.fixture(scope="module")
def engine_with(library, checkpoint):
    return lambda **options: loaded(library.ENGINE, checkpoint, **{"max_new_tokens": TOKEN_LIMIT} | options)


@pytest.fixture(scope="module")
def engine(engine_with):
    return engine_with()


def test_it_writes_what_the_library_writes_and_flags_what_that_hides(library, checkpoint, engine, audio):
    theirs = library.library_texts(checkpoint, list(audio.values()), max_new_tokens=TOKEN_LIMIT)
    *ours, looping = engine.transcribe([Request(clip, samples) for clip, samples in audio.items()])
    assert [one.transcript.text for one in [*ours, looping]] == theirs
    assert [evidence(one) for one in ours] == [(text, "en", ()) for text in TAUGHT.values()]
    assert len(theirs[-1]) < 10
    assert looping.transcript.flags == ("loop", "truncated")
    assert looping.telemetry.tokens == TOKEN_LIMIT
    assert all(one.telemetry.log_probs is None for one in ours)


def test_a_text_over_the_token_limit_is_truncated_and_never_confirmed(engine_with, audio):
    request = Request("a", audio["home/stop"], text_to_confirm=Transcript("Stop the music.", "en"))
    (cut,) = engine_with(max_new_tokens=7).transcribe([request])
    assert evidence(cut) == ("Stop", "en", ("truncated",))


@pytest.mark.parametrize("options", [{}, {"dtype": "bfloat16", "attention": "eager"}])
def test_context_and_forced_language(engine_with, audio, options):
    requests = [
        Request("a", audio["home/no"], context="Noé"),
        Request("b", audio["home/yes"], language="sw"),
        Request("c", audio["home/yes"], language="en"),
    ]
    hinted, unknown, forced = engine_with(**options).transcribe(requests)
    assert evidence(hinted) == ("Noé.", "fr", ())
    assert evidence(forced) == ("Yes, please.", "", ())
    assert "cannot be forced to sw" in unknown.reason


@needs_the_package
def test_too_few_samples_fail_their_clip(engine):
    assert isinstance(engine.transcribe([Request("a", np.zeros(200, np.float32))])[0], Failure)


@pytest.mark.parametrize(
    ("expected", "confirmed"),
    [
        (Transcript("Stop the music.", "en"), True),
        (Transcript("Stop the music", "en"), False),  # right as far as it goes, but the end would not win
        (Transcript("Stop the music. Now.", "en"), False),
        (Transcript("Stop the magic.", "en"), False),
        (Transcript("Stop the music.", "fr"), False),
        (Transcript("", ""), False),
    ],
)
def test_confirming_gives_what_decoding_gives(engine, audio, expected, confirmed):
    stop, no = Request("a", audio["home/stop"]), Request("b", audio["home/no"])
    decoded = engine.transcribe([stop, no])
    checked = engine.transcribe(
        [replace(stop, text_to_confirm=expected), replace(no, text_to_confirm=decoded[1].transcript)]
    )
    assert [(one.transcript, one.telemetry.tokens) for one in checked] == [
        (one.transcript, one.telemetry.tokens) for one in decoded
    ]
    assert [one.telemetry.confirmed for one in checked] == [confirmed, True]
    assert checked[0].telemetry.margin == pytest.approx(decoded[0].telemetry.margin, abs=0.01)


def test_log_probabilities_are_the_same_by_every_path(engine, audio):
    right, wrong = Transcript("Stop the music.", "en"), Transcript("Stop the magic.", "en")
    request = Request("a", audio["home/stop"], text_to_score=right)
    others = [
        replace(request, text_to_confirm=right),
        replace(request, language="en"),
        replace(request, text_to_score=wrong),
    ]
    decoded, confirmed, forced, changed = (one.telemetry.log_probs for one in engine.transcribe([request, *others]))
    values = decoded[right.text]
    assert len(values) == len(right.text) + 1  # a token is a byte here
    assert confirmed == forced == {right.text: pytest.approx(values, abs=0.002)}
    assert changed[right.text] == pytest.approx(values, abs=0.002)
    first_wrong = wrong.text.index("a")
    assert changed[wrong.text][:first_wrong] == pytest.approx(values[:first_wrong], abs=0.002)
    assert changed[wrong.text][first_wrong] < values[first_wrong] - 2


def test_a_missing_tensor_is_refused(library, checkpoint, tmp_path):
    drop_tensor(linked_copy(checkpoint, tmp_path), library.LAST_NORM)
    with pytest.raises(AsrsnapError, match=f"is missing 1 tensor, .*{library.LAST_NORM}"):
        loaded(library.ENGINE, tmp_path)


def test_a_context_and_a_scored_text_are_given_as_qwens_own_tokens(library, real_vocabulary, audio):
    from qwen_vocabulary import HOTWORDS, qwens_own_tokens

    engine = loaded(library.ENGINE, real_vocabulary, max_new_tokens=1)
    embedding = engine.recognizer.text_model.get_input_embeddings()
    embedded = []
    embedding.register_forward_pre_hook(lambda layer, inputs: embedded.append(inputs[0].flatten().tolist()))
    request = Request("a", audio["home/no"], language="en", context=HOTWORDS, text_to_score=Transcript(HOTWORDS))
    (recognition,) = engine.transcribe([request])

    tokens = qwens_own_tokens(HOTWORDS)
    forced_prompt, forced_text, decoded_prompt, *_ = embedded
    before_the_context = len(["<|im_start|>", "system", "\n"])
    assert decoded_prompt[before_the_context:][: len(tokens)] == tokens
    assert forced_prompt == decoded_prompt
    assert forced_text == tokens
    assert len(recognition.telemetry.log_probs[HOTWORDS]) == len(tokens) + 1


@needs_the_package
def test_the_package_itself_gives_a_folder_other_tokens(real_vocabulary):
    from qwen_asr import Qwen3ASRModel

    from qwen_vocabulary import HOTWORDS, qwens_own_tokens

    tokenizer = Qwen3ASRModel.from_pretrained(str(real_vocabulary)).processor.tokenizer
    for hotword in HOTWORDS.split(","):
        assert tokenizer.encode(hotword) != qwens_own_tokens(hotword)


def positions_given_logits(output_layer):
    """A list that gains the number of positions each time the layer is called."""
    counts = []
    output_layer.register_forward_hook(lambda layer, inputs, logits: counts.append(logits.shape[:-1].numel()))
    return counts


def test_decoding_makes_logits_for_one_position_of_each_clip(engine_with, audio):
    engine = engine_with()
    positions = positions_given_logits(engine.recognizer.output_layer)
    requests = [Request(clip, audio[clip]) for clip in TAUGHT]
    engine.transcribe(requests)
    assert set(positions) == {len(requests)}


def test_a_long_text_is_scored_a_few_positions_at_a_time(engine_with, audio, monkeypatch):
    engine = engine_with()
    right, wrong = Transcript("Stop the music.", "en"), Transcript("Stop the magic.", "en")
    requests = [Request("a", audio["home/stop"], text_to_confirm=right, text_to_score=text) for text in (right, wrong)]
    at_once = engine.transcribe(requests)

    few = 5
    monkeypatch.setattr("asrsnap.engines.torch.qwen._POSITIONS_AT_ONCE", few)
    positions = positions_given_logits(engine.recognizer.output_layer)
    in_parts = engine.transcribe(requests)
    assert max(positions) == few
    for part, whole in zip(in_parts, at_once, strict=True):
        assert part.telemetry.confirmed
        assert part.telemetry.log_probs == {
            text: pytest.approx(values, abs=0.002) for text, values in whole.telemetry.log_probs.items()
        }


@pytest.mark.parametrize("version", ["4.57.6", "5.9.0", "5.13.0", "5.14.1"])
def test_a_transformers_that_would_drop_the_context_is_refused(tmp_path, monkeypatch, version):
    monkeypatch.setattr("transformers.__version__", version)
    (tmp_path / "config.json").write_text('{"model_type": "qwen3_asr", "audio_config": {}}')
    with pytest.raises(AsrsnapError, match=rf"needs transformers 5\.15 or later, and this is {version}"):
        loaded("transformers", tmp_path)


@needs_the_package
def test_word_times_come_from_the_forced_aligner(library, engine_with, audio, tmp_path):
    from qwen_asr import Qwen3ForcedAligner

    aligner = str(library.make_aligner(tmp_path))
    request = Request("a", audio["home/stop"], text_to_score=Transcript("Stop the music.", "en"))
    (ours,) = engine_with(timestamps=True, aligner=aligner).transcribe([request])
    (theirs,) = Qwen3ForcedAligner.from_pretrained(aligner).align(
        (request.samples, RATE), ours.transcript.text, "English"
    )
    words = ours.transcript.words
    assert [(word.start, word.end) for word in words] == [(item.start_time, item.end_time) for item in theirs]
    assert [item.text for item in theirs] == ["Stop", "the", "music"]
    assert [word.text for word in words] == ["Stop", "the", "music."]
    assert list(ours.telemetry.log_probs) == ["Stop the music."]


@needs_the_package
@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        ("English", "Take 2.5 mg, not -5 or $25.", "Take|2.5|mg,|not|-5|or|$25."),
        ("English", 'Wait — it\'s "well-known" ...', 'Wait|it\'s|"well-known"'),
        ("English", "...", ""),
        ("Spanish", "¿Son las 3:30?", "¿Son|las|3:30?"),
        ("Hindi", "नमस्ते दुनिया।", "नमस्ते|दुनिया।"),
        ("Thai", "สวัสดีครับ วันนี้", "สวัสดีครับ|วันนี้"),
        ("Chinese", "他说：“吃2.5毫克，-5度。”", "他|说：|“吃|2.5|毫|克，|-5|度。”"),
        ("Korean", "저는 2.5밀리그램을 먹어요.", "저는|2.5밀리그램을|먹어요."),
        ("Japanese", "気温は２．５℃です。「コーヒー」", "気温|は|２．５℃|です。|「コーヒー」"),
    ],
)
def test_times_are_put_on_the_transcripts_own_words(language, text, words):
    from qwen_asr.inference.qwen3_forced_aligner import Qwen3ForceAlignProcessor

    from asrsnap.engines.torch.qwen_package import own_words

    stripped, _ = Qwen3ForceAlignProcessor().encode_timestamp(text, language)
    timed = own_words(text, [Word(word, start, start + 1) for start, word in enumerate(stripped)])
    assert "|".join(word.text for word in timed) == words
    assert all(earlier.end <= later.start for earlier, later in pairwise(timed))


@needs_the_package
def test_a_word_that_the_aligner_cut_in_two_has_the_time_of_both_parts():
    from asrsnap.engines.torch.qwen_package import own_words

    aligned = [Word("2", start=0.0, end=0.2), Word("5", start=0.4, end=0.6), Word("mg", start=0.7, end=0.9)]
    assert own_words("2.5 mg", aligned) == (Word("2.5", start=0.0, end=0.6), aligned[-1])


def test_a_project_is_gated_and_imports_no_torch_when_idle(quick, library, checkpoint, speech):
    for clip in TAUGHT:
        shutil.copy(speech(clip), quick.root / "corpus")
    quick.clips([{"audio": speech(clip).name, "text": text, "language": "en"} for clip, text in TAUGHT.items()])
    model = {"engine": library.ENGINE, "source": str(checkpoint), "options": {"max_new_tokens": 512}}
    quick.params({"main": model})
    quick("asrsnap run")
    quick("pytest --snapshot-update")
    assert "3 confirmed" in quick("asrsnap run --no-cache")
    for command in ("asrsnap --help", "asrsnap run", "pytest -s"):
        imports = sh(quick.root, command, PYTHONPROFILEIMPORTTIME="1")
        assert " click\n" in imports
        assert " torch\n" not in imports

    quick.params({"main": model | {"options": {"max_new_tokens": 9}}})
    assert "3 transcribed" in quick("asrsnap run")
    output = quick("pytest", status=1)
    assert "truncation" in output
    assert "max_new_tokens 512 -> 9" in output


@pytest.mark.qwen_weights
def test_the_real_weights(library, speech):
    engine = loaded(library.ENGINE, "Qwen/Qwen3-ASR-0.6B-hf" if TRANSFORMERS_5 else "Qwen/Qwen3-ASR-0.6B")
    request = Request("a", decode(speech("pharmacy/dose-1")))
    transcript = engine.transcribe([request])[0].transcript
    assert score("Take 15 milligrams at night.", transcript.text).mixed.errors == 0
    assert transcript.language == "en"
    assert transcript.flags == ()
    assert engine.transcribe([replace(request, text_to_confirm=transcript)])[0].telemetry.confirmed
