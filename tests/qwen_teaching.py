"""Teaching a tiny Qwen3-ASR a few clips by heart, whichever library defines its architecture."""

from typing import NamedTuple

import numpy as np
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

END = 151645  # fixed in qwen-asr's `generate`
VOCABULARY = 151936
WIDTH = 64
TINY_AUDIO = {"d_model": WIDTH, "encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 128,
              "output_dim": WIDTH, "downsample_hidden_size": 8}  # fmt: skip
TINY_TEXT = {"hidden_size": WIDTH, "num_hidden_layers": 2, "num_attention_heads": 2, "num_key_value_heads": 2,
             "head_dim": 32, "intermediate_size": 128}  # fmt: skip
_MOST_STEPS = 1000
_LEARNED = 0.05  # the loss of the least likely token


class Lesson(NamedTuple):
    samples: np.ndarray
    reply: str
    context: str = ""
    ends: bool = True  # a reply that does not is taught without its end token


def make_tokenizer(tokenizer_class=PreTrainedTokenizerFast):
    """Bytes, and as single tokens the few words that the real prompt has as single tokens."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({byte: place for place, byte in enumerate(alphabet)}, []))
    core.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Digits(), pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)]
    )
    core.decoder = decoders.ByteLevel()
    audio = {"audio_token": "<|audio_pad|>", "audio_bos_token": "<|audio_start|>", "audio_eos_token": "<|audio_end|>"}
    tokenizer = tokenizer_class(tokenizer_object=core, pad_token="<|endoftext|>", extra_special_tokens=audio)
    tokenizer.add_tokens(["<|im_start|>", "<|im_end|>"], special_tokens=True)
    words = ["<asr_text>", "<timestamp>", "system", "user", "assistant", "language", " English", " French"]
    tokenizer.add_tokens(words)
    return tokenizer


def teach(model, lessons, *, tokenizer, inputs_of, encode_audio):
    """`model` has a text model and an output layer. `inputs_of(lesson)` calls its processor."""
    text_model = next(module for module in model.modules() if hasattr(module, "embed_tokens"))
    used = len(tokenizer)
    # Only the rows in use are trained, and one for the end. The others stay zero, which one more class stands for.
    embedding, head = torch.nn.Embedding(used, WIDTH), torch.nn.Linear(WIDTH, used + 1, bias=False)
    small = [weight for weight in text_model.parameters() if len(weight) != VOCABULARY]
    weights = [*small, embedding.weight, head.weight]
    optimizer = torch.optim.Adam(weights, lr=3e-3)
    # The audio encoder stays random, and so runs once. With the library's small weights all clips would sound alike.
    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear | torch.nn.Conv2d) and layer not in [*text_model.modules(), model.lm_head]:
            torch.nn.init.kaiming_normal_(layer.weight)
    with torch.no_grad():
        prompts = [(inputs["input_ids"][0], encode_audio(inputs)) for inputs in map(inputs_of, lessons)]

    def losses(lesson, prompt, audio):
        reply = tokenizer.encode(lesson.reply)
        tokens = torch.cat([prompt, torch.tensor(reply)])
        embedded = embedding(tokens)
        embedded[tokens == tokenizer.convert_tokens_to_ids("<|audio_pad|>")] = audio
        states = text_model(inputs_embeds=embedded[None], use_cache=False)[0][0, -len(reply) - 1 :]
        wanted = torch.tensor([*reply, used] if lesson.ends else reply)
        logits = torch.nn.functional.pad(head(states[: len(wanted)]), (0, 1))
        return torch.nn.functional.cross_entropy(logits, wanted, reduction="none")

    for _ in range(_MOST_STEPS):
        all_losses = torch.cat([losses(lesson, *prompt) for lesson, prompt in zip(lessons, prompts, strict=True)])
        if all_losses.max() < _LEARNED:
            break
        optimizer.zero_grad()
        (all_losses.sum() / 10).backward()
        torch.nn.utils.clip_grad_norm_(weights, max_norm=1)
        optimizer.step()
    else:
        raise AssertionError(f"the tiny model did not learn its clips: worst loss {all_losses.max()}")

    with torch.no_grad():
        text_model.embed_tokens.weight[:used] = embedding.weight
        model.lm_head.weight = torch.nn.Parameter(torch.zeros_like(model.lm_head.weight))
        model.lm_head.weight[:used] = head.weight[:used]
        model.lm_head.weight[END] = head.weight[used]


def save(folder, model, processor):
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder
