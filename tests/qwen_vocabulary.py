"""Qwen's real vocabulary, which the dashscope package has, in the files in which Qwen's checkpoints hold it."""

import json
from functools import cache
from importlib.metadata import distribution

from transformers import AutoTokenizer
from transformers.convert_slow_tokenizer import TikTokenConverter

# Mistral's pre-tokenizer splits each of these otherwise than Qwen's.
HOTWORDS = "Play YouTube, 5 mL, สวัสดีครับ, हज़ार"

_TIKTOKEN = str(distribution("dashscope").locate_file("dashscope/resources/qwen.tiktoken"))
_AUDIO = {"audio_token": "<|audio_pad|>", "audio_bos_token": "<|audio_start|>", "audio_eos_token": "<|audio_end|>"}
_SPECIAL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", *_AUDIO.values()]
_ADDED = [*_SPECIAL, "<asr_text>", "<timestamp>"]


@cache
def qwens_own_tokens(text):
    from dashscope.tokenizers.qwen_tokenizer import QwenTokenizer

    return QwenTokenizer(_TIKTOKEN).encode(text)


def real_tokenizer(folder):
    """Read from vocab.json and merges.txt, which it writes to `folder`. The library chooses the pre-tokenizer."""
    vocabulary, merges = TikTokenConverter(_TIKTOKEN).extract_vocab_merges_from_model(_TIKTOKEN)
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    (folder / "merges.txt").write_text("#version: 0.2\n" + "".join(f"{a} {b}\n" for a, b in merges), "utf-8")
    added = {
        number: {"content": token, "special": token in _SPECIAL, "normalized": False}
        for number, token in enumerate(_ADDED, start=len(vocabulary))
    }
    settings = {
        "tokenizer_class": "Qwen2Tokenizer",
        "added_tokens_decoder": added,
        "eos_token": "<|im_end|>",
        "pad_token": "<|endoftext|>",
        "extra_special_tokens": _AUDIO,
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return AutoTokenizer.from_pretrained(folder)
