"""Checkpoints of the real Qwen3-ASR architecture, built on the spot."""

import json

import torch
from qwen_asr.core.transformers_backend import Qwen3ASRConfig, Qwen3ASRForConditionalGeneration, Qwen3ASRProcessor
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import Qwen2TokenizerFast, WhisperFeatureExtractor

END = 151645  # fixed in the package's `generate`
TEMPLATE = (
    "<|im_start|>system\n{{ messages[0].content }}<|im_end|>\n<|im_start|>user\n"
    "<|audio_start|><|audio_pad|><|audio_end|><|im_end|>\n<|im_start|>assistant\n"
)
TINY_AUDIO = {"d_model": 64, "encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 128,
              "output_dim": 64, "downsample_hidden_size": 8}  # fmt: skip
TINY_TEXT = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2, "num_key_value_heads": 2,
             "head_dim": 32, "intermediate_size": 128}  # fmt: skip


def make_processor():
    """Bytes, and as single tokens the few words that the real prompt has as single tokens."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({byte: at for at, byte in enumerate(alphabet)}, []))
    core.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Digits(), pre_tokenizers.ByteLevel(False, use_regex=False)]
    )
    core.decoder = decoders.ByteLevel()
    audio = {"audio_token": "<|audio_pad|>", "audio_bos_token": "<|audio_start|>", "audio_eos_token": "<|audio_end|>"}
    tokenizer = Qwen2TokenizerFast(tokenizer_object=core, extra_special_tokens=audio)
    tokenizer.add_tokens(["<|im_start|>", "<|im_end|>"], special_tokens=True)
    tokenizer.add_tokens(
        ["<asr_text>", "<timestamp>", "system", "user", "assistant", "language", " English", " French"]
    )
    return Qwen3ASRProcessor(WhisperFeatureExtractor(feature_size=128), tokenizer, TEMPLATE)


def make_model(processor, audio=TINY_AUDIO, text=TINY_TEXT, sections=(6, 5, 5)):
    rope = {"rope_type": "default", "mrope_section": list(sections), "interleaved": True}
    thinker = {
        "audio_config": {"n_window": 50, "n_window_infer": 800, **audio},
        "text_config": {"vocab_size": 151936, "rope_scaling": rope, **text},
        "audio_token_id": processor.tokenizer.convert_tokens_to_ids("<|audio_pad|>"),
    }
    torch.manual_seed(0)
    return Qwen3ASRForConditionalGeneration(Qwen3ASRConfig(thinker_config=thinker))


def teach(folder, lessons):
    """Train a tiny model until it knows each (samples, context, reply, ends) by heart, and save it."""
    processor = make_processor()
    model = make_model(processor)
    thinker, used = model.thinker, len(processor.tokenizer)
    # Only the rows in use are trained. The rest of the output layer is zero, which one more class stands for.
    embedding, head = torch.nn.Embedding(used, 64), torch.nn.Linear(64, used + 1, bias=False)
    examples = []
    for samples, context, reply, ends in lessons:
        prompt = processor.apply_chat_template([{"role": "system", "content": context}], tokenize=False)
        inputs = processor(text=[prompt], audio=[samples], return_tensors="pt", padding=True)
        tokens = processor.tokenizer.encode(reply)
        ids = torch.cat([inputs["input_ids"][0], torch.tensor(tokens)])[None]
        examples.append((inputs, ids, len(tokens) + 1, torch.tensor(tokens + [used] * ends)))
    trained = [thinker.audio_tower, thinker.model.layers, thinker.model.norm, embedding, head]
    optimizer = torch.optim.Adam([weight for part in trained for weight in part.parameters()], 3e-3)
    for _ in range(1000):
        worst = 0
        optimizer.zero_grad()
        for inputs, ids, tail, wanted in examples:
            heard = thinker.get_audio_features(inputs["input_features"], inputs["feature_attention_mask"])
            embedded = embedding(ids)
            embedded = embedded.masked_scatter(thinker.get_placeholder_mask(ids, embedded), heard)
            logits = head(thinker.model(inputs_embeds=embedded, use_cache=False)[0][0, -tail:][: len(wanted)])
            losses = torch.nn.functional.cross_entropy(
                torch.nn.functional.pad(logits, (0, 1)), wanted, reduction="none"
            )
            (losses.sum() / 10).backward()
            worst = max(worst, losses.max().item())
        if worst < 0.05:
            break
        torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 1)
        optimizer.step()
    else:
        raise AssertionError(f"the tiny model did not learn its clips: worst loss {worst}")
    with torch.no_grad():
        thinker.model.embed_tokens.weight[:used] = embedding.weight
        thinker.lm_head.weight = torch.nn.Parameter(torch.zeros_like(thinker.lm_head.weight))
        thinker.lm_head.weight[:used], thinker.lm_head.weight[END] = head.weight[:used], head.weight[used]
    return save(folder, model, processor)


def make_aligner(folder):
    """Untrained: its times mean nothing, but they come through the package's real aligner."""
    processor = make_processor()
    model = make_model(processor, text=TINY_TEXT | {"vocab_size": 512})
    model.thinker.lm_head = torch.nn.Linear(64, 12, bias=False)
    save(folder, model, processor)
    config = json.loads((folder / "config.json").read_text())
    config["thinker_config"] |= {"model_type": "qwen3_forced_aligner", "classify_num": 12}
    config |= {
        "timestamp_token_id": processor.tokenizer.convert_tokens_to_ids("<timestamp>"),
        "timestamp_segment_time": 80,
    }
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def save(folder, model, processor):
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder
