"""A checkpoint of the real Qwen3-ASR architecture as transformers 5 defines it, built on the spot."""

import torch
from transformers import (
    AutoProcessor,
    Qwen3ASRConfig,
    Qwen3ASRFeatureExtractor,
    Qwen3ASRForConditionalGeneration,
    Qwen3ASRProcessor,
)

from qwen_teaching import TINY_AUDIO, TINY_TEXT, VOCABULARY, make_tokenizer, save, teach
from qwen_vocabulary import real_tokenizer

ENGINE = "transformers"
LAST_NORM = "model.language_model.norm.weight"
_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{% for part in message.content %}"
    "{% if part.type == 'audio' %}<|audio_start|><|audio_pad|><|audio_end|>{% else %}{{ part.text }}{% endif %}"
    "{% endfor %}<|im_end|>\n{% endfor %}"
)


def make_model(processor):
    config = Qwen3ASRConfig(
        audio_config=TINY_AUDIO,
        text_config={"vocab_size": VOCABULARY, "tie_word_embeddings": False, **TINY_TEXT},
        audio_token_id=processor.audio_token_id,
        tie_word_embeddings=False,
    )
    torch.manual_seed(0)
    return Qwen3ASRForConditionalGeneration(config)


def make_with_real_vocabulary(folder):
    """Untrained."""
    processor = Qwen3ASRProcessor(Qwen3ASRFeatureExtractor(), real_tokenizer(folder), _TEMPLATE)
    save(folder, make_model(processor), processor)


def make_taught(folder, lessons):
    tokenizer = make_tokenizer()
    processor = Qwen3ASRProcessor(Qwen3ASRFeatureExtractor(), tokenizer, _TEMPLATE)
    model = make_model(processor)

    def inputs_of(lesson):
        return processor.apply_transcription_request(audio=lesson.samples, prompt=lesson.context or None)

    def encode_audio(inputs):
        return model.get_audio_features(inputs["input_features"], inputs["input_features_mask"]).pooler_output

    teach(model, lessons, tokenizer=tokenizer, inputs_of=inputs_of, encode_audio=encode_audio)
    return save(folder, model, processor)


def library_texts(folder, audio, *, max_new_tokens):
    """What the library writes when it is called as its own documentation shows."""
    processor = AutoProcessor.from_pretrained(folder)
    inputs = processor.apply_transcription_request(audio=audio)
    sequences = Qwen3ASRForConditionalGeneration.from_pretrained(folder).generate(
        **inputs, max_new_tokens=max_new_tokens
    )
    replies = sequences[:, inputs["input_ids"].shape[1] :]
    return [parsed["transcription"] for parsed in processor.decode(replies, return_format="parsed")]
