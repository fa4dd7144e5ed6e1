"""Checkpoints of the real Qwen3-ASR architecture as qwen-asr defines it, built on the spot."""

import json

import torch
from qwen_asr import Qwen3ASRModel
from qwen_asr.core.transformers_backend import Qwen3ASRConfig, Qwen3ASRForConditionalGeneration, Qwen3ASRProcessor
from transformers import Qwen2TokenizerFast, WhisperFeatureExtractor

from asrsnap.audio.samples import RATE
from qwen_teaching import TINY_AUDIO, TINY_TEXT, VOCABULARY, WIDTH, make_tokenizer, save, teach
from qwen_vocabulary import real_tokenizer

ENGINE = "qwen"
LAST_NORM = "thinker.model.norm.weight"
_TEMPLATE = (
    "<|im_start|>system\n{{ messages[0].content }}<|im_end|>\n<|im_start|>user\n"
    "<|audio_start|><|audio_pad|><|audio_end|><|im_end|>\n<|im_start|>assistant\n"
)
_TIME_CLASSES = 12


def make_processor():
    return Qwen3ASRProcessor(WhisperFeatureExtractor(feature_size=128), make_tokenizer(Qwen2TokenizerFast), _TEMPLATE)


def make_model(processor, *, audio=TINY_AUDIO, text=TINY_TEXT, sections=(6, 5, 5)):
    rope = {"rope_type": "default", "mrope_section": list(sections), "interleaved": True}
    thinker = {
        "audio_config": {"n_window": 50, "n_window_infer": 800, **audio},
        "text_config": {"vocab_size": VOCABULARY, "rope_scaling": rope, **text},
        "audio_token_id": processor.tokenizer.convert_tokens_to_ids("<|audio_pad|>"),
    }
    torch.manual_seed(0)
    return Qwen3ASRForConditionalGeneration(Qwen3ASRConfig(thinker_config=thinker))


def make_taught(folder, lessons):
    processor = make_processor()
    model = make_model(processor)

    def inputs_of(lesson):
        prompt = processor.apply_chat_template([{"role": "system", "content": lesson.context}], tokenize=False)
        return processor(text=[prompt], audio=[lesson.samples], return_tensors="pt", padding=True)

    def encode_audio(inputs):
        return model.thinker.get_audio_features(inputs["input_features"], inputs["feature_attention_mask"])

    teach(model.thinker, lessons, tokenizer=processor.tokenizer, inputs_of=inputs_of, encode_audio=encode_audio)
    return save(folder, model, processor)


def make_with_real_vocabulary(folder):
    """Untrained."""
    processor = Qwen3ASRProcessor(WhisperFeatureExtractor(feature_size=128), real_tokenizer(folder), _TEMPLATE)
    save(folder, make_model(processor), processor)
    (folder / "tokenizer.json").unlink()  # so that it is read from vocab.json and merges.txt


def library_texts(folder, audio, *, max_new_tokens):
    """What the library writes when it is called as its own documentation shows."""
    asr = Qwen3ASRModel.from_pretrained(str(folder), max_new_tokens=max_new_tokens)
    return [result.text for result in asr.transcribe([(samples, RATE) for samples in audio])]


def make_aligner(folder):
    """Untrained: its times mean nothing, but they come through the package's real aligner."""
    processor = make_processor()
    model = make_model(processor, text=TINY_TEXT | {"vocab_size": 512})
    model.thinker.lm_head = torch.nn.Linear(WIDTH, _TIME_CLASSES, bias=False)
    save(folder, model, processor)
    # `save_pretrained` resets the model type, so these are written afterwards.
    config = json.loads((folder / "config.json").read_text())
    config["thinker_config"] |= {"model_type": "qwen3_forced_aligner", "classify_num": _TIME_CLASSES}
    config["timestamp_token_id"] = processor.tokenizer.convert_tokens_to_ids("<timestamp>")
    config["timestamp_segment_time"] = 80
    (folder / "config.json").write_text(json.dumps(config))
    return folder
